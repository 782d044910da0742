"""Computes the means of named scores, their paired differences, and the figures of each tag."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import NamedTuple

from agentbench.analysis import stats
from agentbench.analysis.records import Pair, ScoreDetail, ScoreDifference, TagSummary
from agentbench.analysis.stats import OneSidedTest
from agentbench.analysis.tally import CaseKey, Side


class Series(NamedTuple):
    """Holds one score of one side."""

    cases: dict[CaseKey, float]  # Each is the mean of that case's trials.
    low: float
    high: float


def series_of(side: Side) -> dict[str, Series]:
    values: defaultdict[str, dict[CaseKey, list[float]]] = defaultdict(dict)
    scales: defaultdict[str, set[int]] = defaultdict(set)
    for key, case in side.items():
        for trial in case.judged:
            for name, value in trial.scores:
                values[name].setdefault(key, []).append(value)
            for finding in trial.findings:
                if finding.scale:
                    scales[finding.name].add(finding.scale)
    return {name: _series(values[name], scales[name]) for name in sorted(values)}


def _series(cases: Mapping[CaseKey, list[float]], scales: set[int]) -> Series:
    """Average each case. Without a scale, the range is 0 to 1, and as far beyond as a score was seen."""
    ends = [1, *(scales or [0]), *(value for values in cases.values() for value in values)]
    return Series({case: fmean(values) for case, values in cases.items()}, min(ends), max(ends))


def detail_of(series: Series) -> ScoreDetail:
    cases, low, high = series
    shares = Counter((value - low) / (high - low) for value in cases.values())
    interval = [low + end * (high - low) for end in stats.interval(shares, floor=0.0)]
    return {"cases": len(cases), "interval": interval, "range": [low, high]}


def differences(
    a: Mapping[str, Series], b: Mapping[str, Series], cases: Sequence[CaseKey], test: OneSidedTest
) -> list[ScoreDifference]:
    """Compare each score on these cases. `decide` then gives the verdicts."""
    found: list[ScoreDifference] = []
    for name in sorted(a.keys() & b.keys()):
        before, after = a[name], b[name]
        if shared := [case for case in cases if case in before.cases and case in after.cases]:
            width = max(before.high, after.high) - min(before.low, after.low)
            changes = Counter((after.cases[case] - before.cases[case]) / width for case in shared)
            found.append(
                {
                    "name": name,
                    "cases": len(shared),
                    "a": fmean(before.cases[case] for case in shared),
                    "b": fmean(after.cases[case] for case in shared),
                    "difference": stats.mean(changes) * width,
                    "interval": [end * width for end in stats.interval(changes, -1.0, test)],
                    "p_value": stats.p_different(changes, test),
                    "verdict": "inconclusive",
                }
            )
    return found


def decide(pairs: Sequence[Pair]) -> None:
    """Correct the p-values of all scores for their number, and set their verdicts."""
    scores = [score for pair in pairs for score in pair["scores"]]
    for score, p_value in zip(scores, stats.holm([score["p_value"] for score in scores]), strict=True):
        score["p_value"] = p_value
        if p_value <= stats.ALPHA:
            score["verdict"] = "better" if score["difference"] > 0 else "worse"


def by_tag(side: Side, scores: Mapping[str, Series]) -> list[TagSummary]:
    rates: defaultdict[str, dict[CaseKey, float]] = defaultdict(dict)
    for key, case in side.items():
        for tag in case.judged[0].tags if case.judged else ():
            rates[tag][key] = case.score.rate
    return [_tag_summary(tag, rates[tag], scores) for tag in sorted(rates)]


def _tag_summary(tag: str, rates: Mapping[CaseKey, float], scores: Mapping[str, Series]) -> TagSummary:
    values = {name: [own.cases[case] for case in rates if case in own.cases] for name, own in scores.items()}
    return {
        "tag": tag,
        "cases": len(rates),
        "pass_rate": fmean(rates.values()),
        "interval": stats.interval(Counter(rates.values()), floor=0.0),
        "scores": {name: fmean(own) for name, own in values.items() if own},
    }
