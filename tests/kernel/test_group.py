import asyncio
from dataclasses import replace

import pytest
from support.kernel import IN_ORDER, Script, call, drive, rig

from agentbench.errors import AgentbenchError, UsageError
from agentbench.kernel import Function, GroupChat, current_agent

PING = Function("ping", "", {}, lambda: "pong")


def member(name, *steps, **options):
    return rig(PING, *steps, name=name, **options)[0]


def model_of(agent):
    return agent.kernel.service()


def approved(agent, history):
    return history[-1]["content"] == "Approved"


def speakers(answer):
    return [message.agent for message in answer.messages]


def test_agents_take_turns_until_a_terminator_approves():
    writer = member("Copy writer", call("ping"), "Approved", "Go far.")
    director = member("Director", "Not approved", "Approved")
    answer = drive(
        GroupChat([writer, director], termination=approved, terminators=["Director"]).ask("A slogan.")
    )
    assert (answer.text, answer.stop, answer.agent) == ("Approved", "done", "Director")
    assert speakers(answer) == ["Copy writer", "Director"] * 2
    assert model_of(director).requests[0]["messages"] == [
        {"role": "user", "content": "A slogan."},
        {"role": "user", "name": "Copy_writer", "content": "Copy writer: Approved"},
    ]
    assert model_of(writer).contents() == ["A slogan.", None, "pong", "Approved", "Director: Not approved"]


def test_the_limit_is_not_silent_and_the_conversation_goes_on():
    a, b = member("A", "a1", "a2"), member("B", "b1", "Approved")
    group = GroupChat([a, b], termination=approved, max_iterations=3)
    assert drive(group.ask("One.")).stop == "max_iterations"
    answer = drive(group.ask("Two."))
    assert (answer.stop, speakers(answer)) == ("done", ["B"])
    assert model_of(b).contents() == ["One.", "A: a1", "b1", "A: a2", "Two."]


def test_approval_in_the_last_iteration_counts():
    assert (
        drive(GroupChat([member("A", "Approved")], termination=approved, max_iterations=1).ask("Go.")).stop
        == "done"
    )


def test_a_member_s_round_limit_stops_the_group():
    stuck = member("A", call("ping"), settings=replace(IN_ORDER, max_rounds=1))
    answer = drive(GroupChat([stuck, member("B")], termination=lambda *_: True).ask("Go."))
    assert (answer.stop, speakers(answer)) == ("max_rounds", ["A"])


def test_functions_may_be_async_and_no_request_ends_with_the_model_s_own_message():
    async def select(agents, history):
        await asyncio.sleep(0)
        return agents[1] if len(history) == 1 else "B"

    async def end(agent, history):
        return len(history) == 3

    b, pieces = member("B", "b1", "b2"), []
    group = GroupChat([member("A"), b], select, end)
    asyncio.run(group.ask("Go.", lambda piece: pieces.append((current_agent.get(), piece))))
    assert pieces == [("B", "b1"), ("B", "b2")]
    assert model_of(b).requests[-1]["messages"][-1]["role"] == "user"


def test_a_selection_of_nobody_is_an_error():
    with pytest.raises(AgentbenchError, match="gave `None`"):
        drive(GroupChat([member("A")], lambda agents, history: None).ask("Go."))


def chosen_by(answer):
    agents = [member(name, "Hi.", description="Works.") for name in ("Director", "Art Director", "Al")]
    selector = Script(answer)
    return drive(GroupChat(agents, "model", max_iterations=1, service=selector).ask("Go.\nAl: me")), selector


@pytest.mark.parametrize(
    ("answer", "name"),
    [("Director", "Director"), ("**art director**.", "Art Director"), ("Al should also speak. _Al_!", "Al")],
)
def test_a_model_chooses(answer, name):
    answer, selector = chosen_by(answer)
    assert (answer.agent, selector.askers) == (name, [(None, None)])
    assert "tools" not in selector.requests[0]
    assert "- Al: Works.\n" in selector.contents()[0]
    assert 'user: "Go.\\nAl: me"' in selector.contents()[0]


@pytest.mark.parametrize("answer", ["", "Alice", "Al or Director"])
def test_a_model_s_choice_is_never_guessed(answer):
    with pytest.raises(AgentbenchError, match=r"named (no agent|several agents)"):
        chosen_by(answer)


def test_prompt_filters_guard_members_and_selector():
    a = member("A", "A", "A", "Hi.")

    @a.kernel.filter("prompt")
    async def guard(context, next):
        if "secret" in context.prompt:
            context.result = "Not here."
        context.prompt = context.prompt.replace("Ada", "[name]")
        await next(context)

    group = GroupChat([a], "model", lambda *_: True)
    assert drive(group.ask("A secret")).text == "Not here."
    assert drive(group.ask("I am Ada")).text == "Hi."
    sent = str(model_of(a).requests)
    assert ("secret" in sent, "Ada" in sent, sent.count("[name]")) == (False, False, 2)


def test_a_group_starts_from_a_history():
    history = [
        {"role": "user", "content": "Hello."},
        {"role": "assistant", "name": "A", "content": "Mine."},
        {"role": "assistant", "name": "B", "content": None, "tool_calls": [{"id": "c1"}]},
        {"role": "tool", "tool_call_id": "c1", "content": "pong"},
        {"role": "assistant", "name": "B", "content": "Theirs."},
    ]
    a = member("A", "Hi.")
    drive(GroupChat([a, member("B")], max_iterations=1, history=history).ask("Go."))
    assert model_of(a).contents() == ["Hello.", "Mine.", "B: Theirs.", "Go."]


@pytest.mark.parametrize(
    ("names", "options", "message"),
    [
        ("", {}, "at least one agent"),
        ("AA", {}, "two agents"),
        ("AB", {"selection": "random"}, "unknown selection"),
        ("AB", {"termination": approved, "terminators": ["C"]}, "no agent `C`"),
        ("AB", {"terminators": ["A"]}, "needs a `termination`"),
        ("AB", {"max_iterations": 0}, "at least 1"),
    ],
)
def test_a_bad_group_is_refused(names, options, message):
    with pytest.raises(UsageError, match=message):
        GroupChat([member(name) for name in names], **options)
