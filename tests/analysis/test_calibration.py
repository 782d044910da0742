import json
import random
from itertools import product

import pytest
from scipy.stats import binomtest, fisher_exact
from statsmodels.stats.inter_rater import cohens_kappa
from support.journals import finding, result

from agentbench.analysis import agreement
from agentbench.analysis.agreement import Table
from agentbench.analysis.calibration import calibrate
from agentbench.analysis.labels import read_labels
from agentbench.errors import UsageError
from agentbench.reporting.calibration import calibration_text

TABLES = [Table(*cells) for cells in product((1, 42), (0, 12), (0, 8), (3, 38))]


def square(table, more=0):
    return [[count + more for count in table[:2]], [count + more for count in table[2:]]]


@pytest.mark.filterwarnings("ignore::RuntimeWarning")  # statsmodels divides by a variance of zero
@pytest.mark.parametrize("table", TABLES, ids=str)
def test_the_statistics_are_those_of_scipy_and_statsmodels(table):
    kappa, padded = cohens_kappa(square(table)).kappa, cohens_kappa(square(table, 1))
    assert agreement.kappa(table) == pytest.approx(kappa, abs=1e-9)
    ends = [max(-1, min(kappa, padded.kappa_low)), min(1, max(kappa, padded.kappa_upp))]
    assert agreement.kappa_interval(table) == pytest.approx(ends, abs=1e-6)
    assert agreement.p_guessing(table) == pytest.approx(fisher_exact(square(table), "greater").pvalue)
    exact = binomtest(table.false_passes, table.not_met).proportion_ci()
    assert agreement.share_interval(table.false_passes, table.not_met) == pytest.approx(exact, abs=1e-6)


@pytest.mark.parametrize("truth", [0.3, 0.6, 0.9])
def test_the_intervals_cover_the_true_rate_and_kappa(truth):
    chance, rates, kappas = random.Random(1), 0, 0
    cells = Table(truth * 0.9, (1 - truth) * 0.25, truth * 0.1, (1 - truth) * 0.75)
    for _ in range(400):
        drawn = chance.choices(range(4), cells, k=300)
        table = Table(*map(drawn[:100].count, range(4)))
        _, (low, high) = agreement.corrected_rate(table, sum(cell < 2 for cell in drawn) / 300, 300)
        rates += low <= truth <= high
        low, high = agreement.kappa_interval(table)
        kappas += low <= agreement.kappa(cells) <= high
    assert min(rates, kappas) >= 0.93 * 400


def judged(case, met, **more):
    return result("m", case) | {"findings": [finding("right", int(met))]} | more


@pytest.fixture
def against(tmp_path):
    def run(journal, text, name="labels.csv"):
        (tmp_path / name).write_text(text, "utf-8")
        return calibrate(journal, read_labels(tmp_path / name))

    return run


@pytest.fixture
def of_table(against):
    def run(*counts, unlabelled=()):
        cells = [
            cell for cell, n in zip(product((True, False), repeat=2), counts, strict=True) for _ in range(n)
        ]
        journal = [judged(f"c{n}", met) for n, met in enumerate([*(met for met, _ in cells), *unlabelled])]
        rows = "".join(f"c{n},right,{label}\n" for n, (_, label) in enumerate(cells))
        found = against(journal, "case,name,met\n" + rows)
        json.dumps(found, allow_nan=False)
        return found["right"], calibration_text(found)

    return run


def test_a_fair_judge_gets_its_figures_and_a_corrected_rate(of_table):
    found, text = of_table(42, 12, 8, 38, unlabelled=[True] * 100)
    figures = [found[key] for key in ("labels", "agreement", "kappa", "false_passes", "false_failures")]
    assert figures == pytest.approx([100, 0.8, 0.6, 12, 8])
    [rate] = found["pass_rates"]
    assert (rate["judged"], rate["corrected"]) == pytest.approx((0.77, (0.77 - 0.24) / 0.6))
    assert [each["label"] for each in found["disagreements"]] == [False] * 12 + [True] * 8
    assert "the judge is better than chance" in text
    assert "12 of 50" in text


@pytest.mark.parametrize("counts", [(6, 5, 0, 1), (6, 6, 0, 0), (0, 20, 20, 0), (2, 0, 0, 2)])
def test_a_judge_that_may_be_guessing_is_called_so_and_corrects_nothing(of_table, counts):
    found, text = of_table(*counts)
    assert "no better than chance" in text
    assert (found["better_than_chance"], found["pass_rates"][0]["corrected"]) == (False, None)


def test_labels_of_one_kind_prove_nothing(of_table):
    found, text = of_table(30, 0, 0, 0)
    assert (found["kappa"], found["false_pass_rate"], found["better_than_chance"]) == (None, None, False)
    assert "Label some conversations that fail it." in text


JOURNAL = [judged("a", True), judged("b", True), judged("b", False, trial=2), result("m", "down")]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (
            "l.csv",
            "\ufeffCase;Name; MET;trial;note\r\na ;right;TRUE;;x\r\n\r\nb;right;no;2;\r\ndown;right;1;;\r\n",
        ),
        (
            "l.jsonl",
            '{"case": "a", "name": "right", "met": true, "model": "m"}\n'
            * 2
            + '{"case": "b", "name": "right", "met": "false", "trial": 2}\n'
            '{"case": "down", "name": "right", "met": false, "trial": null}',
        ),
    ],
)
def test_labels_are_read_as_people_save_them(against, name, text):
    found = against(JOURNAL, text, name)["right"]
    assert (found["labels"], found["agreement"], found["unjudged"]) == (2, 1, 1)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("", "holds no label"),
        ("a,right,maybe,", "has `maybe` as `met`"),
        ("a,right,,", "has no `met`"),
        ("z,right,true,", "no case `z`"),
        ("a,rigth,true,", "not asked about `rigth`"),
        ("b,right,true,", "fits 2 results"),
        ("b,right,true,3", "no result with trial `3`"),
        ("a,right,true,\na,right,false,1", "label 2 of .* contradicts"),
        ("down,right,true,", "no verdict"),
    ],
)
def test_a_doubtful_label_is_refused(against, rows, message):
    with pytest.raises(UsageError, match=message):
        against(JOURNAL, f"case,name,met,trial\n{rows}\n")
