"""`report` and `compare` on folders that hold only a journal."""

import json

from support.journals import results


def write(project, folder, journal):
    project.write(f"{folder}/results.jsonl", "".join(json.dumps(each) + "\n" for each in journal))


def test_a_gate_that_could_compare_nothing_fails(project):
    write(project, "before", results("m", "p p p"))
    write(project, "outage", results("m", "e e e"))
    write(project, "same", results("m", "p p p"))
    ran = project.cli("compare", "before", "outage", "--fail-on", "worse")
    assert ran.code == 1 and "no case could be compared" in ran.out
    assert project.cli("compare", "before", "same", "--fail-on", "worse").code == 0


def test_every_output_takes_results_with_only_the_promised_keys(project):
    write(project, "run", results("a", "p f e s") + results("b", "p f e s"))
    ran = project.cli("report", "run", "--junit", "j.xml", GITHUB_ACTIONS="true")
    assert ran.code == 1 and ran.out.endswith("Report: run/report.html\n"), ran
    assert ran.out.count("::error") == 4 and (project.root / "j.xml").read_text().count("<failure") == 2
