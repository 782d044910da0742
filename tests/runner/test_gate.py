import pytest
from support.scale import case, suite

from agentbench.runner.journal.gate import Baseline, Gate


def trial(what, model="m", **more):
    """`what` is a verdict, or the kind of an error."""
    result = {"suite": "s", "case": "c", "model": model, "verdict": what, "checks": []}
    if what == "failed":
        result["checks"] = [{"passed": False, "id": "expect.reply", "turn": None, "rule": "r"}]
    elif what not in ("passed", "skipped"):
        result |= {"verdict": "error", "error_info": {"kind": what}}
    return result | more


def code(results, baseline=None, repeat=1):
    gate = Gate(repeat, baseline and Baseline(baseline))
    for result in results:
        gate.add(result)
    return gate.exit_code


@pytest.mark.parametrize(
    ("trials", "rate", "expected"),
    [
        ("passed passed", None, 0),
        ("passed failed", None, 1),
        ("passed failed", 0.5, 0),
        ("passed passed failed", 0.67, 1),
        ("passed " * 7 + "failed " * 3, 0.7, 0),
        ("passed crash", 0.5, 0),
        ("passed outage", 0.5, 1),
        ("passed timeout", 0.5, 1),
        ("passed cassette", 0.5, 3),
        ("failed cassette", None, 1),
        ("skipped skipped", None, 5),
    ],
)
def test_a_case_needs_all_its_trials_or_its_pass_rate(trials, rate, expected):
    more = {"min_pass_rate": rate} if rate else {}
    assert code([trial(what, **more) for what in trials.split()], repeat=len(trials.split())) == expected


def test_a_baseline_excuses_no_error_and_no_other_models_failure():
    assert code([trial("crash")], [trial("crash")]) == 1
    both = [trial("failed", "a"), trial("passed", "b")]
    assert [code([trial("failed", model)], both) for model in "ab"] == [0, 1]
    assert code([trial("failed", "b")], both[:1]) == 0


def test_a_baseline_excuses_only_the_very_checks_that_failed_in_it(project):
    def cases(second, calls, wanted):
        turns = [{"user": "one", "fake": [{"say": "bad"}]}, {"user": "two", "fake": [{"say": second}]}]
        return [
            case("same", reply="other"),
            case("one more check fails", expect={"reply": "other", "calls": calls}),
            case("the check was edited", reply=wanted),
            {"name": "one more turn fails", "turns": turns},
        ]

    always = {"reply": {"$not": "bad"}}
    suite(project, cases("fine", ["act"], "other"), always=always)
    assert project.cli("run").code == 1
    same = project.cli("run", "--baseline", "reports/latest")
    assert (same.code, "4 failures also in the baseline" in same.out) == (0, True), same
    suite(project, cases("bad", [], "another"), always=always)
    worse = project.run("--baseline", "reports/latest")
    assert (worse.code, "1 failure also in the baseline" in worse.out) == (1, True), worse
    assert project.run("--baseline", "typo").code == 2
