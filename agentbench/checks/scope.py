"""Defines what a check is given, and what it returns."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from operator import attrgetter
from typing import Any, NamedTuple

from agentbench.checks.coverage import gap_error, gap_in
from agentbench.errors import CaseError, KeyPath
from agentbench.results import FindingResult, Result
from agentbench.transcript import Call, Gap, Transcript, TranscriptPart, Turn

Functions = Mapping[str, Callable[..., Any]]  # These are the `python` checks, by their reference.

_ROUND, _RESUMED_IN = attrgetter("round"), attrgetter("resumed_in")


@dataclass(slots=True)
class GradeSheet:
    """Collects the scores and the judge's findings that the checks of one transcript come to."""

    scores: dict[str, float] = field(default_factory=dict)
    findings: list[FindingResult] = field(default_factory=list)

    def add_score(self, name: str, value: float) -> None:
        """Keep the lowest value of a name, since that one decides the verdict."""
        self.scores[name] = min(value, self.scores.get(name, value))

    def add_to(self, result: Result) -> None:
        if self.scores:
            result["scores"] = self.scores
        if self.findings:
            result["findings"] = self.findings


class Scope:
    """Holds what a check looks at: one turn, or the whole conversation."""

    __slots__ = ("calls", "expects_no_request", "functions", "grades", "index", "transcript", "turns")

    def __init__(
        self,
        transcript: Transcript,
        index: int | None,
        functions: Functions | None = None,
        expects_no_request: bool = False,
        grades: GradeSheet | None = None,
    ) -> None:
        self.grades = grades or GradeSheet()
        self.functions, self.expects_no_request = functions or {}, expects_no_request
        self.transcript = transcript
        self.index = index
        self.turns = transcript.turns if index is None else [turn_as_of(transcript.turns[index], index)]
        calls = transcript.calls if index is None else self.turns[0].calls
        # A nested call may be listed between two calls of one reply.
        self.calls: list[Call] = sorted(calls, key=_ROUND) if len(calls) > 1 else calls

    @property
    def resumed(self) -> list[Call]:
        """The calls of earlier turns that were approved, declined or answered in this turn."""
        return self.transcript.resumed_in(self.index) if self.index else []

    def gap(self, part: TranscriptPart) -> Gap | None:
        return gap_in(self.transcript, part, expects_no_request=self.expects_no_request)

    def require_seen(self, part: TranscriptPart) -> None:
        """Raise unless all of this part of the conversation was seen."""
        if gap := self.gap(part):
            raise gap_error(part, gap)


def turn_as_of(turn: Turn, index: int) -> Turn:
    """Return a turn as it was when the turn at `index` ended, without what later approvals led to."""
    if not any(map(_RESUMED_IN, turn.calls)):
        return turn
    return replace(turn, calls=[call.as_of(index) for call in turn.calls])


class Failure(NamedTuple):
    kind: str
    message: str
    at: KeyPath = ()  # This path continues the check's own.


# A check returns None if it holds. A failure's message is written only if someone will read it.
LazyFailure = Callable[[], Failure] | None


def unobserved(what: str, hint: str = "") -> CaseError:
    return CaseError("unobserved", f"{what} was not observed, so the check cannot be judged", hint=hint)
