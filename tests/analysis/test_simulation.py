"""The error rates of intervals and verdicts, by seeded simulation. Run this file for the full grid."""

from collections import Counter
from functools import cache
from itertools import product

import pytest

from agentbench.analysis import stats
from agentbench.analysis.comparison import compare

numpy = pytest.importorskip("numpy")

CASES, RATES, MARGIN = (20, 50, 500), (0.5, 0.8, 0.95), 0.05


def chances(rng, shape, rate, spread):
    """Each case's own chance to pass. `spread` is the correlation of its trials."""
    if spread == "cliff":  # a few cases always fail, and the rest are a little flaky
        cliff = 0.8 * (1 - rate)
        return (rng.random(shape) > cliff) * rate / (1 - cliff)
    if spread in (0, 1):
        return rng.random(shape) < rate if spread else numpy.full(shape, rate)
    return rng.beta(rate * (1 / spread - 1), (1 - rate) * (1 / spread - 1), shape)


def samples(passes, trials):
    return [{value / trials: count for value, count in Counter(row).items()} for row in passes.tolist()]


@cache
def width(items):
    low, high = stats.interval(dict(items), floor=0.0)
    return high - low


def measure(cases, rate, trials, spread, runs):
    rng = numpy.random.default_rng(6)
    shape = (runs, cases)
    shared = chances(rng, shape, rate, spread)
    a = rng.binomial(trials, shared)

    def share(event, b):
        return numpy.mean([event(sample) for sample in samples(rng.binomial(trials, b) - a, trials)])

    def covers(sample):  # an interval is the nulls that its test keeps
        return min(stats.p_above(sample, rate, 0), stats.p_above(stats.mirrored(sample), -rate)) > 0.025

    def mean_width(passes, trials):
        return numpy.mean([width(tuple(sorted(sample.items()))) for sample in samples(passes, trials)])

    few = runs // 10
    # The same cases are hard for both; others are; or b has the same rate on every case.
    equal = (shared, chances(rng, shape, rate, spread), numpy.full(shape, rate))
    # A little worse everywhere; broken on a few cases, which may all be missed; or unrelated.
    worse = (
        shared * (1 - MARGIN / rate),
        shared * (rng.random(shape) > MARGIN / rate),
        chances(rng, shape, rate - MARGIN, spread),
    )
    return {
        "coverage": numpy.mean([covers(sample) for sample in samples(a, trials)]),
        "width": mean_width(a[:few], trials) / mean_width(rng.binomial(1, shared[:few]), 1),
        "different": max(share(lambda s: stats.p_different(s) <= stats.ALPHA, b) for b in equal),
        "no_worse": max(share(lambda s: stats.p_above(s, -MARGIN) <= stats.ALPHA, b) for b in worse),
    }


def power(trials, spread, runs):
    rng = numpy.random.default_rng(6)
    a, b = (rng.binomial(trials, chances(rng, (runs, 500), rate, spread)) for rate in (0.8, 0.7))
    return numpy.mean(
        [stats.p_different(s) <= stats.ALPHA and stats.mean(s) < 0 for s in samples(b - a, trials)]
    )


@pytest.mark.parametrize(("cases", "rate"), list(product(CASES, RATES)))
def test_error_rates_with_correlated_trials(cases, rate):
    found = measure(cases, rate, trials=5, spread=0.5, runs=600)
    assert found["coverage"] >= 0.93
    assert found["width"] <= 1.2
    assert found["different"] <= 0.06
    assert found["no_worse"] <= 0.06


@pytest.mark.parametrize(("trials", "spread"), [(1, 0), (5, 0.5), (5, 1)])
def test_ten_points_are_found_at_500_cases(trials, spread):
    assert power(trials, spread, runs=400) >= 0.9


def test_verdicts_of_compare_are_those_of_the_simulated_tests():
    rng = numpy.random.default_rng(6)
    verdicts = set()
    for rate in numpy.linspace(0.4, 1, 30):
        a, b = (rng.binomial(3, chances(rng, 80, own, 0.3)) for own in (0.7, min(rate, 0.99)))
        results = [
            {"suite": "s", "case": str(case), "model": model, "trial": trial, "source": "live"}
            | {"verdict": "passed" if trial <= passed else "failed"}
            for model, passes in (("a", a), ("b", b))
            for case, passed in enumerate(passes)
            for trial in (1, 2, 3)
        ]
        (pair,) = compare({"run": results}, margin=MARGIN)["pairs"]
        (sample,) = samples((b - a)[None], 3)
        assert pair["p_value"] == pytest.approx(stats.p_different(sample))
        assert (pair["verdict"] in ("better", "no_worse")) == (stats.p_above(sample, -MARGIN) <= 0.05)
        verdicts.add(pair["verdict"])
    assert verdicts == {"better", "worse", "no_worse", "inconclusive"}


if __name__ == "__main__":
    designs = [(1, 0), *product((3, 10), (0, 0.3, 0.7, 1, "cliff"))]
    print("cases  rate  coverage  width  different  no_worse   (the worst of each)")
    for cases, rate in product(CASES, RATES):
        grid = [measure(cases, rate, *design, runs=2000) for design in designs]
        worst = [(min if key == "coverage" else max)(cell[key] for cell in grid) for key in grid[0]]
        print("{:5}  {:4}  {:8.1%}  {:5.2f}  {:9.1%}  {:8.1%}".format(cases, rate, *worst))
    print(f"0.8 against 0.7 at 500 cases: found {min(power(*design, 2000) for design in designs):.1%}")
