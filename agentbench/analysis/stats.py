"""Computes tests and intervals for the mean of bounded values, with one value for each case.

All rest on Gaffke's test: add one value at the far end of the range, for the case that has not been seen
yet, and weigh the values at random. It assumes nothing of their distribution, so neither correlated trials
nor a sample without spread can fool it. On single trials it is exactly the Clopper-Pearson interval and
McNemar's exact test.
"""

from collections.abc import Callable, Mapping, Sequence
from math import comb, exp, lgamma, log, log1p

ALPHA = 0.05

Sample = Mapping[float, float]  # It says how many cases had each value.
OneSidedTest = Callable[[Sample, float, float], float]  # It is called as `p_above` is.


def mean(sample: Sample) -> float:
    total = sum(value * count for value, count in sample.items())
    return total / sum(sample.values()) if abs(total) > 1e-9 else 0.0  # Thirds do not cancel exactly.


def mirrored(sample: Sample) -> Sample:
    return {-value: count for value, count in sample.items()}


def p_above(sample: Sample, null: float, floor: float = -1.0) -> float:
    """Return the one-sided p-value for "the mean is above `null`". No value can be below `floor`."""
    gain = gain_squares = 0.0
    loss, loss_squares = null - floor, (null - floor) ** 2
    for value, count in sample.items():
        if (distance := value - null) > 0:
            gain += count * distance
            gain_squares += count * distance * distance
        else:
            loss -= count * distance
            loss_squares += count * distance * distance
    if not gain or not loss:
        return 0.0 if gain else 1.0
    # Under exponential weights each side is close to a gamma variable (Satterthwaite), and exactly one
    # if it holds a single value. The chance that one gamma is below another is a beta integral.
    gain_scale, loss_scale = gain_squares / gain, loss_squares / loss
    return beta_cdf(loss_scale / (gain_scale + loss_scale), gain / gain_scale, loss / loss_scale)


def p_different(differences: Sample, test: OneSidedTest = p_above) -> float:
    """Return the two-sided p-value for "the mean difference is not zero"."""
    return min(1.0, 2 * test(differences, 0.0, -1.0), 2 * test(mirrored(differences), 0.0, -1.0))


def p_within(differences: Sample, margin: float | None, test: OneSidedTest) -> float:
    """Return the one-sided p-value for "the loss is smaller than the margin", which is 1 without a margin."""
    return 1.0 if margin is None else test(differences, -margin, -1.0)


def fisher(hits: int, trials: int, other_hits: int, other_trials: int) -> float:
    """Return the p-value of Fisher's exact test for "the first rate is above the other"."""
    total, ways, tail = hits + other_hits, comb(trials, hits) * comb(other_trials, other_hits), 0
    for ours in range(hits, min(trials, total) + 1):
        tail += ways
        ways = ways * (trials - ours) * (total - ours) // ((ours + 1) * (other_trials - total + ours + 1))
    return tail / comb(trials + other_trials, total)


def interval(sample: Sample, floor: float, test: OneSidedTest = p_above) -> list[float]:
    """Return the 95% interval for the mean of values from `floor` to 1."""
    return [_lower_bound(sample, floor, test), 0.0 - _lower_bound(mirrored(sample), -1.0, test)]


def _lower_bound(sample: Sample, floor: float, test: OneSidedTest) -> float:
    if not sample or max(sample) == floor:
        return floor
    return bisect_threshold(lambda null: test(sample, null, floor) > ALPHA / 2, floor, mean(sample))


def bisect_threshold(holds: Callable[[float], bool], low: float, high: float) -> float:
    """Find by bisection where a condition starts to hold, to a billionth of the range."""
    for _ in range(30):
        middle = (low + high) / 2
        low, high = (low, middle) if holds(middle) else (middle, high)
    return high


def holm(p_values: Sequence[float]) -> list[float]:
    """Apply Holm's step-down correction. The p-values keep their order."""
    adjusted, highest = list(p_values), 0.0
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        adjusted[index] = highest = min(1.0, max(highest, (len(p_values) - rank) * p_values[index]))
    return adjusted


def all_of_k(cases: Mapping[tuple[int, int], int]) -> list[float]:
    """Estimate without bias, for each k from 1, the chance that k trials of a case are all hits.

    `cases` counts the cases by (hits, trials). A case takes part for each k up to its number of trials.
    """
    most = max((trials for _, trials in cases), default=0)
    sums, counts = [0.0] * most, [0] * most
    for (hits, trials), count in cases.items():
        chance = 1.0
        for drawn in range(trials):
            chance *= max(hits - drawn, 0) / (trials - drawn)
            sums[drawn] += count * chance
            counts[drawn] += count
    return [total / count for total, count in zip(sums, counts, strict=True)]


def percentile(ordered: Sequence[float], share: float) -> float:
    """Return a percentile of sorted values, interpolating linearly between neighbours."""
    index, part = divmod(share * (len(ordered) - 1), 1)
    below = ordered[int(index)]
    return below + part * (ordered[int(index) + 1] - below) if part else below


def beta_cdf(x: float, a: float, b: float) -> float:
    """Compute the regularised incomplete beta function by its continued fraction (DLMF 8.17.22)."""
    if not 0 < x < 1:
        return float(x >= 1)
    if x > (a + 1) / (a + b + 2):
        return 1 - _beta_tail(1 - x, b, a)
    return _beta_tail(x, a, b)


def _beta_tail(x: float, a: float, b: float) -> float:
    front = exp(lgamma(a + b) - lgamma(a) - lgamma(b) + a * log(x) + b * log1p(-x)) / a
    c, d = 1.0, 1 / (1 - (a + b) * x / (a + 1))
    fraction, m = d, 0
    while m == 0 or abs(c * d - 1) > 1e-12:  # Lentz's method
        m += 1
        even = m * (b - m) * x / ((a + 2 * m - 1) * (a + 2 * m))
        odd = -(a + m) * (a + b + m) * x / ((a + 2 * m) * (a + 2 * m + 1))
        for term in (even, odd):
            c, d = 1 + term / c, 1 / (1 + term * d)
            fraction *= c * d
    return front * fraction
