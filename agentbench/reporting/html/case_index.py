"""Gathers a stream of results into cases, in the order in which the report lists them."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from agentbench.reporting.html.causes import Cause, Causes
from agentbench.reporting.html.data_blocks import block, encode
from agentbench.reporting.html.headline import against_baseline
from agentbench.reporting.html.spool import Span, Spool, chunked
from agentbench.results import BASE, Result, Run, Verdict, breaks_a_rule, is_failure, side_of, too_many_fail

MOST_CHOICES = 1_000  # A filter's menu has at most this many choices.

_DIGITS = re.compile(r"\d+")
_STANDINGS = ("new", "more_frequent", None, "known")  # Failures are listed in this order.
_UNREAD = ("fingerprints", "tools", "images", "shared")  # The page needs none of these in a trial.


class _Trial(NamedTuple):
    number: int
    verdict: Verdict
    span: Span


@dataclass(slots=True)
class _Case:
    """Holds the trials of one case on one model."""

    suite: str
    name: str
    model: str
    variant: str
    file: str
    line: int
    tags: tuple[str, ...]
    min_pass_rate: float
    trials: list[_Trial] = field(default_factory=list)
    tools: tuple[str, ...] = ()
    rules: tuple[str, ...] = ()  # These are the ids of its failed checks under `always`.
    passed: int = 0
    failed: int = 0  # A check failed in these, or the agent itself did.
    breaks_a_rule: bool = False
    first_wrong: tuple[int, Cause] | None = None  # This is the earliest trial that went wrong.
    verdict: Verdict = "skipped"
    rank: int = 0  # This is its place when cases are sorted by file and line.
    group: int | None = None  # This is the index of its group, if it went wrong.

    @property
    def flaky(self) -> bool:
        return self.passed > 0 and self.failed > 0

    def judge(self) -> Verdict:
        """Judge the case as the exit code does: a trial that was not judged is an error at any pass rate."""
        verdicts = [trial.verdict for trial in self.trials if trial.verdict != "skipped"]
        if not verdicts:
            return "skipped"
        if self.breaks_a_rule or too_many_fail(self.failed, len(verdicts), self.min_pass_rate):
            return "failed" if "failed" in verdicts else "error"
        return "passed" if self.passed + self.failed == len(verdicts) else "error"

    def place(self) -> tuple[object, ...]:
        return self.file, self.line, _DIGITS.sub(_padded, self.name), self.model

    def index(self) -> tuple[object, ...]:
        names = self.suite, self.name, self.model, self.variant
        outcome = self.verdict, self.group, self.passed, self.failed, len(self.trials), self.flaky
        return self.rank, *names, *outcome, self.tags, self.tools, self.rules


def _padded(digits: re.Match[str]) -> str:
    """Pad a number with zeros, so that row 2 of an `each` sorts before row 10."""
    return digits[0].zfill(12)


class CaseIndex:
    """Keeps in memory only what sorting and filtering need. Call `add`, then `sort`, then the rest."""

    def __init__(self, spool: Spool, run: Run) -> None:
        self._spool, self._run, self._causes = spool, run, Causes(run)
        self._cases: dict[tuple[str, str, str], _Case] = {}
        self._trials: Counter[str] = Counter()
        self._sources: Counter[str] = Counter()
        self._unjudged: set[tuple[str, str, str]] = set()
        self._interned: dict[Any, Any] = {}
        self._groups: list[dict[str, Any]] = []
        self._chunks: list[list[_Case]] = []

    def add(self, result: Result) -> None:
        shown: Any = {"file": "", "line": 0, "tags": (), "usage": {}, **result}
        for unread in _UNREAD:
            shown.pop(unread, None)
        share, verdict = self._intern, result["verdict"]
        key = share(result["suite"]), result["case"], share(result.get("label") or side_of(result))
        if (case := self._cases.get(key)) is None:
            about = share(result.get("variant", BASE)), share(shown["file"]), shown["line"]
            case = _Case(*key, *about, share(tuple(shown["tags"])), result.get("min_pass_rate", 1))
            self._cases[key] = case
        called = {call["name"] for turn in result["turns"] for call in turn["calls"]}
        case.tools = share(tuple(sorted(called.union(case.tools))))
        case.passed += verdict == "passed"
        if verdict in ("failed", "error"):
            self._add_wrong(case, shown)
        self._trials[verdict] += 1
        if verdict != "skipped":
            self._sources[result["source"]] += 1
        shown |= self._causes.next_step(shown) | {"own_model": result["model"], "model": case.model}
        case.trials.append(_Trial(result["trial"], share(verdict), self._spool.write(shown)))

    def _add_wrong(self, case: _Case, result: Result) -> None:
        if is_failure(result):
            case.failed += 1
            case.breaks_a_rule |= breaks_a_rule(result)
        else:
            self._unjudged.add((case.suite, case.name, case.model))
        ids = {check.get("id", "") for check in result["checks"] if not check["passed"]}
        case.rules = self._intern(tuple(sorted({*case.rules, *(i for i in ids if i.startswith("always"))})))
        cause = self._causes.of(result)
        if not case.first_wrong or result["trial"] < case.first_wrong[0]:
            case.first_wrong = result["trial"], cause

    def _intern(self, value: Any) -> Any:
        return self._interned.setdefault(value, value)

    def sort(self) -> None:
        """Put the cases that went wrong first, in groups, and the others by file and line."""
        standings = {case: name for name, cases in against_baseline(self._run).items() for case in cases}
        groups: dict[tuple[str | None, Cause], list[_Case]] = {}
        others = []
        for rank, case in enumerate(sorted(self._cases.values(), key=_Case.place)):
            case.rank, case.verdict = rank, case.judge()
            if case.verdict in ("failed", "error") and case.first_wrong:
                standing = standings.get((case.suite, case.name, case.model))
                groups.setdefault((standing, case.first_wrong[1]), []).append(case)
            else:
                others.append(case)
        order = sorted(groups, key=lambda key: (_STANDINGS.index(key[0]), -len(groups[key])))
        for number, (standing, cause) in enumerate(order):
            for case in (cases := groups[standing, cause]):
                case.group = number
            self._groups.append({"standing": standing, "cases": len(cases), **self._causes.describe(cause)})
        listed = [case for key in order for case in groups[key]] + others
        sizes = [sum(trial.span.size for trial in case.trials) for case in listed]
        self._chunks = [listed[part] for part in chunked(sizes)]

    def summary(self) -> dict[str, Any]:
        cases = self._cases.values()
        choices = {
            "suite": Counter(case.suite for case in cases),
            "model": Counter(case.model for case in cases),
            "variant": Counter(case.variant for case in cases),
            "tag": Counter(tag for case in cases for tag in case.tags),
            "tool": Counter(tool for case in cases for tool in case.tools),
        }
        return {
            "cases": Counter(case.verdict for case in cases),
            "trials": self._trials,
            "flaky": sum(case.flaky for case in cases),
            "unjudged": len(self._unjudged),
            "sources": self._sources,
            "choices": {name: sorted(dict(seen.most_common(MOST_CHOICES))) for name, seen in choices.items()},
            "groups": self._groups,
            "chunks": list(map(len, self._chunks)),
        }

    def blocks(self) -> Iterator[bytes]:
        """Yield two elements for each chunk: an index for the filters, and the trials of each case."""
        packed = self._spool.is_large
        for number, cases in enumerate(self._chunks):
            yield block(f"index-{number}", encode([case.index() for case in cases]), packed=packed)
            yield block(f"cases-{number}", b"\n".join(map(self._line, cases)), packed=packed)

    def _line(self, case: _Case) -> bytes:
        return b"[%b]" % b",".join(self._spool.read(trial.span) for trial in sorted(case.trials))
