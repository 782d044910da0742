"""Gives each pair of models a verdict, corrected for the number of pairs."""

from collections.abc import Callable, Mapping, Sequence
from itertools import combinations
from math import ceil, exp, log
from statistics import NormalDist

from agentbench.analysis import stats, wording
from agentbench.analysis.pairing import Pairing
from agentbench.analysis.records import Pair, PairVerdict
from agentbench.analysis.stats import ALPHA, Sample
from agentbench.analysis.tally import Suites

POWER = 0.8  # This is the chance that "about N more cases" are enough.
MOST_CASES = 10**7

Test = Callable[[Sample], float]


def judge_pairs(sides: Mapping[str, Suites], margin: float | None) -> list[Pair]:
    pairings = {(a, b): Pairing(sides[a], sides[b]) for a, b in combinations(sides, 2)}
    # A pair without a case in common is no test, and costs the others nothing.
    family = [pairing for pairing in pairings.values() if pairing.cases]
    different = _HolmTest(stats.p_different, family)
    within = None if margin is None else _HolmTest(lambda sample: stats.p_above(sample, -margin), family)
    return [_pair(a, b, pairing, different, within, margin) for (a, b), pairing in pairings.items()]


class _HolmTest:
    """Applies one test to every pair, with Holm's correction."""

    def __init__(self, test: Test, family: Sequence[Pairing]) -> None:
        self._test = test
        self._raw = {pairing: test(pairing.differences) for pairing in family}
        self.size = len(family)

    def p_value(self, pairing: Pairing, sample: Sample) -> float:
        """Return the corrected p-value that the pair would have with this sample."""
        others = [p for other, p in self._raw.items() if other is not pairing]
        return stats.holm([self._test(sample), *others])[0]


def _pair(
    a: str, b: str, pairing: Pairing, different: _HolmTest, within: _HolmTest | None, margin: float | None
) -> Pair:
    def verdict_on(sample: Sample) -> PairVerdict:
        differs = different.p_value(pairing, sample) <= ALPHA
        if differs and stats.mean(sample) > 0:
            return "better"
        if within and within.p_value(pairing, sample) <= ALPHA:
            return "no_worse"
        return "worse" if differs else "inconclusive"

    sample = pairing.differences
    seen = verdict_on(sample) if sample else "inconclusive"
    adverse = pairing.at_best if seen == "worse" else pairing.at_worst
    verdict = seen
    if seen != "inconclusive" and (turned := verdict_on(adverse)) != seen:
        verdict = "no_worse" if (seen, turned) == ("better", "no_worse") else "inconclusive"
    pair: Pair = {
        "a": a,
        "b": b,
        "cases": pairing.cases,
        "difference": stats.mean(sample) if sample else None,
        "interval": stats.interval(sample, floor=-1.0),
        "p_value": different.p_value(pairing, sample),
        "p_unadjusted": stats.p_different(sample),
        "verdict": verdict,
        "statement": "",
        "more_cases": more_cases(sample, margin, different.size)
        if sample and seen == "inconclusive"
        else None,
        "improved": pairing.improved,
        "regressed": pairing.regressed,
        "left_out": pairing.left_out,
        "could_turn": verdict == "inconclusive" != seen,
        "edited": pairing.edited,
        "only_a": pairing.only_a,
        "only_b": pairing.only_b,
    }
    tied = sample and verdict == "inconclusive" == seen and not pair["more_cases"]
    with_margin = more_cases(sample, wording.USUAL_MARGIN, different.size) if tied else None
    pair["statement"] = wording.statement(pair, margin, pairing.unjudged, with_margin)
    return pair


def more_cases(sample: Sample, margin: float | None, pairs: int) -> int | None:
    """Estimate, to two digits, how many more cases like these would give a verdict."""
    needs = [
        _cases_needed(sample, 0.0, ALPHA / 2 / pairs),
        _cases_needed(stats.mirrored(sample), 0.0, ALPHA / 2 / pairs),
        None if margin is None else _cases_needed(sample, -margin, ALPHA / pairs),
    ]
    if not any(needs):
        return None
    more = ceil(min(filter(None, needs)) - sum(sample.values()))
    step: int = 10 ** max(len(str(more)) - 2, 0)
    return ceil(more / step) * step


def _cases_needed(sample: Sample, null: float, alpha: float) -> float | None:
    """Estimate the size at which this sample would be significant, with the power `POWER`."""
    normal, size = NormalDist(), sum(sample.values())
    target = normal.cdf(normal.inv_cdf(alpha) - normal.inv_cdf(POWER))

    def enough(log_cases: float) -> bool:
        scale = exp(log_cases) / size
        return stats.p_above({value: count * scale for value, count in sample.items()}, null) <= target

    if stats.mean(sample) <= null or not enough(log(MOST_CASES)):
        return None
    return exp(stats.bisect_threshold(enough, log(size), log(MOST_CASES)))
