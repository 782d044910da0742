"""Finds the call that a framework is about to run, among those that the model asked for."""

from collections.abc import Container, Mapping
from typing import Any

from agentbench.transcript import Call
from agentbench.wire import ToolCall


def find_call(
    calls: Mapping[ToolCall, Call],
    started: Container[str],
    parent: Call | None,
    *,
    id: str,
    name: str,
    arguments: object,
) -> Call | None:
    """Find the call that fits best. An id is not enough: servers repeat ids, and frameworks invent some."""
    best: tuple[tuple[Any, ...], Call] | None = None
    for asked, call in list(calls.items()):
        if asked.name != name or (call.unasked and call.approval != "waiting"):
            continue
        alike = has_arguments(call, arguments) if isinstance(arguments, Mapping) else call.args == arguments
        is_new = (call.id not in started or call.approval == "waiting") and not call.has_ended
        rank = (asked.id == id, call.parent == (parent and parent.id), call.round, alike, is_new)
        if (asked.id == id or (alike and is_new)) and (best is None or rank > best[0]):
            best = rank, call
    return best[1] if best else None


def has_arguments(call: Call, arguments: Mapping[str, Any]) -> bool:
    """Say whether a function with these arguments may be running this call. Frameworks convert some."""
    return isinstance(call.args, dict) and all(
        arguments[name] == value
        for name, value in call.args.items()
        if name in arguments and type(arguments[name]) is type(value)
    )
