"""Gathers a stream of results into cases, in the order in which the report lists them."""

import re
from array import array
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from sys import intern
from typing import Any

from agentbench.reporting.headline import against_baseline
from agentbench.reporting.html.causes import Cause, Causes
from agentbench.reporting.html.data_blocks import block, encode
from agentbench.reporting.html.spool import Span, Spool, chunked
from agentbench.results import BASE, Result, Run, Verdict, breaks_a_rule, is_failure, side_of, too_many_fail

MOST_CHOICES = 1_000  # A filter's menu has at most this many choices.

_DIGITS = re.compile(r"\d+")
_STANDINGS = ("new", "more_frequent", None, "known")  # Failures are listed in this order.
_UNREAD = ("fingerprints", "tools", "images", "shared")  # The page needs none of these in a trial.


@dataclass(slots=True, repr=False, eq=False)
class _ListedCase:
    """Holds the trials of one case on one side. It is small, since a run may keep 100,000 of these."""

    key: tuple[str, str, str]  # These are the suite, the name and the side.
    variant: str
    file: str
    line: int
    tags: tuple[str, ...]
    min_pass_rate: float
    trials: "array[int]"  # Each trial has three items: its number, and its span in the spool.
    tools: tuple[str, ...] = ()
    rules: tuple[str, ...] = ()  # These are the ids of its failed checks under `always`.
    passed: int = 0
    failed: int = 0  # A check failed in these, or the agent itself did.
    unjudged: int = 0
    has_failed_check: bool = False
    breaks_a_rule: bool = False
    first_wrong: tuple[int, Cause] | None = None  # This is the earliest trial that went wrong.
    verdict: Verdict = "skipped"
    rank: int = 0  # This is its position when cases are sorted by `place`.
    group: int | None = None  # This is the index of its group, if it went wrong.

    @classmethod
    def of(cls, key: tuple[str, str, str], result: Result) -> "_ListedCase":
        variant, file = intern(result.get("variant", BASE)), intern(result["file"])
        tags = _interned(tuple(result["tags"]))
        return cls(key, variant, file, result["line"], tags, result.get("min_pass_rate", 1), array("q"))

    @property
    def flaky(self) -> bool:
        return self.passed > 0 and self.failed > 0

    def add(self, result: Result, span: Span, causes: Causes) -> None:
        self.trials += array("q", (result["trial"], *span))
        called = {call["name"] for turn in result["turns"] for call in turn["calls"]}
        self.tools = _interned(tuple(sorted(called.union(self.tools))))
        if result["verdict"] == "passed":
            self.passed += 1
        elif result["verdict"] != "skipped":
            self._add_wrong(result, causes.of(result))
        self.verdict = self._judge()

    def _add_wrong(self, result: Result, cause: Cause) -> None:
        if is_failure(result):
            self.failed += 1
            self.has_failed_check |= result["verdict"] == "failed"
            self.breaks_a_rule |= breaks_a_rule(result)
        else:
            self.unjudged += 1
        ids = {check.get("id", "") for check in result["checks"] if not check["passed"]}
        self.rules = _interned(tuple(sorted({*self.rules, *(i for i in ids if i.startswith("always"))})))
        if not self.first_wrong or result["trial"] < self.first_wrong[0]:
            self.first_wrong = result["trial"], cause

    def _judge(self) -> Verdict:
        """Judge the case as the exit code does: a trial that was not judged is an error at any pass rate."""
        if not (ran := self.passed + self.failed + self.unjudged):
            return "skipped"
        if self.breaks_a_rule or too_many_fail(self.failed, ran, self.min_pass_rate):
            return "failed" if self.has_failed_check else "error"
        return "error" if self.unjudged else "passed"

    def place(self) -> tuple[object, ...]:
        _, name, side = self.key
        return self.file, self.line, _DIGITS.sub(_padded, name), side

    def size(self) -> int:
        return sum(self.trials[2::3])

    def spans(self) -> list[Span]:
        """List the spans of its trials, by their numbers."""
        items = iter(self.trials)
        return [(offset, size) for _, offset, size in sorted(zip(items, items, items, strict=True))]

    def row(self) -> tuple[object, ...]:
        """Return its row in the page's index, which `data.js` reads."""
        outcome = self.verdict, self.group, self.passed, self.failed, len(self.trials) // 3, self.flaky
        return self.rank, *self.key, self.variant, *outcome, self.tags, self.tools, self.rules


@lru_cache(maxsize=1_000)
def _interned(names: tuple[str, ...]) -> tuple[str, ...]:
    """Return an equal tuple that is already in memory, since most cases have the same tags and tools."""
    return names


def _padded(digits: re.Match[str]) -> str:
    """Pad a number with zeros, so that row 2 of an `each` sorts before row 10."""
    return digits[0].zfill(12)


class CaseIndex:
    """Keeps in memory only what sorting and filtering need. Call `add`, then `sort`, then the rest."""

    def __init__(self, spool: Spool, flags: Sequence[str]) -> None:
        self._spool, self._causes = spool, Causes(flags)
        self._cases: dict[tuple[str, str, str], _ListedCase] = {}
        self._trials: Counter[str] = Counter()
        self._sources: Counter[str] = Counter()
        self._groups: list[dict[str, Any]] = []
        self._chunks: list[list[_ListedCase]] = []

    def add(self, result: Result) -> None:
        shown: Any = result.copy()
        for unread in _UNREAD:
            shown.pop(unread, None)
        side = intern(result.get("label") or side_of(result))
        key = intern(result["suite"]), result["case"], side
        if key not in self._cases:
            self._cases[key] = _ListedCase.of(key, result)
        more = {"own_model": result["model"], "model": side, **self._causes.next_step(result)}
        self._cases[key].add(result, self._spool.write(shown | more), self._causes)
        self._trials[result["verdict"]] += 1
        if result["verdict"] != "skipped":
            self._sources[result["source"]] += 1

    def sort(self, run: Run) -> None:
        """Put the cases that went wrong first, in groups, and the others by file and line."""
        standings = {case: name for name, cases in against_baseline(run).items() for case in cases}
        groups: dict[tuple[str | None, Cause], list[_ListedCase]] = {}
        others = []
        for rank, case in enumerate(sorted(self._cases.values(), key=_ListedCase.place)):
            case.rank = rank
            if case.verdict in ("failed", "error") and case.first_wrong:
                groups.setdefault((standings.get(case.key), case.first_wrong[1]), []).append(case)
            else:
                others.append(case)
        order = sorted(groups, key=lambda key: (_STANDINGS.index(key[0]), -len(groups[key])))
        for number, (standing, cause) in enumerate(order):
            for case in (cases := groups[standing, cause]):
                case.group = number
            self._groups.append({"standing": standing, "cases": len(cases), **self._causes.describe(cause)})
        listed = [case for key in order for case in groups[key]] + others
        self._chunks = [listed[part] for part in chunked([case.size() for case in listed])]

    def summary(self) -> dict[str, Any]:
        cases = self._cases.values()
        choices = {
            "suite": Counter(case.key[0] for case in cases),
            "model": Counter(case.key[2] for case in cases),
            "variant": Counter(case.variant for case in cases),
            "tag": Counter(tag for case in cases for tag in case.tags),
            "tool": Counter(tool for case in cases for tool in case.tools),
        }
        return {
            "cases": Counter(case.verdict for case in cases),
            "trials": self._trials,
            "flaky": sum(case.flaky for case in cases),
            "unjudged": sum(case.unjudged > 0 for case in cases),
            "sources": self._sources,
            "choices": {name: sorted(dict(seen.most_common(MOST_CHOICES))) for name, seen in choices.items()},
            "groups": self._groups,
            "chunks": list(map(len, self._chunks)),
        }

    def blocks(self) -> Iterator[bytes]:
        """Yield two elements for each chunk: an index for the filters, and the trials of each case."""
        packed = self._spool.is_large
        for number, cases in enumerate(self._chunks):
            yield block(f"index-{number}", encode([case.row() for case in cases]), packed=packed)
            yield block(f"cases-{number}", b"\n".join(map(self._line, cases)), packed=packed)

    def _line(self, case: _ListedCase) -> bytes:
        return b"[%b]" % b",".join(map(self._spool.read, case.spans()))
