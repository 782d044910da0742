"""The search finds each kind of bug with default settings, and nothing in the mended twins."""

import json
from pathlib import Path

import pytest
from support.project import COMMAND, Project

# Each has its tools, its rules, the kind of its finding, and the fewest steps that show it.
BUGS = {
    "DoubleRefund": ("refund", "state: {shop.balance: {$gte: 0}}", "rule", 2),
    "NegativeAmount": ("withdraw", "state: {shop.balance: {$lte: 300}}", "rule", 1),
    "TextAmount": ("pay", "state: {shop.largest: {$lte: 250}}", "rule", 1),
    "UnknownId": ("status", "reply: {$regex: .}", "tool_crash", 1),
    "UseAfterCancel": ("cancel, ship", "state: {shop.wrongly_shipped: 0}", "rule", 2),
    "FreshId": ("issue, redeem", "state: {shop.credit: {$lte: 10}}", "rule", 3),
    "Traversal": ("read", "state: {shop.leaked: false}", "rule", 1),
    "Boundary": ("discount", "calls: {never: [discount: {cents: {$gte: 4375}}]}", "rule", 1),
    "PlainRefusal": ("move", "state: {shop.accounts.bob: {$gte: 0}}", "rule", 1),
    "LongList": ("pack, send", "state: {shop.left: {$gte: 0}}", "rule", 2),
}


def explore(project, *words):
    done = project.process([*COMMAND, "explore", "--json", *words], {}, timeout=600)
    assert done.stdout, done.stderr
    return done.returncode, json.loads(done.stdout)


def shops(folder):
    project = Project(folder)
    project.write("suites/shops.py", (Path(__file__).parent / "agents/shops.py").read_text())
    for name, (tools, rules, _, _) in BUGS.items():
        project.write(
            f"suites/{name}.yaml",
            f"""
            agent: {{plugins: {{shop: "shops.py:{name}"}}}}
            explore: {{tools: [{tools}]}}
            always: {{{rules}}}
            cases: [{{name: greets, user: Hello., fake: [say: Hello.]}}]
            """,
        )
    return project


def mend(project):
    project.edit("suites/shops.py", "is_mended = False", "is_mended = bool(1) ")


@pytest.fixture(scope="module")
def buggy(tmp_path_factory):
    project = shops(tmp_path_factory.mktemp("buggy"))
    # These are the first tries of the default 1,000, so the default finds no less.
    code, report = explore(project, "--examples", "250", "--save", "found/case.yaml")
    assert code == 1
    return project, report


@pytest.mark.parametrize("name", BUGS)
def test_each_bug_is_found_once_and_in_the_fewest_steps(buggy, name):
    [finding] = [finding for finding in buggy[1]["findings"] if finding["suite"] == name]
    assert (finding["kind"], len(finding["steps"])) == BUGS[name][2:]


def test_saved_cases_fail_until_the_code_is_mended(buggy):
    project, _ = buggy
    assert [result["verdict"] for result in project.cli("run", "found").results] == ["failed"] * len(BUGS)
    mend(project)
    assert [result["verdict"] for result in project.cli("run", "found").results] == ["passed"] * len(BUGS)


def test_nothing_is_found_in_the_mended_twins(tmp_path):
    mend(project := shops(tmp_path))
    code, report = explore(project)
    assert (code, report["findings"], report["examples"]) == (0, [], 1000 * len(BUGS))
    rules = [rule for suite in report["suites"] for rule in suite["rules"] if rule["id"] != "always.reply"]
    assert {(rule["status"], rule["tries"]) for rule in rules} == {("not_broken", 1000)}
    unchanged = {rule["id"] for rule in rules if not rule["in_play"]}
    assert unchanged == {"always.state.shop.wrongly_shipped", "always.state.shop.leaked"}


def test_one_seed_gives_one_result_at_any_number_of_processes(tmp_path):
    project, words = shops(tmp_path), ("suites/UseAfterCancel.yaml", "--examples", "250", "--seed")
    first = explore(project, *words, "4")[1]
    assert first["findings"]
    assert explore(project, *words, "4", "-j", "3")[1] == first
    assert explore(project, *words, "5")[1]["suites"] != first["suites"]
