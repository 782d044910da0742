import pytest
from scipy.stats import binomtest
from support.journals import finding, result

from agentbench.analysis.comparison import compare
from agentbench.reporting.comparison import comparison_text


def graded(model, grades, **more):
    return [
        result(model, f"c{n}")
        | {"scores": {"grounded": grade}, "findings": [finding("grounded", grade, scale=5, at_least=1)]}
        | more
        for n, grade in enumerate(grades)
    ]


def test_a_score_is_compared_case_by_case_on_its_scale():
    comparison = compare({"run": graded("a", [1] * 12 + [5] * 8 + [3]) + graded("b", [5] * 20)})
    a, b = comparison["models"]
    assert (a["scores"], b["scores"]) == ({"grounded": pytest.approx(55 / 21)}, {"grounded": 5})
    low = binomtest(20, 20).proportion_ci().low
    assert b["score_details"]["grounded"]["interval"] == pytest.approx([1 + 4 * low, 5])
    [pair] = comparison["pairs"]
    [score] = pair["scores"]
    assert (pair["verdict"], score["verdict"], score["cases"]) == ("inconclusive", "better", 20)
    assert score["interval"][0] < score["difference"] == pytest.approx(2.4)
    assert score["p_value"] == pytest.approx(binomtest(12, 12).pvalue)
    assert "+2.40" in comparison_text(comparison)


def test_trials_of_one_case_count_once_and_few_cases_decide_nothing():
    journal = [
        r for trial in range(1, 30) for r in graded("a", [1], trial=trial) + graded("b", [5], trial=trial)
    ]
    [score] = compare({"run": journal})["pairs"][0]["scores"]
    assert (score["cases"], score["verdict"]) == (1, "inconclusive")


def test_a_score_under_another_grader_is_not_compared():
    before, after = (graded("a", [n] * 20, fingerprints={"case": "c", "graders": str(n)}) for n in (1, 5))
    assert compare({"before": before, "after": after})["pairs"][0]["scores"] == []


def test_rates_and_scores_are_given_by_tag():
    journal = [
        result("a", case, mark) | {"tags": tags, "scores": {"words": words}}
        for case, mark, tags, words in [("x", "passed", ["all", "easy"], 10), ("y", "failed", ["all"], 40)]
    ]
    comparison = compare({"run": journal})
    [model] = comparison["models"]
    assert [(tag["tag"], tag["pass_rate"], tag["scores"]["words"]) for tag in model["tags"]] == [
        ("all", 0.5, 25),
        ("easy", 1, 10),
    ]
    assert model["score_details"]["words"]["range"] == [0, 40]
    assert "Pass rates by tag" in comparison_text(comparison)


def trial(case, number, met, evidence, kind="judge"):
    checks = [{"passed": bool(met), "kind": kind}]
    findings = [finding("kind", met, evidence=evidence)]
    return result("a", case, "passed" if met else "failed") | {
        "trial": number,
        "checks": checks,
        "findings": findings,
    }


def test_a_judge_that_varies_on_one_conversation_does_not_make_the_agent_flaky():
    journal = [
        *(trial("judge", 1, 1, "same"), trial("judge", 2, 0, "same")),
        *(trial("agent", 1, 1, "kind"), trial("agent", 2, 0, "rude")),
        *(trial("both", 1, 1, "same"), trial("both", 2, 0, "same", kind="reply")),
    ]
    comparison = compare({"run": journal})
    [model] = comparison["models"]
    assert [case["case"] for case in model["flaky"]] == ["agent", "both"]
    split = [(case["case"], case["met"], case["votes"]) for case in model["judge_disagreements"]]
    assert split == [("both", 1, 2), ("judge", 1, 2)]
    assert "The judge disagreed with itself" in comparison_text(comparison)


def test_nor_does_it_over_a_timeline():
    runs = {
        f"run {n}": [trial("judge", 1, n % 2, "same"), trial("agent", 1, n % 2, str(n % 2))] for n in range(6)
    }
    [timeline] = compare(runs)["timelines"]
    assert [case["case"] for case in timeline["flaky"]] == ["agent"]
    del runs["run 5"]  # Both now fail in the latest run, so each must be in one of the lists.
    [timeline] = compare(runs)["timelines"]
    assert [case["case"] for case in timeline["failing"]] == ["judge"]
