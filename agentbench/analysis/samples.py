"""Counts the cases of two sides by their difference in pass rate, and turns the counts into a verdict."""

from collections import Counter
from collections.abc import Callable

from agentbench.analysis import stats
from agentbench.analysis.records import PairVerdict
from agentbench.analysis.stats import ALPHA, Sample
from agentbench.analysis.tally import Score

Test = Callable[[Sample], float]


class Samples:
    def __init__(self) -> None:
        self.differences: Counter[float] = Counter()
        self.at_worst: Counter[float] = Counter()  # This assumes that every unjudged trial went against b.
        self.at_best: Counter[float] = Counter()
        self.unjudged = 0  # This counts trials, not cases.

    def add(self, a: Score, b: Score, cases: int = 1) -> None:
        self.at_worst[change(_with_unjudged_as(a, passing=True), _with_unjudged_as(b, passing=False))] += (
            cases
        )
        self.at_best[change(_with_unjudged_as(a, passing=False), _with_unjudged_as(b, passing=True))] += cases
        self.unjudged += (a[2] + b[2]) * cases
        if a[1] and b[1]:
            self.differences[change(a, b)] += cases

    def verdicts(self, p_different: Test, p_within: Test) -> tuple[PairVerdict, PairVerdict]:
        """Return the verdict on the judged trials, and the one that holds however the others had gone."""

        def verdict_on(sample: Sample) -> PairVerdict:
            differs = p_different(sample) <= ALPHA
            if differs and stats.mean(sample) > 0:
                return "better"
            if p_within(sample) <= ALPHA:
                return "no_worse"
            return "worse" if differs else "inconclusive"

        seen = verdict_on(self.differences) if self.differences else "inconclusive"
        if seen == "inconclusive":
            return seen, seen
        turned = verdict_on(self.at_best if seen == "worse" else self.at_worst)
        return seen, turned if turned == seen or (seen, turned) == ("better", "no_worse") else "inconclusive"


def change(a: Score, b: Score) -> float:
    # One division, so that equal changes are equal floats.
    return (b[0] * a[1] - a[0] * b[1]) / (a[1] * b[1] or 1)


def _with_unjudged_as(score: Score, *, passing: bool) -> Score:
    passed, judged, unjudged = score
    return passed + unjudged * passing, judged + unjudged, 0
