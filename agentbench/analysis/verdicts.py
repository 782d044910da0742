"""Gives each pair of sides a verdict, corrected for the number of pairs."""

from collections.abc import Mapping, Sequence
from functools import partial
from math import ceil, exp, log
from statistics import NormalDist

from agentbench.analysis import scores, sequential, stats, wording
from agentbench.analysis.pairing import Pairing
from agentbench.analysis.records import Pair
from agentbench.analysis.samples import Test, verdict_on
from agentbench.analysis.stats import ALPHA, OneSidedTest, Sample

POWER = 0.8  # This is the chance that "about N more cases" are enough.
MOST_CASES = 10**7


def judge_pairs(pairings: Mapping[tuple[str, str], Pairing], margin: float | None) -> list[Pair]:
    # A pair without a case in common is no test, and a sequential one was decided by itself.
    family = [pairing for pairing in pairings.values() if pairing.cases and not pairing.is_sequential]
    fixed, alone = _Tests(stats.p_above, margin, family), _Tests(sequential.p_above, margin, [])
    pairs = [
        _pair(a, b, each, alone if each.is_sequential else fixed, margin) for (a, b), each in pairings.items()
    ]
    scores.decide(pairs)
    return pairs


class _HolmTest:
    """Applies one test to every pair, with Holm's correction."""

    def __init__(self, test: Test, family: Sequence[Pairing]) -> None:
        self._test = test
        self._raw = {pairing: test(pairing.samples.differences) for pairing in family}

    def p_value(self, pairing: Pairing, sample: Sample) -> float:
        """Return the corrected p-value that the pair would have with this sample."""
        others = [p for other, p in self._raw.items() if other is not pairing]
        return stats.holm([self._test(sample), *others])[0]


class _Tests:
    """Holds the test of a difference and that of the margin, for a family of pairs."""

    def __init__(self, p_above: OneSidedTest, margin: float | None, family: Sequence[Pairing]) -> None:
        self.p_above, self.size = p_above, len(family)
        self.different = _HolmTest(partial(stats.p_different, test=p_above), family)
        self.within = _HolmTest(partial(stats.p_within, margin=margin, test=p_above), family)


def _pair(a: str, b: str, pairing: Pairing, tests: _Tests, margin: float | None) -> Pair:
    sample, p_different = pairing.samples.differences, partial(tests.different.p_value, pairing)
    samples, p_within = pairing.samples, partial(tests.within.p_value, pairing)
    seen, verdict = samples.verdicts(p_different, p_within)
    is_open = sample and samples.unjudged and verdict == "inconclusive"
    may_be_worse = is_open and verdict_on(samples.at_worst, p_different, p_within) == "worse"
    needs_more = sample and seen == "inconclusive" and not pairing.is_sequential
    pair: Pair = {
        "a": a,
        "b": b,
        "cases": pairing.cases,
        "difference": stats.mean(sample) if sample else None,
        "interval": stats.interval(sample, -1.0, tests.p_above),
        "p_value": p_different(sample),
        "p_unadjusted": stats.p_different(sample, tests.p_above),
        "verdict": verdict,
        "statement": "",
        "sequential": pairing.is_sequential,
        "more_cases": more_cases(sample, margin, tests.size) if needs_more else None,
        "improved": pairing.improved,
        "regressed": pairing.regressed,
        "left_out": pairing.left_out,
        "could_turn": verdict == "inconclusive" != seen,
        "doubts": [wording.may_be_worse(a, b, samples.unjudged)] if may_be_worse else [],
        "edited": pairing.edited,
        "only_a": pairing.only_a,
        "only_b": pairing.only_b,
        "scores": scores.differences(*pairing.series, pairing.compared, tests.p_above),
    }
    tied = needs_more and not pair["more_cases"]
    with_margin = more_cases(sample, wording.USUAL_MARGIN, tests.size) if tied else None
    pair["statement"] = wording.statement(pair, margin, samples.unjudged, with_margin)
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
