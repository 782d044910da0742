import re
import shutil
import subprocess

import pytest
from markdown_it import MarkdownIt
from reporting.html_samples import STALE, check, result, run_of
from support.project import ROOT

from agentbench.reporting.github import MAX_ANNOTATIONS, MAX_SUMMARY_BYTES, report_to_github

HOSTILE = "a,b: 100% </details><img src=x> [x](http://e) `|`"


@pytest.fixture
def github(project):
    """The project lies in a folder of the checkout."""
    project.env |= {
        "GITHUB_ACTIONS": "true",
        "GITHUB_WORKSPACE": str(project.root.parent),
        "GITHUB_STEP_SUMMARY": str(project.root / "summary.md"),
    }
    return project.write("summary.md", "Earlier.\n")


def commands(text):
    """As the runner reads them."""

    def plain(data, codes):
        return re.sub(f"%({codes}|25)", lambda found: chr(int(found[1], 16)), data)

    found = []
    for level, listed, message in re.findall(r"^\s*::([\w-]+) ?(.*?)::(.*)$", text, re.M):
        pairs = [pair.split("=", 1) for pair in listed.split(",") if pair]
        found.append((level, {k: plain(v, "0A|0D|3A|2C") for k, v in pairs}, plain(message, "0A|0D")))
    return found


def test_a_failure_is_annotated_at_its_line_and_stays_text(project, github):
    project.write(
        "suites/s.yaml",
        f"""
        cases:
          - name: "{HOSTILE}"
            user: "Hi.\\n::warning::injected\\n\\n</pre># Big"
            fake: [say: "%0A\\r::stop-commands::x"]
            expect:
              reply: b
          - {{name: right, user: Hi., fake: [say: a], expect: {{reply: a}}}}
        """,
    )
    ran = project.run()
    [(level, properties, message)] = commands(ran.out)
    assert level == "error" and message in ran.out and "The reply does not match" in message
    file = f"{project.root.name}/suites/s.yaml"
    assert properties == {"file": file, "line": "6", "col": "7", "title": f"s › {HOSTILE} [fake]"}
    page = MarkdownIt("commonmark").enable("table").render(github.read_text("utf-8"))
    assert page.startswith("<p>Earlier.</p>\n<h2>❌ agentbench: 1 of 2 cases failed</h2>\n<table>")
    assert [page.count(tag) for tag in ("<img", "<a ", "<h1", "</pre>", "</details>")] == [0, 0, 0, 1, 1]


def test_githubs_limits_hold_and_new_failures_come_first(project, github):
    rows = ", ".join(f"{{id: {n}}}" for n in range(130))
    old = f"cases:\n  - {{name: old, each: [{rows}], user: Hi., fake: [say: a], expect: {{reply: b}}}}\n"
    project.write("suites/s.yaml", old)
    github.write_bytes(b"x" * (MAX_SUMMARY_BYTES - 5_000))
    first = project.run()
    said = commands(first.out)
    assert [level for level, _, _ in said] == ["error"] * MAX_ANNOTATIONS + ["notice"]
    assert "120 more" in said[-1][2]
    summary = github.read_bytes()
    assert len(summary) <= MAX_SUMMARY_BYTES and b"size limit" in summary
    assert summary.count(b"<details>") == summary.count(b"</details>") > 0

    github.unlink()
    project.write("suites/s.yaml", old + "  - {name: new, user: Hi., fake: [say: a], expect: {reply: b}}")
    [(_, properties, _)] = commands(project.run("--baseline", first.folder).out)
    assert "new" in properties["title"] and "130 failures allowed" in github.read_text("utf-8")


def test_missing_cassettes_are_told_once_and_a_lost_summary_changes_no_verdict(project, github):
    project.write("suites/s.yaml", "cases: [{name: c, each: [id: 1, id: 2], user: Hi., expect: {reply: b}}]")
    ran = project.run("--model", "openai:m", GITHUB_STEP_SUMMARY="no/folder", GITHUB_WORKSPACE="/elsewhere")
    (_, properties, message), (level, _, _) = commands(ran.out)
    assert "2 cases" in message and "agentbench record" in message and "file" not in properties
    assert (level, ran.code) == ("warning", 3)


def test_an_invalid_suite_is_annotated_without_secrets(project, github):
    project.write("suites/s.yaml", "cases:\n  - {name: c, user: Hi., expect: {rply: b}, hush4f9a8b7c6d: 1}")
    ran = project.run(SERVICE_TOKEN="hush4f9a8b7c6d")
    said = commands(ran.out)
    assert ran.code == 2 and len(said) == 2 and "hush4f9a8b7c6d" not in ran.out
    assert (said[0][1]["line"], said[0][2]) == ("2", "unknown key `rply`\nDid you mean `reply`?")
    assert commands(project.run(GITHUB_ACTIONS="").out) == []


@pytest.mark.skipif(not shutil.which("actionlint"), reason="needs actionlint")
def test_the_documented_workflows_pass_actionlint():
    def lint(text):
        return subprocess.run(["actionlint", "-"], input=text, capture_output=True, encoding="utf-8")

    page = (ROOT / "docs/ci.md").read_text("utf-8")
    workflows = re.findall(r'^```yaml title="\.github/workflows/.*?\n(.*?)^```$', page, re.M | re.S)
    assert workflows
    for workflow in workflows:
        assert (done := lint(workflow)).returncode == 0, done.stdout
        assert lint(workflow.replace("runs-on", "run-on")).returncode == 1


def test_the_documented_workflows_name_the_model_that_they_run():
    """Without `--model`, a suite from `init` runs on the fake, and a changed prompt passes."""
    steps = re.findall(
        r"^ +.*agentbench run .*|^ +options=.*", (ROOT / "docs/ci.md").read_text("utf-8"), re.M
    )
    assert len(steps) > 2 and all("--model" in step or "${options[@]}" in step for step in steps)


def test_the_summary_counts_cases_and_not_their_trials(project, github):
    project.write("suites/s.yaml", "cases: [{name: wrong, user: Hi., fake: [say: a], expect: {reply: b}}]")
    project.run("--repeat", "3")
    assert "agentbench: 1 of 1 case failed" in github.read_text("utf-8")


def test_a_stale_judge_does_not_hide_a_failed_check(monkeypatch, capsys):
    monkeypatch.delenv("GITHUB_STEP_SUMMARY", raising=False)
    results = [result("c", "error", error_info=STALE, checks=[check("the reply is rude")])]
    report_to_github(results, run_of(results), {}, None)
    [failure, stale] = [message for _, _, message in commands(capsys.readouterr().out)]
    assert "the reply is rude" in failure and "recorded 1, now 2" in stale
