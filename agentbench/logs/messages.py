"""Reads logs in a model's own format: lists of messages, request bodies, or a message on each line."""

from typing import Any, Literal

from agentbench.json_source import ForeignRecord, JsonSource
from agentbench.logs.records import Log
from agentbench.specs import Name
from agentbench.wire import FORMATS
from agentbench.wire.parts import Json, objects

_RESPONSES_ITEMS = ("message", "reasoning", "function_call", "function_call_output")


class _LoggedFunction(ForeignRecord):
    name: Name


class _LoggedToolCall(ForeignRecord):
    function: _LoggedFunction


class _LoggedMessage(ForeignRecord):
    role: Literal["system", "developer", "user", "assistant", "tool", "function"]
    tool_calls: list[_LoggedToolCall] | None = None
    function_call: _LoggedFunction | None = None


def read_message_lines(values: list[JsonSource]) -> list[Log]:
    """Read a file that holds one conversation, with a message on each line."""
    if not all(_is_item(source.data) for source in values):
        return []
    return [Log(values[0].start, {}, *_chat_messages(values))]


def read_conversations(values: list[JsonSource]) -> list[Log]:
    """Read a file in which each value is a list of messages or a request body."""
    found = [(source.start, *_body_and_items(source)) for source in values]
    return [Log(start, body, *_chat_messages(items)) for start, body, items in found]


def _is_item(value: Any) -> bool:
    return isinstance(value, dict) and "messages" not in value and ("role" in value or "type" in value)


def _body_and_items(source: JsonSource) -> tuple[Json, list[JsonSource]]:
    if isinstance(source.data, list):
        return {}, source.items()
    for wire in FORMATS if isinstance(source.data, dict) else ():
        if isinstance(history := source.data.get(wire.HISTORY_KEY), list):
            return source.data, source.at(wire.HISTORY_KEY).items()
        if wire.to_chat(history):  # It is a single message, which nothing answers.
            return source.data, []
    hint = "Give a list of messages, a request body with `messages` or `input`, or one message on each line."
    raise source.error("this is not a conversation", hint=hint)


def _chat_messages(items: list[JsonSource]) -> tuple[list[Json], list[str]]:
    kept, notes = [], []
    for item in items:
        kind = item.data.get("type") if isinstance(item.data, dict) and "role" not in item.data else None
        if kind is None:
            _check_message(item)
        elif kind == "function_call":
            item.read(_LoggedFunction)
        elif kind not in _RESPONSES_ITEMS:
            notes.append(f"`{kind}` items were left out")
            continue
        kept.append(item.data)
    blocks = [block for said in kept for block in objects(said.get("content"))]
    if any(block.get("type") == "server_tool_use" for block in blocks):
        notes.append("calls of tools that the provider runs were left out")
    kinds = [each.get("type") for each in (*kept, *blocks)]
    if any(kind in ("reasoning", "thinking", "redacted_thinking") for kind in kinds) or any(
        said.get("reasoning_content") or said.get("reasoning") for said in kept
    ):
        notes.append("the model's thinking was left out")
    return next(wire for wire in FORMATS if wire.accepts_history(kept)).to_chat(kept), notes


def _check_message(item: JsonSource) -> None:
    item.read(_LoggedMessage)
    for block in item.at("content").items() if isinstance(item.data.get("content"), list) else ():
        if isinstance(block.data, dict) and block.data.get("type") == "tool_use":
            block.read(_LoggedFunction)
