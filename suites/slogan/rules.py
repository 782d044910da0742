"""A group's rules as functions, for what `round_robin` and a matcher cannot say."""


def director_first(agents, history):
    return "Copywriter" if history[-1].get("name") == "Director" else "Director"


def short_enough(agent, history):
    return len(history[-1]["content"].split()) <= 3
