"""Writes and reads a request's history as Chat Completions messages, which every format converts to."""

from typing import Any

from agentbench.wire.arguments import compact_text
from agentbench.wire.parts import Json, result_text
from agentbench.wire.records import ToolResult

_STORED_AT = ("previous_response_id", "conversation", "cachedContent", "cached_content")


def tool_message(result: ToolResult, name: Any = None) -> Json:
    """Write a tool's result. With a `name`, `link` can find its call even without an id."""
    said = {"role": "tool", "tool_call_id": result.id, "content": result.content}
    return said | ({"is_error": True} if result.is_error else {}) | ({"name": name} if name else {})


def reply_message(text: str, calls: list[Json]) -> Json:
    if calls:
        return {"role": "assistant", "content": text or None, "tool_calls": calls}
    return {"role": "assistant", "content": text}


def link(messages: list[Json]) -> list[Json]:
    """Fill in the missing ids of Chat Completions messages. A result answers the first call of its name."""
    waiting: list[Json] = []
    for said in messages:
        if calls := said.get("tool_calls"):
            waiting = list(calls)
            for position, call in enumerate(calls):
                call["id"] = str(call["id"] or f"{call['function']['name']}_{position}")
        elif said["role"] == "tool":
            name, call_id = said.pop("name", None), said["tool_call_id"]
            by_id = [call for call in waiting if call["id"] == call_id]
            by_name = [call for call in waiting if not name or call["function"]["name"] == name]
            if found := by_id or by_name:
                waiting.remove(found[0])
                said["tool_call_id"] = found[0]["id"]
    return messages


def results_in(messages: list[Json]) -> list[ToolResult]:
    """Return the tools' results in order, each with its call if the history repeats that."""
    results = []
    waiting: list[Json] = []
    for said in messages:
        if "tool_calls" in said:
            waiting = list(said["tool_calls"])
        elif said["role"] == "tool":
            result = ToolResult(
                compact_text(said["tool_call_id"]), result_text(said["content"]), "is_error" in said
            )
            for position, call in enumerate(waiting):
                if compact_text(call["id"]) == result.id:
                    result.call = waiting.pop(position)["function"]
                    break
            results.append(result)
    return results


def has_stored_history(body: Json) -> bool:
    """Say whether the server holds the earlier turns, so that the request does not repeat them."""
    thread = body.get("thread")  # Anthropic's
    return any(map(body.get, _STORED_AT)) or (
        isinstance(thread, dict) and bool(thread.get("previous_message_id"))
    )
