"""Leaves call ids and the order of parallel results out of a request, but not which result is whose."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any

from agentbench.wire.parts import Json


class CallNumbers:
    """Numbers the calls of a conversation. Calls that share an id take its results in turn."""

    __slots__ = ("_count", "_key", "_last", "_shuffled", "_waiting")

    def __init__(self, key: str) -> None:
        self._key = key  # under which a result names its call
        self._waiting: dict[str, list[int]] = {}
        self._count = self._last = 0
        self._shuffled = False

    def call(self, call_id: Any) -> int:
        self._count += 1
        self._waiting.setdefault(str(call_id), []).append(self._count)
        return self._count

    def result(self, result: Json) -> Json:
        """Return a copy that names its call by number. The id stays if only the server holds the call."""
        call_id = str(result.get(self._key))
        if waiting := self._waiting.get(call_id):
            number = waiting.pop(0)
            self._shuffled |= number < self._last
            self._last = number
            return {**result, self._key: number}
        self._shuffled = True
        return {**result, self._key: call_id}

    def ordered(self, items: list[Any]) -> list[Any]:
        """Return the items, with each run of results in the order of their calls."""
        if not self._shuffled:
            return items
        ordered: list[Any] = []
        for are_results, run in groupby(items, self._is_result):
            ordered += sorted(run, key=self._rank if are_results else lambda _: 0)
        return ordered

    def _is_result(self, item: Any) -> bool:
        return (
            isinstance(item, dict)
            and self._key in item
            and (item.get("role") == "tool" or str(item.get("type")).endswith(("tool_result", "_output")))
        )

    def _rank(self, result: Json) -> tuple[int, str]:
        call = result[self._key]
        return (call, "") if isinstance(call, int) else (0, str(call))


def without_cache_key(body: Json) -> Json:
    """Drop `prompt_cache_key`, which only routes a request, and which OpenAI Agents changes each run."""
    copy = body.copy()
    copy.pop("prompt_cache_key", None)
    return copy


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
