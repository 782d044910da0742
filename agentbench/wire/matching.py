"""Leaves call ids and the order of parallel results out of a request, but not which result is whose."""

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
