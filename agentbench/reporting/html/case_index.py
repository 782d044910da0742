"""Gathers a stream of results into cases, in the order in which the report lists them."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache
from operator import attrgetter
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


class _ListedCase:
    """Holds the trials of one case on one side."""

    def __init__(self, key: tuple[str, str, str], first: Result) -> None:
        self.suite, self.name, self.side = self.key = key
        self.variant = intern(first.get("variant", BASE))
        self.tags = _interned(tuple(first["tags"]))
        self.min_pass_rate = first.get("min_pass_rate", 1)
        self.place = intern(first["file"]), first["line"], _DIGITS.sub(_padded, self.name), self.side
        self.trials: list[tuple[int, int, int]] = []  # Each is a number, and then a span in the spool.
        self.size = 0  # The trials take so many bytes.
        self.tools: tuple[str, ...] = ()
        self.rules: tuple[str, ...] = ()  # These are the ids of its failed checks under `always`.
        self.passed = 0
        self.failed = 0  # A check failed in these, or the agent itself did.
        self.unjudged = 0
        self.has_failed_check = self.breaks_a_rule = False
        self.first_wrong: tuple[int, Cause] | None = None  # This is the earliest trial that went wrong.
        self.verdict: Verdict = "skipped"
        self.rank = 0  # This is its position when cases are sorted by `place`.
        self.group: int | None = None  # This is the index of its group, if it went wrong.

    @property
    def flaky(self) -> bool:
        return self.passed > 0 and self.failed > 0

    def add(self, result: Result, span: Span, causes: Causes) -> None:
        self.trials.append((result["trial"], *span))
        self.size += span[1]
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

    def row(self) -> tuple[object, ...]:
        """Return its row in the page's index, which `data.js` reads."""
        outcome = self.verdict, self.group, self.passed, self.failed, len(self.trials), self.flaky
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
            self._cases[key] = _ListedCase(key, result)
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
        for rank, case in enumerate(sorted(self._cases.values(), key=attrgetter("place"))):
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
        self._chunks = [listed[part] for part in chunked([case.size for case in listed])]

    def summary(self) -> dict[str, Any]:
        cases = self._cases.values()
        choices = {
            "suite": Counter(case.suite for case in cases),
            "model": Counter(case.side for case in cases),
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
        return b"[%b]" % b",".join([self._spool.read(trial[1:]) for trial in sorted(case.trials)])
