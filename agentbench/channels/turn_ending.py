"""Works out, for the transcript's builder, which messages are a turn's answers and why the turn stopped."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from agentbench.transcript import Message, Stop, Turn
from agentbench.wire import Reply


class Choice(NamedTuple):
    """One of the texts that a model gave for a request. Most requests ask for only one."""

    text: str
    stop: Stop
    unread_ending: str | None = None  # what keeps its `stop` from being known


def choices_of(reply: Reply, stop: Stop) -> list[Choice]:
    """List a reply's choices, given what stopped the first."""
    return [_choice(reply, stop), *(_choice(other, other.stop or "done") for other in reply.other_choices)]


def mark_answers(turn: Turn, answers: Sequence[tuple[str | None, str]], next_round: int) -> None:
    """Mark each agent's answer as final among the messages, and insert one that no model wrote."""
    messages, rounds_with_calls = turn.messages, {call.round for call in turn.calls}
    place = 0
    for number, (agent, text) in enumerate(answers, 1):
        rest = range(place, len(messages))
        if same := [i for i in rest if _is_said(messages[i], agent, text)]:
            place = next((i for i in same if messages[i].round not in rounds_with_calls), same[-1])
        else:
            if number == len(answers):  # The last one follows all that its agent's model wrote.
                own = [i for i in rest if messages[i].agent == agent]
                rest = range(max(own, default=place), rest.stop)
            place = next((i for i in rest if _is_by_another(messages[i], agent)), len(messages))
            later = messages[place].round if place < len(messages) else next_round
            messages.insert(place, Message(text, later, agent))
        messages[place].final = True
        place += 1


def stop_of(turn: Turn, choices: Mapping[int, Sequence[Choice]]) -> Stop:
    """Say why a turn stopped, given the choices of the model's reply in each round.

    Only the last reply counts, and those that an agent gave as its answer. So a reply that was cut off
    does not count if the agent had the model continue it. Nor does one after a whole answer that the agent
    gave unchanged, such as a guard's verdict of one token.
    """
    if any(call.approval == "waiting" for call in turn.calls):
        return "paused"
    if all(choice.stop == "done" for each in choices.values() for choice in each):
        return "done"
    reply = turn.reply or ""
    stops = {round: _first_stop(c.stop for c in _chosen(each, reply)) for round, each in choices.items()}
    answers = [message.round for message in turn.messages if message.final or _is_end_of(reply, message.text)]
    answers += [round for round, each in choices.items() if any(_is_end_of(reply, c.text) for c in each)]
    last, rounds_with_calls = max(stops), {call.round for call in turn.calls}
    whole = {round for round, each in choices.items() if reply and any(c.text == reply for c in each)}
    is_aside = stops[last] == "length" and any(round > max(rounds_with_calls, default=0) for round in whole)
    return _first_stop(stops.get(round, "done") for round in (answers if is_aside else [last, *answers]))


def unread_ending_of(turn: Turn, choices: Mapping[int, Sequence[Choice]]) -> str | None:
    """Say what keeps the ending of the model's last reply from being known, if anything does."""
    last = _chosen(choices[max(choices)], turn.reply or "") if choices else ()
    return next((choice.unread_ending for choice in last if choice.unread_ending), None)


def _choice(reply: Reply, stop: Stop) -> Choice:
    return Choice(reply.text, stop, reply.unread[0] if reply.unread and not reply.finish else None)


def _chosen(choices: Sequence[Choice], reply: str) -> Sequence[Choice]:
    """Return the choices that the agent answered with. If none ends its reply, it may have used any."""
    endings = [choice.text.strip() for choice in choices if _is_end_of(reply, choice.text)]
    if not (ending := max(endings, key=len, default="")):
        return choices
    before = reply.rstrip().removesuffix(ending)
    return [c for c in choices if (text := c.text.strip()) == ending or (before and text in before)]


def _first_stop(stops: Iterable[Stop]) -> Stop:
    return next((stop for stop in stops if stop != "done"), "done")


def _is_said(message: Message, agent: str | None, text: str) -> bool:
    return (message.text, message.agent, message.parent) == (text, agent, None)


def _is_end_of(reply: str, text: str) -> bool:
    return bool(text := text.strip()) and reply.rstrip().endswith(text)


def _is_by_another(message: Message, agent: str | None) -> bool:
    return message.parent is None and message.agent not in (agent, None)
