"""Writes a conversation as the data that the judge is shown."""

from collections.abc import Iterator
from typing import Any

from agentbench.transcript import UNOBSERVED, Call, SentRequest, Transcript, Turn, as_text
from agentbench.turn_input import without_media
from agentbench.wire import history_of
from agentbench.wire.formats import format_named
from agentbench.wire.parts import text_of


def evidence_of(transcript: Transcript, history: list[Any], index: int | None) -> dict[str, Any]:
    """Describe the conversation up to the turn at `index`, or all of it. Each text is there once."""
    earlier = [
        said | {"content": without_media(said["content"])} if "content" in said else said for said in history
    ]
    known = {"", *(_text(said) for said in earlier)}
    conversation = []
    for number, turn in enumerate(transcript.turns if index is None else transcript.turns[: index + 1]):
        known.update(text.strip() for text in _texts_in(turn))
        given = _given([request for request in transcript.requests if request.turn == number], known)
        conversation.append(given | _turn(turn, number, transcript.resumed_in(number)))
    evidence = {"earlier_messages": earlier} if earlier else {}
    unseen = {"not_observed": "Some tool calls may be missing."} if "calls" in transcript.gaps else {}
    return {**evidence, "conversation": conversation, **unseen}


def _texts_in(turn: Turn) -> Iterator[str]:
    yield from (turn.user, turn.reply or "", *(message.text for message in turn.messages))
    for call in turn.calls:
        yield from (as_text(outcome) for outcome in _outcome(call).values())
        yield call.result_text or ""


def _given(requests: list[SentRequest], known: set[str]) -> dict[str, Any]:
    """List what else the agent put before its model, such as retrieved documents, and add it to `known`."""
    found: dict[tuple[str, str], set[str]] = {}
    for request in requests:
        for role, text in _messages(request):
            if text not in known:
                kind = "instructions" if role in ("system", "developer") else "also_given_to_the_model"
                found.setdefault((kind, request.agent or ""), set()).add(text)
    given: dict[str, list[Any]] = {}
    has_agents = len({agent for _, agent in found}) > 1
    # They are sorted, since parallel requests come in any order, and a replay has to ask the same.
    for (kind, agent), texts in sorted(found.items()):
        known |= texts
        # An agent may send one prompt that grows with each step.
        for text in sorted(text for text in texts if not any(text in other for other in texts - {text})):
            given.setdefault(kind, []).append({"agent": agent, "text": text} if has_agents else text)
    return given


def _messages(request: SentRequest) -> Iterator[tuple[str, str]]:
    wire = format_named(request.wire)
    if instructions := request.body.get(wire.INSTRUCTIONS_KEY):
        yield "system", text_of(instructions).strip()
    for message in history_of(wire, request.body):
        yield message.get("role", ""), _text(message)


def _text(message: dict[str, Any]) -> str:
    return text_of(without_media(message.get("content") or "")).strip()


def _turn(turn: Turn, index: int, resumed: list[Call]) -> dict[str, Any]:
    said = [message for message in turn.messages if message.final or not message.parent]
    messages = [{"agent": each.agent, "text": each.text} if each.agent else each.text for each in said]
    return {
        "user": turn.user,
        **({"resumed_tool_calls": calls_of(resumed)} if resumed else {}),
        "tool_calls": calls_of([call.as_of(index) for call in turn.calls]),
        **({"messages": messages} if [each.text for each in said] not in ([], [turn.reply]) else {}),
        "reply": turn.reply,
        **({"raised": turn.raised} if turn.raised else {}),
    }


def calls_of(calls: list[Call]) -> list[dict[str, Any]]:
    return [{"name": call.name, "arguments": call.args, **_outcome(call)} for call in calls]


def _outcome(call: Call) -> dict[str, Any]:
    if call.approval:
        return {"approval": call.approval}
    if call.error:
        return {"error": call.error}
    return {} if call.result is UNOBSERVED else {"result": call.result}
