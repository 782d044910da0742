"""Our arithmetic against SciPy's and statsmodels'."""

from itertools import combinations, product
from math import comb

import pytest

from agentbench.analysis import stats

numpy = pytest.importorskip("numpy")
special = pytest.importorskip("scipy.special")
scipy_stats = pytest.importorskip("scipy.stats")


def counts(sample):
    return {value: count for value, count in sample.items() if count}


def test_incomplete_beta():
    for x, a, b in product((0, 1e-9, 0.03, 0.5, 0.501, 0.97, 1), *[(0.3, 1, 2, 7.5, 400, 50_000)] * 2):
        assert stats.beta_cdf(x, a, b) == pytest.approx(special.betainc(a, b, x), rel=1e-7, abs=1e-300)


@pytest.mark.parametrize(
    ("passed", "cases"), [(0, 1), (1, 1), (0, 20), (19, 20), (42, 100), (80_000, 100_000)]
)
def test_single_trials_give_clopper_pearson(passed, cases):
    exact = scipy_stats.binomtest(passed, cases).proportion_ci()
    assert stats.interval(counts({1: passed, 0: cases - passed}), 0.0) == pytest.approx(list(exact), abs=1e-8)


def test_single_trials_give_mcnemars_exact_test():
    tables = pytest.importorskip("statsmodels.stats.contingency_tables")
    for up, down in product((0, 1, 5, 6, 40, 300), repeat=2):
        exact = tables.mcnemar([[50, up], [down, 0]], exact=True).pvalue
        assert stats.p_different(counts({1: up, -1: down, 0: 50})) == pytest.approx(exact, rel=1e-8)


def test_holm():
    multitest = pytest.importorskip("statsmodels.stats.multitest")
    p_values = [0.04, 0.001, 0.6, 0.04, 0.012, 1.0]
    assert stats.holm(p_values) == pytest.approx(multitest.multipletests(p_values, method="holm")[1])


def test_repeated_trials_give_the_quantiles_of_randomly_weighted_means():
    sample = {0.0: 2, 0.4: 3, 0.8: 5, 1.0: 10}
    weights = numpy.random.default_rng(1).dirichlet([*sample.values(), 1], 100_000)
    drawn = [numpy.quantile(weights @ [*sample, end], share) for end, share in ((0, 0.025), (1, 0.975))]
    assert stats.interval(sample, 0.0) == pytest.approx(drawn, abs=0.01)


def test_many_cases_give_the_paired_t_interval():
    sample = {-0.4: 300, -0.2: 500, 0.0: 2500, 0.2: 700, 1.0: 50}
    values = numpy.repeat(list(sample), list(sample.values()))
    expected = scipy_stats.ttest_1samp(values, 0).confidence_interval()
    assert stats.interval(sample, -1.0) == pytest.approx(list(expected), abs=0.0005)


def test_without_a_flip_the_margin_needs_enough_cases_to_have_met_one():
    assert stats.p_above({0.0: 58}, -0.05) == pytest.approx(0.95**58)


def test_all_of_k_is_the_share_of_subsets_that_are_all_hits():
    by_hand = [sum(map(all, combinations([1, 1, 1, 0, 0], k))) / comb(5, k) for k in range(1, 6)]
    assert stats.all_of_k({(3, 5): 7}) == pytest.approx(by_hand)


def test_percentiles():
    values = [0.1, 0.2, 0.7, 1.5, 9.0]
    for size, share in product((1, 2, 5), (0.5, 0.9, 0.99)):
        assert stats.percentile(values[:size], share) == pytest.approx(numpy.quantile(values[:size], share))
