"""Gates and comparisons that must not pass on a chosen, stopped or edited run."""

import json
import sys

import pytest
from support.journals import results
from support.loopback import ModelServer

from agentbench.analysis.comparison import compare, reasons_to_fail
from agentbench.wire import Reply

BOTH = ("--variant", "worse", "--variant", "base")


def write_suite(project, wanted, **more):
    """Write a case for each letter, which is the reply that it expects."""
    rows = [{"id": f"q{number}", "wanted": letter} for number, letter in enumerate(wanted)]
    case = {"name": "asks", "each": rows, "user": "{{ id }}", "expect": {"reply": "{{ wanted }}"}}
    suite = {
        "model": "openai:m",
        "agent": {"instructions": "y"},
        "variants": {"worse": {"instructions": "n"}},
    }
    project.write("suites/shop.yaml", json.dumps(suite | {"cases": [case]} | more))


def run_json(ran):
    return json.loads((ran.folder / "run.json").read_text())


@pytest.fixture
def server(project):
    """Its model repeats its instructions."""
    with ModelServer(lambda body: Reply(body["messages"][0]["content"], [], 5, 5)) as server:
        project.use(server)
        yield server


def test_failures_that_are_tried_again_make_nothing_better(project, server):
    write_suite(project, "n" * 8)
    first = project.record()
    server.respond = lambda _: "n"
    again = project.record("--all", "--last-failed")
    replayed = project.run()
    assert (first.code, again.code, replayed.code) == (1, 0, 0)
    for ran in (again, replayed):
        compared = project.cli("compare", first.folder, ran.folder, "--fail-on", "worse")
        assert (compared.code, "is better" in compared.out) == (1, False), compared
        assert "8 trials that --last-failed chose" in compared.out
    gate = ("--baseline", first.folder, "--fail-on", "inconclusive")
    assert (project.run(*gate).code, project.record("--all", *gate).code) == (1, 0)


@pytest.mark.parametrize(
    ("before", "now", "about", "reason"),
    [
        ("p " * 40, "p " * 38 + "e e", {}, None),
        ("p " * 40, "p " * 8, {}, None),
        ("p " * 40, "p " * 30 + "e " * 10, {}, "could hide that m (now) is worse"),
        ("p p p", "p e e", {}, "most trials of m (now)"),
        ("p e e", "p p p", {}, "most trials of m (then)"),
        ("p p p", "p", {"stopped": "interrupted", "exit_code": 130}, "is incomplete: interrupted"),
        ("p p p", "p", {"stopped": None, "exit_code": None}, "was killed"),
        ("p", "s", {}, "no case could be compared"),
    ],
)
def test_a_gate_fails_if_a_drop_may_have_gone_unseen(before, now, about, reason):
    comparison = compare({"then": results("m", before), "now": results("m", now)}, None, {"now": about})
    assert [reason in said for said in reasons_to_fail(comparison["pairs"], "worse")] == [True] * bool(reason)


def test_base_is_the_reference_and_variants_share_a_budget(project, server):
    write_suite(project, "y" * 8)
    ran = project.run("--live", *BOTH, "--repeat", 2, "--fail-on", "inconclusive")
    assert (ran.code, "openai:m+worse is worse than openai:m:" in ran.out) == (1, True), ran
    assert "32 trials of 8 cases will go live: 16 on openai:m, 16 on openai:m+worse." in ran.out
    assert '"comparisons":["openai:m+worse is worse than' in (ran.folder / "report.html").read_text()
    cut = project.run("--live", *BOTH, "--repeat", 9, "--max-tokens", 60, "-j", 1, "--fail-on", "worse")
    assert [result["variant"] for result in cut.results][:4] == ["base", "worse"] * 2
    assert (cut.code, run_json(cut)["gate"]["passed"]) == (1, False)
    refused = project.run("--live", "--baseline", cut.folder, "--fail-on", "worse")
    assert (refused.code, "--resume" in refused.out) == (2, True), refused


def test_a_suite_with_a_model_of_its_own_does_not_fail_a_gate(project, server):
    write_suite(project, "yy", variants={"same": {"instructions": "y"}})
    other = json.loads((project.root / "suites/shop.yaml").read_text()) | {"model": "openai:n"}
    project.write("suites/other.yaml", json.dumps(other))
    both = project.run("--live", "--variant", "base", "--variant", "same", "--fail-on", "worse")
    project.write("suites/other.yaml", json.dumps(other | {"skip": "later"}))
    skipping = project.run("--live", "--baseline", both.folder, "--fail-on", "worse")
    assert (both.code, skipping.code) == (0, 0), (both, skipping)


def test_models_take_turns_at_each_trial(project, server):
    write_suite(project, "y", model=["openai:a", "openai:b"])
    ran = project.run("--live", "--repeat", 2, "-j", 1)
    assert [result["model"] for result in ran.results] == ["openai:a", "openai:b"] * 2


def test_base_is_the_reference_in_a_merged_run_too():
    [pair] = compare({"run": results("m", "f", variant="worse") + results("m", "p")})["pairs"]
    assert (pair["a"], pair["b"]) == ("m", "m+worse")


def test_a_baseline_does_not_allow_an_edited_row_and_a_gate_names_removed_ones(project, server):
    write_suite(project, "nyy")
    baseline = ("--live", "--baseline", project.run("--live").folder)
    write_suite(project, "ny")
    fewer = project.run(*baseline, "--fail-on", "worse")
    assert (fewer.code, "Not compared: 1 case that openai:m (baseline) ran" in fewer.out) == (0, True), fewer
    project.edit("suites/shop.yaml", '"wanted": "n"', '"wanted": "n", "remark": "no check reads this"')
    plain, gated = project.run(*baseline), project.run(*baseline, "--fail-on", "worse")
    assert (plain.code, gated.code, "it is new or edited" in gated.out) == (0, 1, True), gated
    write_suite(project, "xy")
    assert project.run(*baseline).code == 1


def test_a_known_failure_that_reads_differently_is_pointed_out(project, server):
    write_suite(project, "n")
    baseline = ("--live", "--baseline", project.run("--live").folder)
    assert "Fails differently" not in project.run(*baseline).out
    server.respond = lambda _: "40000"
    changed = project.run(*baseline)
    [note] = run_json(changed)["notes"]
    assert (changed.code, note in changed.out) == (0, True)
    assert '"y"' in note and '"40000"' in note


def test_a_live_run_on_the_fake_says_so_and_is_no_baseline(project, server):
    project.write("suites/s.yaml", "cases: [{name: c, user: Hi, fake: [say: Hi], expect: {calls: []}}]")
    fake = project.run("--live")
    assert (fake.code, "Nothing went live" in fake.out, run_json(fake)["live"]) == (0, True, False), fake
    refused = project.run("--live", "--model", "openai:m", "--baseline", fake.folder, "--fail-on", "worse")
    assert (refused.code, server.requests) == (2, []), refused
    tested = project.process([sys.executable, "-m", "pytest", "suites", "--agentbench-live"], {})
    assert "did not go live" in tested.stdout


def test_recording_only_a_judge_names_the_judge(project, server):
    server.respond = lambda _: Reply('{"reason": "It does.", "met": true}', [], None, None)
    case = "{name: c, user: Hi, fake: [say: Hi], expect: {judge: It greets.}}"
    project.write("suites/s.yaml", f"judge_model: openai:j\ncases: [{case}]")
    ran = project.record()
    assert "1 case will go live on openai:j (the judge" in ran.out, ran
    assert "tokens unknown" in ran.out and "(fake with a live judge or user)" in ran.out, ran


def test_a_stale_cassette_may_be_a_bug_but_a_missing_one_is_not(project, server):
    write_suite(project, "y")
    assert "may be a bug" not in project.run().out
    project.record()
    write_suite(project, "y", agent={"instructions": "other"})
    assert "may be a bug" in project.run().out


@pytest.mark.parametrize(("cases", "code"), [(5, 0), (6, 1)])
def test_a_gate_that_is_too_small_to_fail_says_so(project, server, cases, code):
    write_suite(project, "y" * cases)
    ran = project.run("--live", *BOTH, "--fail-on", "worse")
    for each in (ran, project.cli("compare", ran.folder, "--fail-on", "worse")):
        assert (each.code, "That takes at least 6 cases." in each.out) == (code, not code), each
    verdict = "fails, since openai:m+worse is worse than" if code else "The gate passes: not shown to be"
    assert verdict in ran.out.partition("Cases that flipped")[2]
