"""`run` builds its report while the cases run, and `report` builds the same from the journal."""

import io
import re
from contextlib import closing

import pytest
from reporting.html_samples import result, turn

from agentbench.cli.executing import _ReportingConsole
from agentbench.reporting.html import Report

SUITE = """
agent:
  instructions: Be brief.
  tools: [{name: book, returns: Booked.}]
cases:
  - {name: books, user: Hi, fake: [{call: book}, {say: Done}], expect: {calls: [book]}}
  - {name: fails, user: Hi, fake: [{say: Hi}], expect: {reply: Bye}}
  - {name: waits, skip: not yet, user: Hi, expect: {reply: Hi}}
"""


def data_blocks(folder):
    blocks = re.findall(
        r'json" id="(.*)">\n((?s:.*?))\n</script>', (folder / "report.html").read_text("utf-8")
    )
    return {name: data for name, data in blocks if name != "report"}


@pytest.mark.parametrize("first", [[], ["-x"]], ids=["whole", "resumed"])
def test_both_reports_hold_the_same_data(project, first):
    project.write("suites/inn.yaml", SUITE)
    ran = project.run(*first)
    if first:
        project.cli("run", "suites", "--resume", ran.folder)
    built = data_blocks(ran.folder)
    assert len(built["cases-0"].splitlines()) == 3
    project.cli("report", ran.folder)
    assert data_blocks(ran.folder) == built


def test_a_skipped_case_has_no_command_to_run_it_again(project):
    project.write("suites/inn.yaml", SUITE)
    assert re.findall(r'--case \\"inn › (\w+)', data_blocks(project.run().folder)["cases-0"]) == [
        "fails",
        "books",
    ]


def test_the_report_of_logs_keeps_its_rules_when_it_is_written_again(project):
    project.write("rules.yaml", "always: {reply: {$contains: please}}")
    project.write("log.json", '[{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "No."}]')
    project.cli("check", "log.json", "--rules", "rules.yaml", "-o", "out")
    assert project.cli("report", "out").code == 1
    assert '"violations":1' in (project.root / "out/report.html").read_text("utf-8")


def test_a_report_that_cannot_keep_its_data_does_not_end_the_run(tmp_path):
    console = _ReportingConsole(out := io.StringIO())
    with closing(Report(tmp_path / "gone", [])) as console.report:
        console.add(result("long", turns=[turn(reply="x" * 3_000_000)]))
    assert console.report is None and "long" in out.getvalue()
