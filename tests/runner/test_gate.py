import pytest
from support.scale import case, suite

from agentbench.runner.journal.baseline import Baseline, is_more_frequent
from agentbench.runner.journal.gate import Gate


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


def trials(failed, of, **more):
    return [trial("failed" if number < failed else "passed", **more) for number in range(of)]


@pytest.mark.parametrize(
    ("before", "now", "expected"), [(1, 10, 1), (1, 6, 1), (1, 5, 0), (1, 1, 0), (10, 10, 0)]
)
def test_a_known_failure_is_allowed_until_it_is_clearly_more_frequent(before, now, expected):
    assert code(trials(now, 10), trials(before, 10), repeat=10) == expected


def test_a_rise_that_no_single_case_shows_is_seen_over_the_suite():
    def run(failed, cases):
        return [result for name in range(cases) for result in trials(failed, 3, case=name)]

    assert [code(run(3, cases), run(1, cases), repeat=3) for cases in (1, 10)] == [0, 1]


def test_fishers_test_has_the_textbook_threshold():
    assert [is_more_frequent(n, n, 0, n) for n in (2, 3)] == [False, True]  # p is 1/6, then 1/20
    assert [is_more_frequent(now, 1000, 100, 1000) for now in (120, 130)] == [False, True]


@pytest.mark.parametrize(
    ("check", "expected"),
    [
        ("always.calls.never.0", 1),
        ("always.calls.requires.1", 1),
        ("always.reply.0", 0),
        ("expect.calls.never.0", 0),
    ],
)
def test_no_pass_rate_excuses_a_rule_under_always(check, expected):
    broken = trial("failed", min_pass_rate=0.5, checks=[{"passed": False, "id": check}])
    assert code([broken, *trials(0, 9, min_pass_rate=0.5)], repeat=10) == expected


def test_a_variant_is_held_against_its_own_baseline_or_else_its_base():
    before = [trial("failed"), trial("passed", variant="terse"), trial("passed", "other")]
    assert [code([trial("failed", variant=name)], before) for name in ("base", "terse", "new")] == [0, 1, 0]


def test_failures_are_sorted_into_new_more_frequent_and_known():
    before = [
        *trials(1, 10, case="rose"),
        *trials(0, 10, case="new"),
        *trials(9, 10, case="known", suite="t"),
    ]
    gate = Gate(10, Baseline(before))
    for result in [
        *trials(10, 10, case="rose"),
        *trials(1, 10, case="new"),
        *trials(9, 10, case="known", suite="t"),
    ]:
        gate.add(result)
    assert gate.against_baseline == {
        "new": [["s", "new", "m"]],
        "more_frequent": [["s", "rose", "m"]],
        "known": [["t", "known", "m"]],
    }
    assert "s › rose failed 10 of 10 trials on m, against 1 of 10." in gate.notes[2]


def test_only_the_first_flaky_cases_are_named():
    gate = Gate(2)
    for number in range(30):
        for result in trials(1, 2, case=f"c{number}"):
            gate.add(result)
    assert gate.notes[5:] == ["… and 25 more flaky, which the report lists."]
