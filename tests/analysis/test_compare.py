import json
import subprocess
import sys

import pytest
from support.journals import result, results, usage

from agentbench.analysis.comparison import compare, label_of
from agentbench.errors import UsageError


def summary(*journal):
    (model,) = compare({"run": iter(journal)})["models"]
    return model


def pair(a, b, margin=None):
    comparison = compare({"run": iter(results("a", a) + results("b", b))}, margin)
    json.dumps(comparison, allow_nan=False)
    return comparison["pairs"][0]


def test_the_case_is_the_unit():
    assert summary(*results("a", "pppppppp f"))["pass_rate"] == 0.5
    once, often = (summary(*results("a", f"{'p' * n} " * 8 + f"{'f' * n} " * 2)) for n in (1, 10))
    assert often["interval"] == once["interval"]
    assert pair("ffffffffff " * 3, "pppppppppp " * 3)["verdict"] == "inconclusive"


def test_pass_at_k_and_pass_hat_k():
    model = summary(*results("a", "ppp ppf fff pff"))
    assert model["pass_at_k"] == pytest.approx({"1": 0.5, "2": 2 / 3, "3": 0.75})
    assert model["pass_hat_k"] == pytest.approx({"1": 0.5, "2": 1 / 3, "3": 0.25})
    assert [(case["case"], case["passed"], case["trials"]) for case in model["flaky"]] == [
        ("c1", 2, 3),
        ("c3", 1, 3),
    ]


def test_only_the_agents_own_errors_count_as_failures():
    model = summary(
        result("a", 1),
        result("a", 2, "error", error_info={"kind": "crash"}),
        result("a", 3, "error", error_info={"kind": "outage"}),
        result("a", 4, "error"),
        result("a", 5, source="fake"),
        result("a", 6, "skipped"),
    )
    assert (model["cases"], model["pass_rate"], model["failures"]) == (2, 0.5, {"crash": 1})
    assert model["apart"] == {"errors": 2, "fake": 1, "skipped": 1}


def test_a_trial_counts_once_for_each_kind_of_failure():
    def failed(case, *kinds):
        return result("a", case, "failed", checks=[{"passed": False, "kind": kind} for kind in kinds])

    model = summary(
        failed(1, "reply", "reply", "wrong_tool"), failed(2, "wrong_tool"), result("a", 3, "failed")
    )
    assert list(model["failures"].items()) == [("wrong_tool", 2), ("other", 1), ("reply", 1)]


def test_a_trial_that_was_run_again_counts_once():
    model = summary(result("a", 1, "error"), result("a", 1), result("a", 1))
    assert (model["trials"], model["apart"]["errors"]) == (1, 0)


def test_an_unknown_cost_is_never_zero():
    model = summary(
        result("a", 1, suite="priced", usage=usage(1.0), source="live"),
        result("a", 2, suite="priced", usage=usage(3.0), source="live"),
        result("a", 1, suite="unpriced", usage=usage(8.0, cost=None)),
    )
    priced, unpriced = model["suites"]
    assert (model["cost"], unpriced["cost"], priced["cost"], priced["cost_per_trial"]) == (
        None,
        None,
        0.02,
        0.01,
    )
    assert (model["input_tokens"], model["output_tokens"]) == (300, 30)
    assert (priced["latency"]["p50"], priced["latency"]["recorded"]) == (2.0, False)
    assert (model["latency"]["p50"], model["latency"]["recorded"]) == (3.0, True)


@pytest.mark.parametrize("cases", ["p", "f", "p " * 30, "ppp " * 30, "pf " * 30, "e e", "s"])
def test_degenerate_runs_have_an_interval_and_no_verdict(cases):
    low, high = summary(*results("a", cases))["interval"]
    assert 0 <= low < high - 0.05 < 1
    found = pair(cases, cases)
    assert found["verdict"] == "inconclusive"
    assert found["interval"][0] < 0 < found["interval"][1]


def test_b_is_described_against_a():
    found = pair("f " * 9 + "p " * 11, "p " * 19 + "f")
    assert (found["verdict"], found["difference"]) == ("better", 0.4)
    assert found["regressed"] == [{"suite": "s", "case": "c19", "a": 1, "b": 0}]
    assert len(found["improved"]) == 9
    assert found["statement"].startswith("b is better than a: +40.0 points on 20 cases")
    assert pair("p " * 9, "f " * 9)["verdict"] == "worse"


def test_no_worse_needs_a_margin_and_enough_cases():
    assert pair("p " * 200, "p " * 200)["verdict"] == "inconclusive"
    assert pair("p " * 59, "p " * 59, margin=0.05)["verdict"] == "no_worse"
    assert pair("p " * 58, "p " * 58, margin=0.05)["verdict"] == "inconclusive"
    assert pair("p " * 200, "p " * 170 + "f " * 30, margin=0.05)["verdict"] == "worse"


def test_a_loss_within_the_margin_is_no_worse_and_is_mentioned():
    found = pair("p " * 1000, "p " * 990 + "f " * 10, margin=0.05)
    assert found["verdict"] == "no_worse"
    assert "measurably lower" in found["statement"]


@pytest.mark.parametrize("margin", [0, -0.1, 5, float("nan")])
def test_a_margin_is_a_share(margin):
    with pytest.raises(UsageError, match="above 0 and below 1"):
        compare({}, margin)


def test_holm_corrects_across_pairs_that_were_tested():
    two = results("a", "f " * 6) + results("b", "p " * 6)
    assert compare({"run": two + results("fake", "p " * 6, source="fake")})["pairs"][0]["verdict"] == "better"
    first = compare({"run": two + results("c", "p f " * 3)})["pairs"][0]
    assert (first["verdict"], first["p_value"]) == ("inconclusive", pytest.approx(3 / 32))
    assert first["p_unadjusted"] == pytest.approx(1 / 32)


@pytest.mark.parametrize(("b", "margin"), [("p p f p " + "p " * 16, None), ("f f p p " + "p " * 16, 0.05)])
def test_the_promised_number_of_cases_settles_it(b, margin):
    a = "f f p p " + "p " * 16
    found = pair(a, b, margin)
    assert f"About {found['more_cases']} more cases" in found["statement"]
    times = 1 + found["more_cases"] // 20
    assert pair(a * times, b * times, margin)["verdict"] != "inconclusive"
    assert pair(a * (times // 3), b * (times // 3), margin)["verdict"] == "inconclusive"


def test_a_tie_points_to_the_margin():
    found = pair("pff ppf " * 7, "ppf pff " * 7)
    assert (found["difference"], found["more_cases"]) == (0, None)
    assert "--margin 0.05 and about" in found["statement"]


@pytest.mark.parametrize(
    ("a", "b", "margin", "verdict"),
    [
        ("f " * 30 + "p", "p " * 30 + "e", None, "better"),
        ("f " * 8 + "p " * 8, "p " * 8 + "e " * 8, None, "inconclusive"),
        ("p " * 8 + "e " * 8, "f " * 8 + "p " * 8, None, "inconclusive"),
        ("f " * 8 + "e " * 8, "p " * 8 + "e " * 8, None, "inconclusive"),
        ("feee " * 8, "peee " * 8, None, "inconclusive"),
        ("p " * 100, "p " * 90 + "e " * 10, 0.05, "inconclusive"),
        ("f " * 8 + "f " * 8, "p " * 8 + "e " * 8, None, "better"),  # b could not have lost those
    ],
)
def test_what_was_left_out_may_turn_a_pair(a, b, margin, verdict):
    found = pair(a, b, margin)
    assert (found["verdict"], found["could_turn"]) == (verdict, verdict == "inconclusive")


def test_runs_before_and_after_leave_out_the_edited_cases():
    def run(verdict, agent, edited):
        return [
            result("m", case, verdict, fingerprints={"case": edited if case == 0 else "x", "agent": agent})
            for case in range(9)
        ]

    before, after = (
        run("failed", "old", "1"),
        [*run("passed", "new", "2"), result("m", 9), result("other", 1)],
    )
    comparison = compare({"before": before, "after": after})
    found = comparison["pairs"][0]
    assert (found["a"], found["b"], found["cases"], found["verdict"]) == (
        "m (before)",
        "m (after)",
        8,
        "better",
    )
    assert (found["edited"], found["only_a"], found["only_b"]) == ([{"suite": "s", "case": "0"}], 0, 1)
    assert "Not compared, since edited between m (before) and m (after): s › 0." in comparison["notes"][0]
    assert [label_of(comparison, "after", r) for r in after[-2:]] == ["m (after)", "other"]


def test_runs_with_no_case_in_common_say_so():
    comparison = compare({"x": results("a", "p"), "y": results("b", "p", suite="t"), "z": []})
    assert comparison["pairs"][0]["statement"] == "a and b cannot be compared: they have no case in common."
    assert "There are no results in z." in comparison["notes"]


def test_the_order_of_completion_changes_nothing():
    journal = results("a", "pf ff pp pf") + results("b", "pp pf ff fp") + results("a", "p", suite="r")
    assert compare({"run": reversed(journal)}, about={"run": {"models": ["b", "gone", "a"]}}) == compare(
        {"run": journal}, about={"run": {"models": ["b", "a"]}}
    )
    assert compare({"run": journal}, about={"run": {"models": ["b"]}})["pairs"][0]["a"] == "b"


def test_a_line_that_is_no_result_is_named():
    with pytest.raises(UsageError, match="result 2 of run lacks 'model'"):
        compare({"run": [result("a", 1), {"verdict": "passed", "source": "live"}]})


def test_the_report_of_a_run_loads_no_statistics():
    code = "import sys, agentbench.reporting.html; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert "coverage" in loaded
    assert "stats" not in loaded
