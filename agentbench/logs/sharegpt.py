"""Reads ShareGPT's format, with calls as LLaMA-Factory or Hermes writes them."""

import json
import re
from typing import Any

from agentbench.json_source import ForeignRecord, JsonSource
from agentbench.logs.records import Log
from agentbench.transcript import as_text
from agentbench.values import as_list
from agentbench.wire.parts import Json, chat_call, objects

_ROLES = {"system": "system", "human": "user", "user": "user"} | dict.fromkeys(
    ("gpt", "chatgpt", "assistant", "model", "bard", "bing"), "assistant"
)
_RESULT_ROLES = ("observation", "tool", "function", "function_response")
_CALL, _RESULT = (re.compile(rf"<{tag}>(.*?)</{tag}>", re.S) for tag in ("tool_call", "tool_response"))


class _Said(ForeignRecord):
    value: Any


def read_sharegpt(values: list[JsonSource]) -> list[Log]:
    if not all(isinstance(source.data, dict) and _is_sharegpt(source.data) for source in values):
        return []
    return [_log(source) for source in values]


def _is_sharegpt(data: Json) -> bool:
    said = data.get("conversations")
    return isinstance(said, list) and all(isinstance(each, dict) and "from" in each for each in said)


def _log(source: JsonSource) -> Log:
    messages, notes = [], []
    if system := source.data.get("system"):
        messages.append({"role": "system", "content": as_text(system)})
    for item in source.at("conversations").items():
        speaker, text = as_text(item.data["from"]).lower(), as_text(item.read(_Said).value)
        if speaker == "function_call":
            messages.append(_reply("", _CALL.findall(text) or [text], item))
        elif speaker in _RESULT_ROLES:
            messages += [
                {"role": "tool", "content": each.strip()} for each in _RESULT.findall(text) or [text]
            ]
        elif _ROLES.get(speaker) == "assistant":
            messages.append(_reply(_CALL.sub("", text).strip(), _CALL.findall(text), item))
        elif speaker in _ROLES:
            messages.append({"role": _ROLES[speaker], "content": text})
        else:
            notes.append(f"messages from `{speaker}` were left out")
    tools = _parsed(source.data.get("tools") or [])
    if not isinstance(tools, list):
        notes.append("`tools` was left out, since it is not a JSON list")
    return Log(source.start, {"tools": objects(tools)}, messages, notes)


def _reply(text: str, calls: list[str], item: JsonSource) -> Json:
    asked = [call for each in calls for call in as_list(_parsed(each))]
    if not all(isinstance(call, dict) and isinstance(call.get("name"), str) for call in asked):
        raise item.error("this call is not a JSON object with a `name`", ("value",))
    # Results follow in the order of their calls, so no id is needed.
    made = [chat_call("", call["name"], call.get("arguments", {})) for call in asked]
    return {"role": "assistant", "content": text, "tool_calls": made}


def _parsed(value: Any) -> Any:
    try:
        return json.loads(value, parse_constant=int) if isinstance(value, str) else value
    except ValueError:
        return None
