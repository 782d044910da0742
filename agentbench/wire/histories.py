"""Pairs calls and results in the formats that may leave out their ids: Gemini, Bedrock and Ollama."""

from collections.abc import Sequence
from typing import Any

from agentbench.wire.matching import CallNumbers
from agentbench.wire.parts import Json
from agentbench.wire.records import ToolResult


def tool_message(call_id: Any, name: Any, content: str, is_error: bool = False) -> Json:
    failed = {"is_error": True} if is_error else {}
    return {"role": "tool", "tool_call_id": call_id, "name": name, "content": content, **failed}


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
    answers = (said for said in messages if said["role"] == "tool")
    return [ToolResult(str(a["tool_call_id"] or ""), a["content"], "is_error" in a) for a in answers]


def numbered(history: Any, blocks: str, calls: Sequence[str], results: Sequence[str], id_key: str) -> Any:
    """Replace calls' ids by numbers, and put each message's results in the order of their calls.

    A message has a list under `blocks`. A block holds a call or a result under one of the given keys.
    """
    numbers = CallNumbers(id_key)

    def renumber(block: Any) -> tuple[int, Any]:
        for key, inner in block.items() if isinstance(block, dict) else ():
            if key in calls and isinstance(inner, dict):
                return 0, block | {key: inner | {id_key: numbers.call(inner.get(id_key))}}
            if key in results and isinstance(inner, dict):
                result = numbers.result(inner)
                return (result[id_key] if isinstance(result[id_key], int) else 0), block | {key: result}
        return 0, block

    def message(said: Any) -> Any:
        if not isinstance(said, dict) or not isinstance(said.get(blocks), list):
            return said
        ranked = [renumber(block) for block in said[blocks]]
        in_order = iter(sorted(pair for pair in ranked if pair[0]))
        return said | {blocks: [next(in_order)[1] if rank else block for rank, block in ranked]}

    return [message(said) for said in history] if isinstance(history, list) else history
