"""Converts logged messages of every known shape to those of Chat Completions.

A message of another shape raises ShapeError, since passing over it could hide a call.
"""

import re
from typing import Any

from agentbench.logs.framework_messages import from_langchain, from_typed_parts, steps_of_ui_message
from agentbench.logs.shapes import FINISH_KEYS, HOSTED_TOOL, Messages, ShapeError, read_call
from agentbench.values import as_list
from agentbench.wire import Format, anthropic, bedrock, chat, gemini, responses
from agentbench.wire.parts import Json, calls_in, cites_a_search, first, objects, result_text, text_of

_ROLES = {role: role for role in ("system", "developer", "user", "assistant", "tool")}
_ROLES |= {"function": "tool", "model": "assistant", "human": "user", "ai": "assistant"}
_CONTENT_KEYS = ("content", "parts", "tool_calls", "function_call", "refusal")
_NAMES_CALLS = re.compile(r"(tool|function).?(call|use|invocation)s?$|^(calls|actions?|tools?)$", re.I)
# Open models write calls so. A server that fails to parse one passes it on as text.
_CALL_TAG = re.compile(r"<tool_call>|<functioncall>|<function=|<\|python_tag\|>|\[TOOL_CALLS]")
_WIRE_ITEMS = ("function_call", "function_call_output", "custom_tool_call", "custom_tool_call_output")
_MEDIA_BLOCKS = ("image", "image_url", "audio", "file")
_WIRE_BLOCKS = ("text", "output_text", "refusal", "tool_use", "toolUse", *_MEDIA_BLOCKS)
_ANTHROPIC_BLOCKS = ("tool_use", "tool_result", "thinking", "redacted_thinking", "server_tool_use")
_GEMINI_PARTS = ("text", "functionCall", "function_call", "inlineData", "inline_data")
_ABOUT_A_PART = "thought|part_?[mM]etadata|media_?[rR]esolution"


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
    return [each | {"finish_reason": said.get("finish_reason")} for each in _wire_of(said).to_chat([said])]


def _plain(said: Json) -> Json:
    if said["role"] == "tool":
        name, failed = first(said, "name", "tool_name"), said.get("status") == "error" or said.get("error")
        return said | {"name": name, "is_error": bool(said.get("is_error") or failed)}
    return said | {"content": said.get("content") or said.get("refusal")}


def _in_a_wire_format(item: Any, found: Messages) -> list[Json]:
    if not isinstance(item, dict):
        raise ShapeError("a message must be a mapping")
    if "role" not in item:
        if message := from_langchain(item):
            return _in_a_wire_format(message, found)
        if "parts" not in item:
            return _responses_item(item, found)
        item = item | {"role": "user"}
    if not isinstance(item["role"], str) or item["role"].lower() not in _ROLES:
        raise ShapeError(f"`role` cannot be `{item['role']}`", ("role",))
    if not any(key in item for key in _CONTENT_KEYS):
        raise ShapeError("this message has none of `content`, `parts` and `tool_calls`")
    item, content = item | {"role": _ROLES[item["role"].lower()]}, first(item, "parts", "content")
    types = [part["type"] for part in objects(content) if "type" in part]
    if "step-start" in types:
        return [said for step in steps_of_ui_message(content) for said in from_typed_parts(item, step, found)]
    if (types and "parts" in item) or "tool-call" in types or "tool-result" in types:
        return from_typed_parts(item, content, found)
    return [_reply(item, content, found) if item["role"] == "assistant" else item]


def _responses_item(item: Json, found: Messages) -> list[Json]:
    if not isinstance(kind := item.get("type"), str) or kind == "message":
        raise ShapeError("`role` is missing")
    if kind not in _WIRE_ITEMS:
        found.leave_out(kind)
        return []
    if kind.endswith("_call") and not (item.get("name") and isinstance(item["name"], str)):
        raise ShapeError("`name` is missing")
    return [{"call_id": ""} | item]


def _reply(item: Json, content: Any, found: Messages) -> Json:
    """Check a model's message, and write its calls as Chat Completions does."""
    if not isinstance(content, str | list | None):
        raise ShapeError("`content` must be text or a list", ("content",))
    item = _with_kept_calls(item)
    for key, value in item.items():
        if key not in _CONTENT_KEYS and value and _NAMES_CALLS.search(key):
            raise ShapeError(f"`{key}` may hold calls, which are read only from `tool_calls`", (key,))
    found.has_thinking |= bool(item.get("reasoning_content") or item.get("reasoning"))
    if not isinstance(calls := calls_in(item), list):
        raise ShapeError("`tool_calls` must be a list", ("tool_calls",))
    if item.get("executed_tools") or cites_a_search(item):
        found.unread.append(HOSTED_TOOL)
    for block in objects(content):
        kind = _kind_of_part(block) if "parts" in item else _kind_of_block(block)
        if kind not in _WIRE_BLOCKS and not (calls and kind in ("function_call", "tool_call")):
            found.leave_out(kind)
    calls = [read_call(call, ("tool_calls", index)) for index, call in enumerate(calls)]
    refuses = item.get("refusal") or any(block.get("type") == "refusal" for block in objects(content))
    return item | {"tool_calls": calls, "finish_reason": "refusal" if refuses else first(item, *FINISH_KEYS)}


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
