"""Finds the messages, instructions and tools in a logged request or response, of any model's API."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from agentbench.logs.messages import read_messages
from agentbench.logs.shapes import FINISH_KEYS, HOSTED_TOOL, Messages, ShapeError
from agentbench.transcript import Stop
from agentbench.values import as_list
from agentbench.wire.formats import format_named
from agentbench.wire.parts import Json, first, objects, text_of
from agentbench.wire.urls import FORMATS

_WIRES = [format_named(name) for name in FORMATS]
HISTORY_KEYS = tuple(dict.fromkeys(wire.HISTORY_KEY for wire in _WIRES))
_INSTRUCTIONS_KEYS = ("system_instruction", *dict.fromkeys(w.INSTRUCTIONS_KEY or "system" for w in _WIRES))
_GROUNDING_KEYS = ("groundingMetadata", "grounding_metadata", "urlContextMetadata", "url_context_metadata")
# These are parts of the finish reasons of all APIs. Some logs write them as `FinishReason.MAX_TOKENS`.
_CUT_OFF = re.compile("length|max_(output_)?tokens|context_window|incomplete")
_FILTERED = re.compile("content.filter|refusal|safety|recitation|guardrail|prohibit|blocklist|spii|sensitive")
_UNFINISHED = re.compile(
    "error|fail|unknown|unspecified|other|malformed|unexpected|pause|abort|cancel|progress"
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
    """Read a response body, a message or a list of messages."""
    match body:
        case str():
            return read_messages([{"role": "assistant", "content": body}])
        case {"choices": [_, *_] as choices} | {"candidates": [_, *_] as choices}:
            return _first_choice(choices)
        case {"generations": [_, *_] as generations}:  # LangChain may have a list of them for each prompt.
            return _first_choice([choice for each in generations for choice in as_list(each)])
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
        _read_ending(body, messages)
    return messages


def _read_ending(body: Json, messages: Messages) -> None:
    """Add what a response says beside its messages: why it ended, and which sources it rests on."""
    reason = first(body, *FINISH_KEYS, "status")
    details = body.get("incomplete_details") or body.get("generation_info") or {}
    reason = first(details, "reason", "finish_reason") or reason
    if reason and messages.chat[-1].get("finish_reason") != "refusal":
        messages.chat[-1]["finish_reason"] = reason
    if any(any(found.values()) for found in objects([body.get(key) for key in _GROUNDING_KEYS])):
        messages.unread.append(HOSTED_TOOL)


def _first_choice(choices: Sequence[Any]) -> Messages:
    """Read a response's first choice. The others leave gaps, since the agent may have used one of them."""
    if not choices:
        raise ShapeError("this is not a model's response")
    messages, *others = map(read_response, choices)
    if any(other.unread or other.calls for other in others):
        messages.unread.append("a call in a choice other than the first")
    messages.has_other_replies = any(other.text not in ("", messages.text) for other in others)
    return messages


def stop_of(reason: Any) -> Stop | None:
    """Say how a reply ended, or return None if its finish reason does not tell."""
    if not (name := str(reason or "").lower()) or _UNFINISHED.search(name):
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
                parameters = schema if is_usable else {}
                found[name] = {"name": name, "description": description, "parameters": parameters}
    return found
