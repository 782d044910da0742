"""Gathers a stream of results into cases, in the order in which the report lists them."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO, Any, NamedTuple

from agentbench.reporting.html.data_blocks import block, encode
from agentbench.results import Result, Verdict, breaks_a_rule, is_failure, side_of, too_many_fail

CHUNK_BYTES = 400_000  # The browser decodes about this much to show one case.
PLAIN_BYTES = 8_000_000  # A report with more data than this is compressed.
MOST_CHOICES = 1_000  # A filter's menu has at most this many choices.

_DIGITS = re.compile(r"\d+")


class _Trial(NamedTuple):
    number: int
    verdict: Verdict
    offset: int
    size: int


@dataclass(slots=True)
class _Case:
    """Holds the trials of one case on one model."""

    suite: str
    name: str
    model: str
    file: str
    line: int
    tags: tuple[str, ...]
    min_pass_rate: float
    tools: tuple[str, ...]
    trials: list[_Trial]
    passed: int = 0
    failed: int = 0  # A check failed in these, or the agent itself did.
    breaks_a_rule: bool = False
    rank: int = 0  # This is its place when cases are sorted by file and line.

    @property
    def flaky(self) -> bool:
        return self.passed > 0 and self.failed > 0

    @property
    def verdict(self) -> Verdict:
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
        outcome = self.verdict, self.passed, self.failed, len(self.trials), self.flaky
        return self.rank, self.suite, self.name, self.model, *outcome, self.tags, self.tools


def _padded(digits: re.Match[str]) -> str:
    """Pad a number with zeros, so that row 2 of an `each` sorts before row 10."""
    return digits[0].zfill(12)


class CaseIndex:
    """Keeps in memory only what sorting and filtering need. Transcripts wait in the spool file."""

    def __init__(self, spool: IO[bytes]) -> None:
        self._spool = spool
        self._size = 0
        self._cases: dict[tuple[str, str, str], _Case] = {}
        self._trials: Counter[str] = Counter()
        self._sources: Counter[str] = Counter()
        self._shared: dict[Any, Any] = {}
        self._images: dict[str, str] = {}

    @property
    def large(self) -> bool:
        return self._size > PLAIN_BYTES

    def add(self, result: Result) -> None:
        shown: dict[str, Any] = {"file": "", "line": 0, "tags": (), "usage": {}, **result}
        for unread in ("fingerprints", "tools"):  # The page does not use these, and they compress badly.
            shown.pop(unread, None)
        self._images |= shown.pop("images", {})
        shown["own_model"], shown["model"] = result["model"], result.get("label") or side_of(result)
        share = self._intern
        key = share(result["suite"]), result["case"], share(shown["model"])
        if (case := self._cases.get(key)) is None:
            place = share(shown["file"]), shown["line"]
            case = _Case(*key, *place, share(tuple(shown["tags"])), result.get("min_pass_rate", 1), (), [])
            self._cases[key] = case
        called = {call["name"] for turn in result["turns"] for call in turn["calls"]}
        case.tools = share(tuple(sorted(called.union(case.tools))))
        case.passed += result["verdict"] == "passed"
        case.failed += is_failure(result)
        case.breaks_a_rule |= is_failure(result) and breaks_a_rule(result)
        self._trials[result["verdict"]] += 1
        if result["verdict"] != "skipped":
            self._sources[result["source"]] += 1

        size = self._spool.write(encode(shown))
        case.trials.append(_Trial(result["trial"], share(result["verdict"]), self._size, size))
        self._size += size

    def _intern(self, value: Any) -> Any:
        return self._shared.setdefault(value, value)

    def summary(self) -> dict[str, Any]:
        cases = self._cases.values()
        choices = {
            "suite": Counter(case.suite for case in cases),
            "model": Counter(case.model for case in cases),
            "tag": Counter(tag for case in cases for tag in case.tags),
            "tool": Counter(tool for case in cases for tool in case.tools),
        }
        return {
            "cases": Counter(case.verdict for case in cases),
            "trials": self._trials,
            "flaky": sum(case.flaky for case in cases),
            "sources": self._sources,
            "choices": {name: sorted(dict(seen.most_common(MOST_CHOICES))) for name, seen in choices.items()},
        }

    def chunks(self) -> list[list[_Case]]:
        """Split the cases into chunks, sorted by file and line, with those that went wrong first."""
        cases = sorted(self._cases.values(), key=_Case.place)
        for rank, case in enumerate(cases):
            case.rank = rank
        chunks: list[list[_Case]] = []
        size = CHUNK_BYTES
        for case in sorted(cases, key=lambda case: case.verdict in ("passed", "skipped")):
            if size >= CHUNK_BYTES:
                chunks.append([])
                size = 0
            chunks[-1].append(case)
            size += sum(trial.size for trial in case.trials)
        return chunks

    def blocks(self, chunks: list[list[_Case]]) -> Iterator[bytes]:
        """Yield two elements for each chunk: an index for the filters, and the trials of each case."""
        for number, cases in enumerate(chunks):
            yield block(f"index-{number}", encode([case.index() for case in cases]), packed=self.large)
            yield block(f"cases-{number}", b"\n".join(map(self._line, cases)), packed=self.large)
        if self._images:
            yield block("images", encode(self._images), packed=False)

    def _line(self, case: _Case) -> bytes:
        return b"[%b]" % b",".join(map(self._read, sorted(case.trials)))

    def _read(self, trial: _Trial) -> bytes:
        self._spool.seek(trial.offset)
        return self._spool.read(trial.size)
