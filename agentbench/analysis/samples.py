"""Counts the cases of two sides by their difference in pass rate, and turns the counts into a verdict."""

from collections import Counter
from collections.abc import Callable

from agentbench.analysis import stats
from agentbench.analysis.records import PairVerdict
from agentbench.analysis.stats import ALPHA, Sample
from agentbench.analysis.tally import Score

Test = Callable[[Sample], float]


class Samples:
    """Counts cases by b's pass rate minus a's: as judged, and as the unjudged trials might have gone."""

    def __init__(self) -> None:
        self.differences: Counter[float] = Counter()
        self.at_worst: Counter[float] = Counter()  # This assumes that every unjudged trial went against b.
        self.at_best: Counter[float] = Counter()
        self.unjudged = 0  # This counts trials, not cases.

    def add(self, a: Score, b: Score, cases: int = 1) -> None:
        self.at_worst[change(_with_unjudged_passing(a), _with_unjudged_failing(b))] += cases
        self.at_best[change(_with_unjudged_failing(a), _with_unjudged_passing(b))] += cases
        self.unjudged += (a.unjudged + b.unjudged) * cases
        if a.judged and b.judged:
            self.differences[change(a, b)] += cases

    def verdicts(self, p_different: Test, p_within: Test) -> tuple[PairVerdict, PairVerdict]:
        """Return the verdict on the judged trials, and the one that holds however the others had gone."""
        seen = verdict_on(self.differences, p_different, p_within) if self.differences else "inconclusive"
        if seen == "inconclusive":
            return seen, seen
        turned = verdict_on(self.at_best if seen == "worse" else self.at_worst, p_different, p_within)
        return seen, turned if turned == seen or (seen, turned) == ("better", "no_worse") else "inconclusive"


def verdict_on(sample: Sample, p_different: Test, p_within: Test) -> PairVerdict:
    differs = p_different(sample) <= ALPHA
    if differs and stats.mean(sample) > 0:
        return "better"
    if p_within(sample) <= ALPHA:
        return "no_worse"
    return "worse" if differs else "inconclusive"


def change(a: Score, b: Score) -> float:
    """Subtract a's pass rate from b's. It takes one division, so that equal changes are equal floats."""
    return (b.passed * a.judged - a.passed * b.judged) / (a.judged * b.judged or 1)


def _with_unjudged_passing(score: Score) -> Score:
    return Score(score.passed + score.unjudged, score.judged + score.unjudged, 0) if score.unjudged else score


def _with_unjudged_failing(score: Score) -> Score:
    return Score(score.passed, score.judged + score.unjudged, 0) if score.unjudged else score
