from xml.etree import ElementTree

import pytest

from agentbench.reporting.html import write_report
from agentbench.reporting.junit import MAX_CHARACTERS, write_junit
from agentbench.results import new_run

NASTY = "<a b='c'>&amp;\"]]>\x00\x1b[31m\r\n\ud800\ufffe\uffff😀"
SUITE = """
    cases:
      - {name: right, user: Hi., fake: [say: a], expect: {reply: a}}
      - name: wrong
        user: Hi.
        fake: [say: a]
        expect: {reply: b}
      - {name: broken, user: Hi., fake: [say: a, say: b], expect: {reply: a}}
      - {name: later, skip: not yet, user: Hi., expect: {reply: a}}
"""


def result(suite="s", case="c", verdict="passed", **more):
    checks = [{"passed": verdict != "failed", "message": case, "id": "expect.reply", "turn": None}]
    return {
        "suite": suite,
        "case": case,
        "model": "fake",
        "trial": 1,
        "source": "fake",
        "verdict": verdict,
        "error": None,
        "checks": checks,
        "turns": [],
        "usage": {"seconds": 0.5},
        "file": "s",
        "line": 1,
        "tags": [],
        **more,
    }


def written(tmp_path, results, **run):
    run = new_run(["fake"], len(results)) | {"exit_code": 0} | run
    write_junit(tmp_path / "j.xml", iter(results), run, write_report(tmp_path / "r.html", results, run))
    return ElementTree.parse(tmp_path / "j.xml").getroot()


def outcomes(root):
    return {case.get("name"): [child.tag for child in case] for case in root.iter("testcase")}


def test_a_real_run_and_its_baseline(project):
    project.write("suites/s.yaml", SUITE)
    ran = project.run("--junit", "out/new/j.xml")
    root = ElementTree.parse(project.root / "out/new/j.xml").getroot()
    assert outcomes(root) == {"right": [], "wrong": ["failure"], "broken": ["error"], "later": ["skipped"]}
    assert [root[0].get(key) for key in ("tests", "failures", "errors", "skipped")] == ["4", "1", "1", "1"]
    failure, case = root.find(".//failure"), root.find(".//testcase[@name='wrong']")
    assert failure.text in ran.out and failure.get("type") == "reply"
    assert failure.get("message") == 'The reply does not match: expected "b", got "a"'
    assert [case.get(key) for key in ("classname", "file", "line")] == ["s", "suites/s.yaml", "3"]

    project.edit("suites/s.yaml", "expect: {reply: a}}\n  - name", "expect: {reply: new}}\n  - name")
    project.run("--junit", "j.xml", "--baseline", ran.folder)
    found = outcomes(ElementTree.parse(project.root / "j.xml"))
    assert (found["right"], found["wrong"], found["broken"]) == (["failure"], ["skipped"], ["error"])


def test_any_text_gives_valid_xml(tmp_path):
    results = [
        result(NASTY, NASTY, "failed", output=NASTY * 50_000, model=NASTY, file=NASTY),
        result(verdict="skipped", skip=NASTY),
    ]
    root = written(tmp_path, results, exit_code=1, stopped=NASTY)
    assert root[0].get("name") == "<a b='c'>&amp;\"]]>\\x00\\x1b[31m\\r\\n\\ud800\\ufffe\\uffff😀"
    assert len(root.find(".//system-out").text) < 2 * MAX_CHARACTERS


def test_interleaved_suites_models_and_trials(tmp_path):
    root = written(tmp_path, [result("a"), result("b"), result("a", trial=2), result("a", model="m")])
    assert {suite.get("name"): list(outcomes(suite)) for suite in root} == {
        "a": ["c", "c (trial 2)", "c[m]"],
        "b": ["c"],
    }
    assert (root.get("tests"), root.get("errors"), root[0].get("time")) == ("4", "0", "1.500")


@pytest.mark.parametrize(
    "run",
    [{"stopped": "interrupted", "exit_code": 130}, {"planned": 2}, {"exit_code": None}, {"exit_code": 5}],
)
def test_a_run_that_is_not_whole_is_not_green(tmp_path, run):
    root = written(tmp_path, [result()], **run)
    assert root.get("errors") == "1" and outcomes(root)["the whole run"] == ["error"]


def test_only_what_was_judged_can_be_tolerated(tmp_path):
    info = {"kind": "outage", "detail": "", "hint": "", "turn": None}
    results = [result(verdict="failed"), result(verdict="error", trial=2, error="down", error_info=info)]
    root = written(tmp_path, results, exit_code=1, tolerated=[["s", "c", "fake"]])
    assert outcomes(root) == {"c": ["skipped"], "c (trial 2)": ["error"]}


def test_the_next_step_is_the_one_that_the_console_gives(tmp_path):
    info = {"kind": "cassette", "detail": "", "hint": "", "turn": None}
    stale = result(verdict="error", trial=2, error="stale", error_info=info) | {"checks": []}
    root = written(tmp_path, [result(verdict="failed"), stale], command=["agentbench", "run", "--live"])
    assert root.find(".//failure").text.rstrip().endswith('run s --case "s › c" --live')
    assert "Record it: agentbench record s" in root.find(".//error").text


def test_a_finding_of_explore_is_repeated_by_its_search(tmp_path):
    root = written(
        tmp_path, [result(verdict="failed")], command=["agentbench", "explore", "s", "--seed", "4"]
    )
    assert root.find(".//failure").text.endswith("Run it again: agentbench explore s --seed 4\n")
