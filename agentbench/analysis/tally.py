"""Reads a run's results once, and keeps for each case only what the statistics need."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from typing import Any, Literal, NamedTuple

from agentbench.errors import UsageError
from agentbench.results import FindingResult, Fingerprints, Result, is_failure, side_of

CaseKey = tuple[str, str]  # This is a suite and the name of a case.
# Only a judged trial says anything of the model.
TrialKind = Literal["judged", "errors", "fake", "retried", "skipped"]


class Score(NamedTuple):
    """Counts the trials of a case. A skipped one is not counted."""

    passed: int
    judged: int
    unjudged: int

    @property
    def rate(self) -> float:
        return self.passed / self.judged


_score = cache(Score)  # Most cases have one of a few scores.


class FindingFacts(NamedTuple):
    """Sums up a finding of the judge, without its texts."""

    name: str
    evidence: str
    met: bool
    votes_met: int
    votes: int
    scale: int | None


class TrialFacts(NamedTuple):
    """Sums up a result, without its conversation."""

    kind: TrialKind
    failures: tuple[str, ...]  # These are the kinds of failure. A judged trial without any has passed.
    fingerprints: Fingerprints | None
    is_replay: bool
    tags: tuple[str, ...]
    scores: tuple[tuple[str, float], ...]
    findings: tuple[FindingFacts, ...]
    input_tokens: int | None
    output_tokens: int | None
    cost: float | None
    seconds: float | None


class CaseTally:
    """Holds the trials of one case on one side."""

    __slots__ = ("fingerprints", "judged", "left_out", "score")

    def __init__(self, trials: Iterable[TrialFacts]) -> None:
        self.judged: list[TrialFacts] = []
        self.left_out: tuple[TrialKind, ...] = ()
        passed = unjudged = 0
        for trial in trials:
            self.fingerprints = trial.fingerprints
            if trial.kind == "judged":
                self.judged.append(trial)
                passed += not trial.failures
            else:
                self.left_out += (trial.kind,)
                unjudged += trial.kind != "skipped"
        self.score = _score(passed, len(self.judged), unjudged)


Side = dict[CaseKey, CaseTally]  # The cases are sorted.


def tally(run: str, results: Iterable[Result]) -> dict[str, Side]:
    """Gather the results by side, in order of appearance. If a trial is there twice, the later one counts."""
    sides: defaultdict[str, dict[CaseKey, dict[int, TrialFacts]]] = defaultdict(dict)
    for number, result in enumerate(results, 1):
        try:
            trials = sides[side_of(result)].setdefault((result["suite"], result["case"]), {})
            trials[result["trial"]] = facts_of(result)
        except (KeyError, TypeError, AttributeError) as error:
            fault = f"lacks {error}" if isinstance(error, KeyError) else "has a value of the wrong type"
            raise UsageError(f"result {number} of {run} {fault}") from None
    return {
        side: {case: CaseTally(cases.pop(case).values()) for case in sorted(cases)}
        for side, cases in sides.items()
    }


def facts_of(result: Result) -> TrialFacts:
    usage: Any = result.get("usage") or {}
    kind, failures = _kind_and_failures(result)
    return TrialFacts(
        kind,
        failures,
        result.get("fingerprints"),
        result["source"] == "replay",
        tuple(result.get("tags") or ()),
        tuple((name, value + 0.0) for name, value in result["scores"].items()) if "scores" in result else (),
        tuple(map(_finding_facts, result["findings"])) if "findings" in result else (),
        usage.get("input_tokens"),
        usage.get("output_tokens"),
        usage.get("cost"),
        usage.get("seconds"),
    )


def _kind_and_failures(result: Result) -> tuple[TrialKind, tuple[str, ...]]:
    if result["verdict"] == "skipped":
        return "skipped", ()
    if result["source"] == "fake":
        return "fake", ()
    if result.get("retried"):
        return "retried", ()
    if result["verdict"] == "passed":
        return "judged", ()
    if result["verdict"] == "failed":
        kinds = {check.get("kind", "other") for check in result.get("checks", ()) if not check["passed"]}
        return "judged", tuple(kinds) or ("other",)
    return ("judged", (result["error_info"]["kind"],)) if is_failure(result) else ("errors", ())


def _finding_facts(finding: FindingResult) -> FindingFacts:
    name, votes = finding["name"], finding["votes"]
    met = sum(vote >= finding.get("at_least", 1) for vote in votes)
    return FindingFacts(name, finding["evidence"], finding["met"], met, len(votes), finding.get("scale"))
