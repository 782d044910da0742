"""Rebuilds messages that instrumentations spread over numbered attributes or over events."""

from typing import Any

from agentbench.logs.traces.spans import mapping, parsed
from agentbench.wire.parts import Json, objects

_BLOCK_TYPES = ("text", "tool_use", "tool_result")


def listed(found: Json, prefix: str) -> list[Json]:
    """Rebuild a list of objects from flattened attributes, such as `prefix.0.message.role`."""
    tree: Json = {}
    for key, value in found.items():
        if key.startswith(prefix + "."):
            *steps, last = key[len(prefix) + 1 :].split(".")
            branch = tree
            for step in steps:
                branch = branch.setdefault(step, {})
            branch[last] = value
    return _items(tree)


def _items(numbered: Any) -> list[Json]:
    if isinstance(numbered, dict):
        return objects([numbered[key] for key in sorted(filter(str.isdecimal, numbered), key=int)])
    return objects(parsed(numbered))


def openinference_messages(found: Json, prefix: str) -> list[Json]:
    return [_openinference_message(each.get("message", {})) for each in listed(found, prefix)]


def _openinference_message(said: Json) -> Json:
    blocks = [each.get("message_content", {}) for each in _items(said.get("contents"))]
    calls = [each.get("tool_call", each) for each in _items(said.get("tool_calls"))]
    older = {"name": said.get("function_call_name"), "arguments": said.get("function_call_arguments_json")}
    return {
        "role": said.get("role", "assistant"),
        "content": said.get("content")
        or "".join(b.get("text", "") for b in blocks if b.get("type") != "reasoning"),
        "tool_calls": calls or [block["tool_use"] for block in blocks if "tool_use" in block],
        "function_call": older,
        "tool_call_id": said.get("tool_call_id"),
        "name": said.get("name"),
    }


def flat_messages(found: Json, prefix: str, role: str) -> list[Json]:
    """Read OpenLLMetry's attributes. One reply may take several numbers, as for its thinking or each call."""
    return [
        {"role": role} | said | {"content": _content(said), "tool_calls": _items(said.get("tool_calls"))}
        for said in listed(found, prefix)
        if said.get("role") != "thinking"
    ]


def _content(said: Json) -> Any:
    """Return a message's content, parsed if it holds Anthropic's blocks as JSON."""
    blocks = objects(parsed(said.get("content")))
    return blocks if any(block.get("type") in _BLOCK_TYPES for block in blocks) else said.get("content")


def event_message(event: Json) -> Json:
    """Read an event of the older conventions, such as `gen_ai.user.message` or `gen_ai.choice`."""
    body = event | mapping(event.get("gen_ai.event.content"))
    is_choice = event.get("event.name") == "gen_ai.choice"
    said = body | (mapping(body.get("message")) or ({"content": body.get("message")} if is_choice else {}))
    blocks = objects(parsed(said.get("content")))  # Strands writes Bedrock's blocks.
    is_blocks = blocks and all(block.keys() & {"text", "toolUse", "toolResult"} for block in blocks)
    role = "assistant" if is_choice else str(event.get("event.name")).split(".")[1]
    return {
        "role": "user" if is_blocks and "toolResult" in blocks[0] else role,
        "content": blocks if is_blocks else said.get("content"),
        "tool_calls": parsed(said.get("tool_calls")),
        "tool_call_id": said.get("id"),
        "finish_reason": said.get("finish_reason"),
    }
