"""Averages the scores of a run by name, side and tag."""

from collections import defaultdict
from typing import Any

from agentbench.results import Result, side_of

_Cases = dict[tuple[str, str], list[float]]


class ScoreTable:
    def __init__(self) -> None:
        self._scores: dict[tuple[str, str | None, str], _Cases] = defaultdict(dict)

    def add(self, result: Result) -> None:
        for name, score in result.get("scores", {}).items():
            case, side = (result["suite"], result["case"]), result.get("label") or side_of(result)
            for tag in (None, *result.get("tags", ())):
                self._scores[name, tag, side].setdefault(case, []).append(score)

    def rows(self) -> list[dict[str, Any]]:
        """List the means over cases, in which a case counts once however many trials it has."""
        rows = []
        for (name, tag, side), cases in self._scores.items():
            means = list(map(_mean, cases.values()))
            figures = {"cases": len(means), "mean": _mean(means), "least": min(means), "most": max(means)}
            rows.append({"name": name, "tag": tag, "model": side, **figures})
        return rows


def _mean(values: list[float]) -> float:
    return sum(values) / len(values)
