"""Turns a logged conversation into a case that plays it again."""

from collections.abc import Sequence
from typing import Any

from agentbench.channels.sent_results import is_failure, value_of
from agentbench.checks.text_results import may_have_failed
from agentbench.importers.suite_values import exact_call, fake_step, object_or_text
from agentbench.kernel.validation import ArgumentsError, schema_validator
from agentbench.logs.records import Log, LoggedCall, LoggedStep, LoggedTurn
from agentbench.suite.literals import ANY_REPLY, literal, writable
from agentbench.transcript import Call
from agentbench.wire import ToolResult, arguments_of
from agentbench.wire.parts import Json


def conversation_case(name: str, log: Log, *, stubs: bool = True, pins: bool = True) -> Json:
    """Build a case, and note in the log what it leaves out.

    With `stubs`, tools give their logged results and never run. With `pins`, it expects the logged calls.
    """
    opening, *rest = log.turns
    is_greeting = rest and not opening.user and not any(step.calls for step in opening.steps)
    turns = rest if is_greeting else log.turns
    calls = [call for turn in turns for step in turn.steps for call in step.calls]
    accepted = [call for call in calls if _is_valid(call, log)]
    if any(call.steps for call in calls):
        log.note("what sub-agents did within a call was left out")
    case = {
        "name": name,
        "history": [{"role": "assistant", "content": step.text} for step in opening.steps if is_greeting],
        "turns": [_turn(turn, log, pins) for turn in turns],
        "stubs": _stubs(accepted, log) if stubs else {},
    }
    if len(accepted) < len(calls) or (not stubs and any(call.is_error for call in calls)):
        case["tool_errors"] = "allow"
    return {key: value for key, value in case.items() if value}


def _is_valid(call: LoggedCall, log: Log) -> bool:
    """Tell whether the call reached its tool."""
    if not isinstance(args := arguments_of(call.arguments), dict):
        return False
    try:
        schema_validator("a logged tool", log.tools.get(call.name, {}).get("parameters", {}))(args)
    except ArgumentsError:
        return False
    return True


def _turn(turn: LoggedTurn, log: Log, pins: bool) -> Json:
    replies = _as_one_agent(turn.steps)
    asked = [[(call.name, object_or_text(call.arguments)) for call in reply.calls] for reply in replies]
    steps = [fake_step(reply.text, calls) for reply, calls in zip(replies, asked, strict=True)]
    expect: Json = {"calls": [exact_call(*call) for calls in asked for call in calls]}
    if replies[-1].calls:
        steps.append({"say": "(The log has no reply here.)"})
        log.note("a turn ends without a reply, so the fake gives a placeholder")
    elif replies[-1].text.strip():
        expect["reply"] = ANY_REPLY
    return {"user": turn.user, "fake": steps} | ({"expect": expect} if pins else {})


def _as_one_agent(steps: Sequence[LoggedStep]) -> list[LoggedStep]:
    """Join each reply without calls to the next, since it would end a single agent's turn."""
    joined: list[LoggedStep] = []
    for step in steps:
        before = joined.pop().text if joined and not joined[-1].calls else ""
        joined.append(LoggedStep("\n\n".join(filter(None, [before, step.text])), step.calls))
    return joined


def _stubs(calls: list[LoggedCall], log: Log) -> Json:
    """Write stubs that answer by arguments. The first that fits answers, so those with more come first."""
    stubs: dict[str, list[Json]] = {call.name: [] for call in calls}
    for call in sorted(calls, key=lambda call: -_size(arguments_of(call.arguments))):
        when = {"when": literal(args)} if (args := arguments_of(call.arguments)) else {}
        stubs[call.name].append(when | _outcome(call, log))
    return {name: each[0] if len(each) == 1 else each for name, each in stubs.items()}


def _size(value: Any) -> int:
    items = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return 1 + sum(map(_size, items))


def _outcome(call: LoggedCall, log: Log) -> Json:
    """Write a stub's answer. One that reads like an error raises, since a return would prove success."""
    if call.is_error or (call.result and _reads_like_an_error(call.result)):
        return {"raises": (call.result or "").strip() or "failed"}
    if call.result is None:
        log.note(f"a call of {call.name} has no logged result, so it returns null")
        return {"returns": None}
    value = arguments_of(call.result) if call.result.strip() else None
    return {"returns": value if isinstance(value, dict | list | bool) and writable(value) else call.result}


def _reads_like_an_error(text: str) -> bool:
    seen = Call("", None, result=value_of(text), result_text=text)
    return is_failure(ToolResult("", text)) or may_have_failed(seen)
