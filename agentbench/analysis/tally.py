"""Reads a run's results once, and keeps only what the statistics need."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple

from agentbench.errors import AGENTS_OWN, UsageError
from agentbench.results import FindingResult, Fingerprints, Result, side_of

# These are plain tuples, since there is one for each result and the garbage collector soon ignores them.
Score = tuple[int, int, int]  # It counts a case's trials that passed, were judged, and were not judged.
# It holds the tokens in, the tokens out, the cost and the seconds.
Spent = tuple[int | None, int | None, float | None, float | None]


class Vote(NamedTuple):
    """Sums up a finding of the judge, without its texts."""

    name: str
    evidence: str
    met: bool
    votes_met: int
    votes: int
    scale: int | None


class Grades(NamedTuple):
    """Holds what the judge and the `python` checks gave one trial."""

    scores: dict[str, float]
    findings: list[Vote]
    failures: tuple[str, ...]


# It holds the outcome, the kinds of failure, the fingerprints, whether it was a replay, the usage, the tags
# and the grades.
_TrialFacts = tuple[str, tuple[str, ...], Fingerprints | None, bool, Spent, tuple[str, ...], Grades | None]

_NOTHING: Any = {}


class Tally:
    """Counts one model's trials in one suite."""

    def __init__(self, trials: dict[tuple[str, int], _TrialFacts]) -> None:
        self.scores: dict[str, Score] = {}
        self.fingerprints: dict[str, Fingerprints | None] = {}
        self.spent: list[Spent] = []
        self.failures: list[str] = []
        self.apart: Counter[str] = Counter()
        self.replayed = False
        self.tags: dict[str, tuple[str, ...]] = {}
        self.grades: dict[str, list[Grades]] = {}  # A case has one for each judged trial that has any.
        for (case, _), (outcome, failures, fingerprint, replayed, spent, tags, grades) in trials.items():
            passed, judged, unjudged = self.scores.get(case, (0, 0, 0))
            if outcome == "judged":
                self.scores[case] = (passed + (not failures), judged + 1, unjudged)
                self.spent.append(spent)
                self.failures += failures
                self.replayed |= replayed
                if tags:
                    self.tags[case] = tags
                if grades:
                    self.grades.setdefault(case, []).append(grades)
            else:
                self.apart[outcome] += 1
                if outcome == "skipped":
                    continue
                self.scores[case] = (passed, judged, unjudged + 1)
            self.fingerprints[case] = fingerprint


Suites = dict[str, Tally]


def tally(run: str, results: Iterable[Result]) -> dict[str, Suites]:
    """Count the results by model, in order of appearance. If a trial is there twice, the later one counts."""
    trials: defaultdict[tuple[str, str], dict[tuple[str, int], _TrialFacts]] = defaultdict(dict)
    for number, result in enumerate(results, 1):
        try:
            trials[side_of(result), result["suite"]][result["case"], result["trial"]] = _trial(result)
        except (KeyError, TypeError, AttributeError) as error:
            fault = f"lacks {error}" if isinstance(error, KeyError) else "has a value of the wrong type"
            raise UsageError(f"result {number} of {run} {fault}") from None
    models: dict[str, Suites] = {}
    for model, suite in list(trials):
        models.setdefault(model, {})[suite] = Tally(trials.pop((model, suite)))
    return models


def score_of(result: Result) -> Score:
    outcome, failures, *_ = _trial(result)
    return (int(not failures), 1, 0) if outcome == "judged" else (0, 0, 1)


def _trial(result: Result) -> _TrialFacts:
    verdict, source = result["verdict"], result["source"]
    outcome = "judged"
    failures: tuple[str, ...] = ()
    if verdict == "skipped":
        outcome = "skipped"
    elif source == "fake":
        outcome = "fake"
    elif verdict == "failed":
        kinds = {check.get("kind", "other") for check in result.get("checks", ()) if not check["passed"]}
        failures = tuple(kinds) or ("other",)
    elif verdict != "passed":
        kind = (result.get("error_info") or _NOTHING).get("kind")
        outcome, failures = ("judged", (kind,)) if kind in AGENTS_OWN else ("errors", ())
    used: Any = (result.get("usage") or _NOTHING).get
    spent = (used("input_tokens"), used("output_tokens"), used("cost"), used("seconds"))
    found: Any = (result.get("fingerprints") or _NOTHING).get
    marks: Any = {"case": found("case"), "graders": found("graders")}
    grades = _grades(result, failures) if "scores" in result or "findings" in result else None
    return outcome, failures, marks, source == "replay", spent, tuple(result.get("tags") or ()), grades


def _grades(result: Result, failures: tuple[str, ...]) -> Grades:
    scores = {name: value + 0.0 for name, value in result.get("scores", {}).items()}
    return Grades(scores, [_vote(finding) for finding in result.get("findings", ())], failures)


def _vote(finding: FindingResult) -> Vote:
    votes = finding["votes"]
    met = sum(vote >= finding.get("at_least", 1) for vote in votes)
    return Vote(finding["name"], finding["evidence"], finding["met"], met, len(votes), finding.get("scale"))
