"""Converts the messages of OpenTelemetry's conventions, Vercel's AI SDK and LangChain."""

import re
from typing import Any

from agentbench.logs.shapes import FINISH_KEYS, Messages, read_call
from agentbench.wire.parts import Json, first, objects, result_text

_LANGCHAIN_ROLES = {"human": "user", "ai": "assistant", "system": "system", "tool": "tool"}
_CALL_PARTS = ("tool_call", "tool-call")
_RESULT_PARTS = ("tool_call_response", "tool-result")
_MEDIA_PARTS = ("blob", "uri", "file", "binary", "image", "image-url", "image_url")


def from_typed_parts(item: Json, parts: list[Any], found: Messages) -> list[Json]:
    """Read a message of OpenTelemetry's GenAI conventions, or of Vercel's AI SDK."""
    texts, calls, results = [], [], []
    for part in objects(parts):
        if (kind := str(part.get("type"))) == "text":
            texts.append(result_text(first(part, "content", "text")))
        elif kind in _CALL_PARTS:
            calls.append(read_call(part))
        elif kind in _RESULT_PARTS:
            results.append(_result(part))
        elif kind not in _MEDIA_PARTS:
            found.leave_out(kind)
    calls = calls or [read_call(call) for call in objects(item.get("tool_calls"))]
    said = {"role": item["role"], "content": "".join(texts), "tool_calls": calls}
    said["finish_reason"] = item.get("finish_reason")
    if item["role"] == "assistant":
        return [said, *results]
    return [*results, said] if texts or not results else results


def steps_of_ui_message(parts: list[Any]) -> list[list[Json]]:
    """Split a `UIMessage` of Vercel's AI SDK into replies, with a part for each call and result."""
    steps: list[list[Json]] = [[]]
    for part in objects(parts):
        if (kind := str(part.get("type"))) == "step-start":
            steps.append([])
        elif "toolCallId" in part and "state" in part:
            call = {"toolName": kind.removeprefix("tool-")} | part | {"type": "tool-call"}
            outcome = {"output": first(part, "errorText", "output"), "isError": bool(part.get("errorText"))}
            steps[-1] += [call, call | outcome | {"type": "tool-result"}]
        else:
            steps[-1].append(part)
    return list(filter(None, steps))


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


def from_langchain(item: Json) -> Json | None:
    """Read a message as LangChain's `dumpd`, `messages_to_dict` or `model_dump` writes it."""
    fields = first(item, "kwargs", "data") or item
    kind = item["id"][-1] if "lc" in item and isinstance(item.get("id"), list) else item.get("type")
    role = _LANGCHAIN_ROLES.get(re.sub(r"message(chunk)?$", "", str(kind).lower()))
    if not role or not isinstance(fields, dict):
        return None
    extra = fields.get("additional_kwargs") or {}
    calls = [*objects(fields.get("tool_calls")), *objects(fields.get("invalid_tool_calls"))]
    kept = {key: fields[key] for key in ("content", "tool_call_id", "name", "status") if key in fields}
    finish = first(fields.get("response_metadata") or {}, *FINISH_KEYS)
    older = {"tool_calls": calls or extra.get("tool_calls"), "function_call": extra.get("function_call")}
    return kept | {"role": role, "finish_reason": finish} | (older if role == "assistant" else {})
