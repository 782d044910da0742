"""Reads ShareGPT's format, with calls as LLaMA-Factory or Hermes writes them."""

import json
import re
from typing import Any

from agentbench.errors import KeyPath
from agentbench.logs.shapes import ShapeError
from agentbench.transcript import as_text
from agentbench.values import as_list
from agentbench.wire.parts import Json, objects

_ROLES = {"system": "system", "human": "user", "user": "user"} | dict.fromkeys(
    ("gpt", "chatgpt", "assistant", "model", "bard", "bing"), "assistant"
)
_RESULT_ROLES = ("observation", "tool", "function", "function_response")
_CALL, _RESULT = (re.compile(rf"<{tag}>(.*?)</{tag}>", re.S) for tag in ("tool_call", "tool_response"))


def as_request(data: Json) -> Json:
    """Convert a conversation to a request body of Chat Completions."""
    if not isinstance(said := data["conversations"], list):
        raise ShapeError("`conversations` must be a list", ("conversations",))
    messages = [{"role": "system", "content": as_text(data["system"])}] if data.get("system") else []
    for index, item in enumerate(said):
        is_sharegpt = isinstance(item, dict) and "from" in item
        messages += _messages(item, ("conversations", index)) if is_sharegpt else [item]
    return {"messages": messages, "tools": objects(_parsed(data.get("tools")))}


def _messages(item: Json, path: KeyPath) -> list[Json]:
    if "value" not in item:
        raise ShapeError("`value` is missing", path)
    speaker, text = as_text(item["from"]).lower(), as_text(item["value"])
    if speaker == "function_call":
        return [_reply("", _CALL.findall(text) or [text], path)]
    if speaker in _RESULT_ROLES:
        return [{"role": "tool", "content": each.strip()} for each in _RESULT.findall(text) or [text]]
    if speaker not in _ROLES:
        raise ShapeError(f"`from` cannot be `{speaker}`", (*path, "from"))
    if _ROLES[speaker] != "assistant":
        return [{"role": _ROLES[speaker], "content": text}]
    reply = _reply(_CALL.sub("", text).strip(), _CALL.findall(text), path)
    if "<tool_call>" in reply["content"] or "<functioncall>" in reply["content"]:
        raise ShapeError("this text holds a call that cannot be read", (*path, "value"))
    return [item | reply | {"tool_calls": reply["tool_calls"] or item.get("tool_calls")}]


def _reply(text: str, calls: list[str], path: KeyPath) -> Json:
    asked = [call for each in calls for call in as_list(_parsed(each))]
    if not all(isinstance(call, dict) and isinstance(call.get("name"), str) for call in asked):
        raise ShapeError("this call is not a JSON object with a `name`", (*path, "value"))
    return {"role": "assistant", "content": text, "tool_calls": asked}


def _parsed(value: Any) -> Any:
    try:
        return json.loads(value, parse_constant=int) if isinstance(value, str) else value
    except ValueError:
        return None
