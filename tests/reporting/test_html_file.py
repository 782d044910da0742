"""The report as a file: no browser is needed."""

import json
import re
import tracemalloc

import pytest
from reporting.html_samples import STALE, check, result, run_of, turn

from agentbench.reporting.html import write_report


def written(tmp_path, results, **run):
    write_report(tmp_path / "report.html", iter(results), run_of(results, **run))
    return (tmp_path / "report.html").read_text(encoding="utf-8")


def data(html, name):
    return json.loads(re.search(f'id="{name}">\n(.*)\n</script>', html)[1])


FIRST = [["greeter", "case 0", "small"]]
KNOWN = {"baseline": {"new": [], "more_frequent": [], "known": FIRST}}
NEW = {"baseline": {"new": FIRST, "more_frequent": [], "known": []}}


def gate(passed, code):
    return {"gate": {"passed": passed, "summary": "The gate spoke"}, "exit_code": code}


@pytest.mark.parametrize(
    ("verdicts", "run", "tone", "text"),
    [
        ("passed passed", {}, "passed", "All 2 cases passed"),
        ("passed skipped", {}, "passed", "1 case passed"),
        ("passed failed", {}, "failed", "1 of 2 cases failed"),
        ("passed failed", {"exit_code": 0}, "failed", "1 of 2 cases failed"),
        ("passed error", {}, "error", "1 of 2 cases could not be judged"),
        ("passed failed error", {}, "failed", "1 of 3 cases failed, 1 could not be judged"),
        ("", {}, "error", "No case ran"),
        ("skipped", {"exit_code": 5}, "error", "No case ran"),
        ("passed", {"stopped": "interrupted"}, "error", "Incomplete run"),
        ("passed", {"exit_code": None}, "error", "Incomplete run"),
        ("passed", {"planned": 2}, "error", "Incomplete run"),
        ("failed", {"stopped": "first failure"}, "failed", "Incomplete run: 1 of 1 case failed"),
        ("passed", {"exit_code": 1}, "error", "The run ended with exit code 1"),
        ("passed", gate(False, 1), "failed", "The gate spoke"),
        ("failed", gate(True, 0), "passed", "The gate spoke"),
        ("error", gate(True, 1), "error", "1 of 1 case could not be judged"),
        ("passed", gate(True, 0) | {"planned": 2}, "error", "Incomplete run"),
        ("failed", NEW, "failed", "1 new failure"),
        ("failed", KNOWN | {"exit_code": 0}, "passed", "No new failure, 1 known"),
        ("failed error", KNOWN, "error", "No new failure, 1 known, 1 could not be judged"),
        ("failed", KNOWN, "failed", "1 of 1 case failed"),
    ],
)
def test_the_headline_is_the_verdict_that_set_the_exit_code(tmp_path, verdicts, run, tone, text):
    html = written(tmp_path, [result(f"case {i}", v) for i, v in enumerate(verdicts.split())], **run)
    headline = data(html, "report")["headline"]
    assert (headline["tone"], headline["text"]) == (tone, text)
    assert f"<title>{text} · agentbench</title>" in html


@pytest.mark.parametrize(
    ("verdicts", "more", "expected", "flaky"),
    [
        ("passed passed", {}, "passed", 0),
        ("passed failed", {}, "failed", 1),
        ("passed error", {"error_info": {"kind": "crash"}}, "error", 1),
        ("passed error", {"error_info": {"kind": "outage"}}, "error", 0),
        ("passed error", {"error_info": {"kind": "crash"}, "min_pass_rate": 0.5}, "passed", 1),
        ("passed error", {"error_info": {"kind": "outage"}, "min_pass_rate": 0.5}, "error", 0),
        ("error failed", {}, "failed", 0),
        ("passed passed failed", {"min_pass_rate": 0.6}, "passed", 1),
        ("passed failed failed", {"min_pass_rate": 0.6}, "failed", 1),
    ],
)
def test_the_trials_of_a_case_count_once(tmp_path, verdicts, more, expected, flaky):
    trials = [result("one", verdict, trial=i, **more) for i, verdict in enumerate(verdicts.split(), 1)]
    report = data(written(tmp_path, trials), "report")
    assert (report["cases"], report["flaky"]) == ({expected: 1}, flaky)


def test_grep_finds_names_and_reasons(tmp_path):
    html = written(tmp_path, [result("prenota però", "failed", checks=[check("the table is taken")])])
    assert "prenota però" in html
    assert "the table is taken" in html


def test_a_failure_to_write_leaves_the_old_report_and_no_litter(tmp_path):
    before = written(tmp_path, [result()])

    def torn():
        yield result("new")
        raise OSError("No space left on device")

    with pytest.raises(OSError, match="No space"):
        write_report(tmp_path / "report.html", torn(), run_of([]))
    assert [path.read_text(encoding="utf-8") for path in tmp_path.iterdir()] == [before]


def test_transcripts_are_not_held_in_memory(tmp_path):
    results = (result(f"row {i}", turns=[turn(reply=f"{i:06}" * 5_000)]) for i in range(700))
    tracemalloc.start()
    try:
        write_report(tmp_path / "report.html", results, run_of([]))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 4_000_000  # of 21 MB
    assert (tmp_path / "report.html").stat().st_size < 1_000_000


def test_a_stale_judge_does_not_hide_a_failed_check(tmp_path):
    results = [result("c", "error", error_info=STALE, checks=[check("it is rude", kind="reply")])]
    assert [group["kind"] for group in data(written(tmp_path, results), "report")["groups"]] == ["reply"]
