"""Converts logged messages of every known shape to those of Chat Completions.

A message of another shape raises ShapeError, since passing over it could hide a call.
"""

import re
from dataclasses import dataclass, field
from typing import Any

from agentbench.errors import KeyPath
from agentbench.values import as_list
from agentbench.wire import Format, anthropic, bedrock, chat, gemini, responses
from agentbench.wire.parts import (
    Json,
    calls_in,
    chat_call,
    cites_a_search,
    first,
    objects,
    result_text,
    text_of,
)

_ROLES = {role: role for role in ("system", "developer", "user", "assistant", "tool")}
_ROLES |= {"function": "tool", "model": "assistant"}
_LANGCHAIN_ROLES = {"human": "user", "ai": "assistant", "system": "system", "tool": "tool"}
_CONTENT_KEYS = ("content", "parts", "tool_calls", "function_call", "refusal")
_NAMES_CALLS = re.compile(r"(tool|function).?(call|use|invocation)s?$|^(calls|actions?|tools?)$", re.I)
# Open models write calls so. A server that fails to parse one passes it on as text.
_CALL_TAG = re.compile(r"<tool_call>|<functioncall>|<function=|<\|python_tag\|>|\[TOOL_CALLS]")
_THINKING = ("reasoning", "thinking", "redacted_thinking", "reasoningContent")
_WIRE_ITEMS = ("function_call", "function_call_output", "custom_tool_call", "custom_tool_call_output")
_WIRE_BLOCKS = (
    "text",
    "output_text",
    "refusal",
    "tool_use",
    "toolUse",
    "image",
    "image_url",
    "audio",
    "file",
)
_ANTHROPIC_BLOCKS = ("tool_use", "tool_result", "thinking", "redacted_thinking", "server_tool_use")
_GEMINI_PARTS = ("text", "functionCall", "function_call", "inlineData", "inline_data")
_ABOUT_A_PART = "thought|part_?[mM]etadata|media_?[rR]esolution"
_CALL_PARTS = ("tool_call", "tool-call")
_RESULT_PARTS = ("tool_call_response", "tool-result")
_MEDIA_PARTS = ("blob", "uri", "file", "binary", "image", "image-url", "image_url")
HOSTED_TOOL = "the traces of a tool that the provider ran"
# Other people's files may hold any type in any place.
MALFORMED = (AttributeError, LookupError, TypeError, ValueError, RecursionError, OverflowError)


class ShapeError(ValueError):
    """A logged value has no known shape. `path` leads to the place."""

    def __init__(self, message: str, path: KeyPath = ()) -> None:
        super().__init__(message)
        self.path = path


@dataclass(slots=True)
class Messages:
    """Holds messages in the form of Chat Completions, and says what was left out of them."""

    chat: list[Json] = field(default_factory=list)
    has_thinking: bool = False
    unread: list[str] = field(default_factory=list)  # Each names a part that may hide a call.

    @property
    def calls(self) -> list[Json]:
        return [call for said in self.chat for call in said.get("tool_calls") or ()]


def read_messages(items: list[Any]) -> Messages:
    found, kept = Messages(), []
    for index, item in enumerate(items):
        try:
            kept += _in_a_wire_format(item, found)
        except ShapeError as error:
            raise ShapeError(str(error), (index, *error.path)) from None
    if any("parts" in said for said in kept):
        found.chat = gemini.to_chat(list(map(_with_parts, kept)))
    elif all("role" in said and isinstance(said.get("content") or "", str) for said in kept):
        found.chat = [_plain(said) for said in kept]
    else:
        found.chat = [each for said in kept for each in _converted(said)]
    for said in found.chat:
        is_text = said["role"] == "assistant" and not said.get("tool_calls")
        if is_text and (tag := _CALL_TAG.search(text_of(said.get("content")))):
            found.unread.append(f"`{tag[0]}` in the model's text")
    return found


def _wire_of(said: Json) -> Format:
    """Tell a message's format by its shape, since a log has no URL."""
    blocks = objects(said.get("content"))
    if any(block.get("type") in _ANTHROPIC_BLOCKS for block in blocks):
        return anthropic
    if "role" not in said:
        return responses
    return bedrock if any("type" not in block for block in blocks) else chat


def _with_parts(said: Json) -> Json:
    """Write a message as Gemini's API has it. Its SDKs also take a plain text for a part."""
    if said.get("tool_calls") or ("parts" not in said and not isinstance(said.get("content"), str)):
        raise ShapeError("these messages mix Gemini's format with another")
    parts = [
        {"text": part} if isinstance(part, str) else part for part in as_list(first(said, "parts", "content"))
    ]
    return {"role": "model" if said.get("role") == "assistant" else said.get("role"), "parts": parts}


def _converted(said: Json) -> list[Json]:
    """Convert one message on its own, since logs mix formats."""
    if "role" in said and (said.get("tool_calls") or said["role"] == "tool"):
        content = said.get("content")
        return [_plain(said | {"content": result_text(content) if said["role"] != "assistant" else content})]
    return _wire_of(said).to_chat([said])


def _plain(said: Json) -> Json:
    if said["role"] == "tool":
        name, failed = first(said, "name", "tool_name"), said.get("status") == "error" or said.get("error")
        return said | {"name": name, "is_error": bool(said.get("is_error") or failed)}
    return said | {"content": said.get("content") or said.get("refusal")}


def _in_a_wire_format(item: Any, found: Messages) -> list[Json]:
    if not isinstance(item, dict):
        raise ShapeError("a message must be a mapping")
    if "role" not in item:
        if message := _from_langchain(item):
            return _in_a_wire_format(message, found)
        if "parts" not in item:
            return _responses_item(item, found)
        item = item | {"role": "user"}
    if not isinstance(item["role"], str) or item["role"] not in _ROLES:
        raise ShapeError(f"`role` cannot be `{item['role']}`", ("role",))
    if not any(key in item for key in _CONTENT_KEYS):
        raise ShapeError("this message has none of `content`, `parts` and `tool_calls`")
    item, content = item | {"role": _ROLES[item["role"]]}, first(item, "parts", "content")
    if "parts" in item and any("type" in part for part in objects(content)):
        return _from_typed_parts(item, content, found)
    if any(part.get("type") in ("tool-call", "tool-result") for part in objects(content)):
        return _from_typed_parts(item, content, found)
    return [_reply(item, content, found) if item["role"] == "assistant" else item]


def _responses_item(item: Json, found: Messages) -> list[Json]:
    if not isinstance(kind := item.get("type"), str) or kind == "message":
        raise ShapeError("`role` is missing")
    if kind not in _WIRE_ITEMS:
        _leave_out(kind, found)
        return []
    if kind.endswith("_call") and not (item.get("name") and isinstance(item["name"], str)):
        raise ShapeError("`name` is missing")
    return [{"call_id": ""} | item]


def _leave_out(kind: str, found: Messages) -> None:
    if kind in _THINKING:
        found.has_thinking = True
    else:
        found.unread.append(f"an item of type `{kind}`")


def _reply(item: Json, content: Any, found: Messages) -> Json:
    """Check a model's message, and write its calls as Chat Completions does."""
    if not isinstance(content, str | list | None):
        raise ShapeError("`content` must be text or a list", ("content",))
    item = _with_kept_calls(item)
    for key, value in item.items():
        if key not in _CONTENT_KEYS and key != "role" and value and _NAMES_CALLS.search(key):
            raise ShapeError(f"`{key}` may hold calls, which are read only from `tool_calls`", (key,))
    found.has_thinking |= bool(item.get("reasoning_content") or item.get("reasoning"))
    if not isinstance(calls := calls_in(item), list):
        raise ShapeError("`tool_calls` must be a list", ("tool_calls",))
    if item.get("executed_tools") or cites_a_search(item):
        found.unread.append(HOSTED_TOOL)
    for block in objects(content):
        kind = _kind_of_part(block) if "parts" in item else _kind_of_block(block)
        if kind not in _WIRE_BLOCKS and not (calls and kind in ("function_call", "tool_call")):
            _leave_out(kind, found)
    return item | {"tool_calls": [_call(call, ("tool_calls", i)) for i, call in enumerate(calls)]}


def _kind_of_part(part: Json) -> str:
    """Name a part of Gemini's by its field. The SDK writes all the other fields too, as null."""
    fields = [key for key, value in part.items() if value is not None and not re.match(_ABOUT_A_PART, key)]
    return next((key for key in fields if key not in _GEMINI_PARTS), "text")


def _kind_of_block(block: Json) -> str:
    kind = str(block.get("type") or next(iter(block), "text"))
    if kind == "tool_use" and not block.get("name"):
        raise ShapeError("a call has no `name`", ("content",))
    if kind in ("text", "output_text") and block and not isinstance(block.get("text", 0), str | None):
        raise ShapeError("a part of type `text` has no text under `text`", ("content",))
    return kind


def _with_kept_calls(item: Json) -> Json:
    """Take a message's calls out of `additional_kwargs`, where LangChain and LlamaIndex may keep them."""
    extra = next(iter(objects([item.get("additional_kwargs")])), {})
    return item | {
        key: item.get(key) or extra.get(key) for key in ("tool_calls", "function_call") if key in extra
    }


def _call(call: Any, path: KeyPath = ()) -> Json:
    function = first(call, "function", "custom") or call if isinstance(call, dict) else None
    name = first(function, "name", "toolName") if isinstance(function, dict) else None
    if not function or not name or not isinstance(name, str):
        raise ShapeError("`function` is missing, or has no `name`", path)
    arguments = first(function, "arguments", "args", "input", "parameters")
    if arguments is None and not function.keys() <= {"id", "type", "name", "arguments", "args", "index"}:
        raise ShapeError("this call has no `arguments`", path)
    return chat_call(first(call, "id", "toolCallId") or "", name, "{}" if arguments is None else arguments)


def _from_typed_parts(item: Json, parts: list[Any], found: Messages) -> list[Json]:
    """Read a message of OpenTelemetry's GenAI conventions, or of Vercel's AI SDK."""
    texts, calls, results = [], [], []
    for part in objects(parts):
        if (kind := str(part.get("type"))) == "text":
            texts.append(result_text(first(part, "content", "text")))
        elif kind in _CALL_PARTS:
            calls.append(_call(part))
        elif kind in _RESULT_PARTS:
            results.append(_result(part))
        elif kind not in _MEDIA_PARTS:
            _leave_out(kind, found)
    calls = calls or [_call(call) for call in objects(item.get("tool_calls"))]
    said = {"role": item["role"], "content": "".join(texts), "tool_calls": calls}
    said["finish_reason"] = item.get("finish_reason")
    if item["role"] == "assistant":
        return [said, *results]
    return [*results, said] if texts or not results else results


def _result(part: Json) -> Json:
    value, failed = first(part, "response", "result", "output"), bool(part.get("isError"))
    if part["type"] == "tool-result" and isinstance(value, dict) and value.keys() == {"type", "value"}:
        value, failed = value["value"], str(value["type"]).startswith("error")
    return {
        "role": "tool",
        "tool_call_id": first(part, "id", "toolCallId"),
        "name": first(part, "name", "toolName"),
        "content": None if value is None else result_text(value),
        "is_error": failed,
    }


def _from_langchain(item: Json) -> Json | None:
    """Read a message as LangChain's `dumpd`, `messages_to_dict` or `model_dump` writes it."""
    fields = first(item, "kwargs", "data") or item
    kind = item["id"][-1] if "lc" in item and isinstance(item.get("id"), list) else item.get("type")
    role = _LANGCHAIN_ROLES.get(re.sub(r"message(chunk)?$", "", str(kind).lower()))
    if not role or not isinstance(fields, dict):
        return None
    extra = fields.get("additional_kwargs") or {}
    calls = [*objects(fields.get("tool_calls")), *objects(fields.get("invalid_tool_calls"))]
    kept = {key: fields[key] for key in ("content", "tool_call_id", "name", "status") if key in fields}
    finish = (fields.get("response_metadata") or {}).get("finish_reason")
    older = {"tool_calls": calls or extra.get("tool_calls"), "function_call": extra.get("function_call")}
    return kept | {"role": role, "finish_reason": finish} | (older if role == "assistant" else {})
