"""Computes how well a judge's yes or no agrees with labels."""

from math import sqrt
from statistics import NormalDist
from typing import NamedTuple

from agentbench.analysis import stats

_Z = NormalDist().inv_cdf(1 - stats.ALPHA / 2)


class Table(NamedTuple):
    """Counts labelled trials. A pass or a failure is the judge's, and is true if the label agrees."""

    true_passes: int
    false_passes: int
    false_failures: int
    true_failures: int

    @property
    def met(self) -> int:
        return self.true_passes + self.false_failures

    @property
    def not_met(self) -> int:
        return self.false_passes + self.true_failures

    @property
    def passes(self) -> int:
        return self.true_passes + self.false_passes


def share_interval(hits: int, total: int) -> list[float]:
    """Return the Clopper-Pearson interval, which is [0, 1] without data."""
    return stats.interval({value: n for value, n in ((1, hits), (0, total - hits)) if n}, floor=0.0)


def kappa(table: Table) -> float | None:
    """Return Cohen's kappa: 1 is full agreement, and 0 is what guessing would reach."""
    # Guessing would disagree with the labels in proportion to this.
    by_chance = table.passes * table.not_met + (sum(table) - table.passes) * table.met
    crossed = table.true_passes * table.true_failures - table.false_passes * table.false_failures
    return 2 * crossed / by_chance if by_chance else None


def kappa_interval(table: Table) -> list[float] | None:
    """Return the large-sample interval, with one trial added to each cell so that it is never a point."""
    if (seen := kappa(table)) is None:
        return None
    padded = Table(*(count + 1 for count in table))
    size, middle = sum(padded), kappa(padded) or 0.0
    passes, met = padded.passes / size, padded.met / size
    chance, rest = passes * met + (1 - passes) * (1 - met), 1 - middle
    # The variance of Fleiss, Cohen and Everitt is that of these weights, one for each cell.
    weights = (
        1 - (passes + met) * rest,
        -(1 - passes + met) * rest,
        -(1 + passes - met) * rest,
        1 - (2 - passes - met) * rest,
    )
    squares = sum(count / size * weight**2 for count, weight in zip(padded, weights, strict=True))
    margin = _Z * sqrt((squares - (middle - chance * rest) ** 2) / size) / (1 - chance)
    return [max(-1.0, min(seen, middle - margin)), min(1.0, max(seen, middle + margin))]


def p_guessing(table: Table) -> float:
    """Return the p-value of Fisher's one-sided test that the judge passes more of what is met."""
    return stats.fisher(table.true_passes, table.met, table.false_passes, table.not_met)


def corrected_rate(table: Table, rate: float, cases: int) -> tuple[float, list[float]]:
    """Correct the judge's pass rate for its errors. The judge must be better than chance.

    The estimate is Rogan and Gladen's. The interval is Lang and Reiczigel's, which also allows for the
    error rates being estimates.
    """
    false_pass_rate = table.false_passes / table.not_met
    estimate = _clipped((rate - false_pass_rate) / (table.true_passes / table.met - false_pass_rate))

    size, met, not_met = cases + _Z**2, table.met + 2, table.not_met + 2
    seen = (rate * cases + _Z**2 / 2) / size
    hit, miss = (table.true_passes + 1) / met, (table.false_passes + 1) / not_met
    if hit <= miss:
        return estimate, [0.0, 1.0]
    middle = (seen - miss) / (hit - miss)
    hit_variance, miss_variance = hit * (1 - hit) / met, miss * (1 - miss) / not_met
    variance = seen * (1 - seen) / size + middle**2 * hit_variance + (1 - middle) ** 2 * miss_variance
    margin = _Z * sqrt(variance) / (hit - miss)
    middle += 2 * _Z**2 * (middle * hit_variance - (1 - middle) * miss_variance)
    return estimate, [min(estimate, _clipped(middle - margin)), max(estimate, _clipped(middle + margin))]


def _clipped(share: float) -> float:
    return min(max(share, 0.0), 1.0)
