"""Finds the messages, instructions and tools in a logged request or response, of any model's API."""

import re
from dataclasses import dataclass, field
from typing import Any

from agentbench.logs.messages import Messages, ShapeError, first, read_messages
from agentbench.transcript import Stop
from agentbench.wire.formats import format_named
from agentbench.wire.parts import Json, objects, text_of
from agentbench.wire.urls import FORMATS

_WIRES = [format_named(name) for name in FORMATS]
HISTORY_KEYS = tuple(dict.fromkeys(wire.HISTORY_KEY for wire in _WIRES))
_INSTRUCTIONS_KEYS = ("system_instruction", *dict.fromkeys(w.INSTRUCTIONS_KEY or "system" for w in _WIRES))
# These are parts of the finish reasons of all APIs. Some logs write them as `FinishReason.MAX_TOKENS`.
_CUT_OFF = re.compile("length|max_(output_)?tokens|context_window|incomplete")
_FILTERED = re.compile(
    "content.filter|refusal|safety|recitation|guardrail|prohibited|blocklist|spii|sensitive"
)


@dataclass(slots=True)
class LoggedRequest:
    messages: Messages
    instructions: str = ""
    tools: list[Any] = field(default_factory=list)  # They are in the shape that the log gave them.


def read_request(body: Any) -> LoggedRequest:
    """Read a request body, or a list of messages."""
    if isinstance(body, list):
        is_batch = len(body) == 1 and isinstance(body[0], list)  # LangChain logs a batch of one.
        return LoggedRequest(read_messages(body[0] if is_batch else body))
    key = next((key for key in HISTORY_KEYS if body.get(key)), None) if isinstance(body, dict) else None
    if key is None:
        raise ShapeError("this is not a conversation")
    history = [{"role": "user", "content": body[key]}] if isinstance(body[key], str) else body[key]
    try:
        request = read_request(history if isinstance(history, list) else [history])
    except ShapeError as error:
        raise ShapeError(str(error), (key, *error.path)) from None
    options = body | next(iter(objects([body.get("config")])), {})  # Google's SDK keeps them apart.
    request.instructions = text_of(first(options, *_INSTRUCTIONS_KEYS))
    request.tools = [*objects(options.get("tools")), *objects(options.get("functions"))]
    return request


def read_response(body: Any) -> Messages:
    """Read a response body, a message or a list of messages. Of several choices, the first is read."""
    match body:
        case str():
            return read_messages([{"role": "assistant", "content": body}])
        case (
            {"choices": [one, *_]} | {"candidates": [one, *_]} | {"generations": [[one, *_], *_] | [one, *_]}
        ):
            return read_response(one)
        case {"message": dict(message)} | {"output": {"message": dict(message)}}:
            inner = [message if {"lc", "type"} & message.keys() else {"role": "assistant"} | message]
        case {"content": {"parts": _} as message}:
            inner = [{"role": "model"} | message]
        case {"output": list(inner)} | {"messages": [_] as inner} | list(inner):
            pass
        case {"role": _} | {"lc": _} | {"type": "ai" | "function_call"}:
            inner = [body]
        case {"text": str()} | {"tool_calls": _}:
            inner = [{"role": "assistant", "content": body.get("text")} | body]
        case _:
            raise ShapeError("this is not a model's response")
    messages = read_messages(inner)
    if messages.chat and isinstance(body, dict):
        reason = first(body, "finish_reason", "finishReason", "stop_reason", "stopReason", "status")
        details = body.get("incomplete_details") or body.get("generation_info") or {}
        if reason := first(details, "reason", "finish_reason") or reason:
            messages.chat[-1]["finish_reason"] = reason
    return messages


def stop_of(reason: Any) -> Stop | None:
    if (name := str(reason or "").lower()) in ("", "error", "failed", "unknown", "other"):
        return None
    return "length" if _CUT_OFF.search(name) else "filtered" if _FILTERED.search(name) else "done"


def declared_tools(tools: list[Any]) -> dict[str, Json]:
    """Give each tool a name, a description and parameters, wherever its format keeps them."""
    found = {}
    for tool in objects(tools):
        listed = first(tool, "function_declarations", "functionDeclarations")
        for function in objects(listed or [first(tool, "function", "toolSpec") or tool]):
            if isinstance(name := function.get("name"), str):
                schema = first(function, "parameters", "input_schema", "parameters_json_schema")
                is_usable = isinstance(schema, dict) and schema.get("type") != "OBJECT"  # Google's own kind
                description = text_of(function.get("description"))
                found[name] = {
                    "name": name,
                    "description": description,
                    "parameters": schema if is_usable else {},
                }
    return found
