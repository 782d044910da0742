"""Turns a logged conversation into a case that plays it again."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from agentbench.errors import UsageError
from agentbench.importers.suite_values import (
    ANY_REPLY,
    exact_call,
    fake_step,
    object_or_text,
    stubs_for,
    writable,
)
from agentbench.kernel.validation import ArgumentsError, schema_validator
from agentbench.wire import arguments_of
from agentbench.wire.parts import text_of

Json = dict[str, Any]


@dataclass(slots=True)
class _LoggedCall:
    id: str
    name: str
    args: Any  # They stay text unless they are a JSON object.
    answer: Json | None = None


@dataclass(slots=True)
class _LoggedReply:
    text: str = ""
    calls: list[_LoggedCall] = field(default_factory=list)


@dataclass(slots=True)
class _LoggedTurn:
    user: str
    replies: list[_LoggedReply] = field(default_factory=list)


def conversation_case(
    name: str, messages: list[Json], *, stubs: bool = True, schemas: Mapping[str, Json] | None = None
) -> tuple[Json, list[str]]:
    """Build a case from Chat Completions messages, and list what it leaves out.

    System messages are left out, since the agent has its own instructions.
    With `stubs`, tools give their logged results and never run. A tool message with `is_error` is a failure.
    `schemas` has the tools' parameters where they are known, to tell which calls never reached their tool.
    """
    notes: list[str] = []
    history, turns = _split([said for said in messages if said["role"] not in ("system", "developer")], notes)
    if turns and not turns[-1].replies:
        turns.pop()
        notes.append("the last user message was left out, since nothing answers it")
    if not turns:
        raise UsageError("this conversation has no user message that the assistant answered")
    calls = [call for turn in turns for reply in turn.replies for call in reply.calls]
    accepted = [call for call in calls if _is_valid(call.args, (schemas or {}).get(call.name))]
    case = {
        "name": name,
        "history": history,
        "turns": [_turn(turn, notes) for turn in turns],
        "stubs": stubs_for(_outcome(call, notes) for call in accepted) if stubs else {},
    }
    if len(accepted) < len(calls) or (
        not stubs and any(call.answer and call.answer.get("is_error") for call in calls)
    ):
        case["tool_errors"] = "allow"
    return {key: value for key, value in case.items() if value}, list(dict.fromkeys(notes))


def _split(messages: list[Json], notes: list[str]) -> tuple[list[Json], list[_LoggedTurn]]:
    """Split the messages into those before the user's first, and the turns."""
    start = next((index for index, said in enumerate(messages) if said["role"] == "user"), len(messages))
    turns: list[_LoggedTurn] = []
    for said in messages[start:]:
        text = text_of(said.get("content"))
        if isinstance(said.get("content"), list):
            notes.append("only the text of messages was kept, without images, audio or files")
        if said["role"] == "assistant":
            _add_reply(turns[-1].replies, text, said.get("tool_calls") or [])
        elif said["role"] == "tool":
            _add_answer(turns, said, notes)
        elif turns and not turns[-1].replies:
            turns[-1].user += f"\n\n{text}"
            notes.append("user messages in a row were joined into one")
        else:
            turns.append(_LoggedTurn(text))
    return messages[:start], turns


def _add_reply(replies: list[_LoggedReply], text: str, calls: list[Json]) -> None:
    """Add an assistant's message. It joins the last reply if no tool result came between them."""
    if not replies or any(call.answer for call in replies[-1].calls):
        replies.append(_LoggedReply())
    reply = replies[-1]
    reply.text = "\n\n".join(filter(None, [reply.text, text]))
    for call in calls:
        function = call["function"]
        reply.calls.append(_LoggedCall(call["id"], function["name"], object_or_text(function["arguments"])))


def _add_answer(turns: list[_LoggedTurn], said: Json, notes: list[str]) -> None:
    """Give a tool result to the latest reply's first waiting call with its id, since ids may repeat."""
    replies = (reply for turn in reversed(turns) for reply in reversed(turn.replies))
    waiting = (call for reply in replies for call in reply.calls if call.answer is None)
    if call := next((call for call in waiting if (call.id or "") == (said.get("tool_call_id") or "")), None):
        call.answer = said
    else:
        notes.append("a tool result was left out, since no call asked for it")


def _is_valid(args: Any, schema: Json | None) -> bool:
    if not isinstance(args, dict):
        return False
    try:
        schema_validator("a logged tool", schema or {})(args)
    except ArgumentsError:
        return False
    return True


def _turn(turn: _LoggedTurn, notes: list[str]) -> Json:
    steps = [
        fake_step(reply.text, [(call.name, call.args) for call in reply.calls]) for reply in turn.replies
    ]
    expect: Json = {"calls": [exact_call(c.name, c.args) for reply in turn.replies for c in reply.calls]}
    if turn.replies[-1].calls:
        steps.append({"say": "(The log has no reply here.)"})
        notes.append("a turn ends without a reply, so the fake gives a placeholder")
    elif turn.replies[-1].text.strip():
        expect["reply"] = ANY_REPLY
    return {"user": turn.user, "fake": steps, "expect": expect}


def _outcome(call: _LoggedCall, notes: list[str]) -> tuple[str, Any, str | None]:
    if call.answer is None:
        notes.append(f"a call of {call.name} has no logged result, so it returns null")
        return call.name, None, None
    text = text_of(call.answer.get("content"))
    if call.answer.get("is_error"):
        return call.name, None, text
    value = arguments_of(text) if text.strip() else None
    return call.name, value if isinstance(value, dict | list | bool) and writable(value) else text, None
