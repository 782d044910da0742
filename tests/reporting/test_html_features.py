"""The report's pages for variants, trends, scores, rules and the judge, in Chromium."""

import json

import pytest
from reporting.html_samples import check, result, run_of

from agentbench.analysis.comparison import compare, label_of

expect = pytest.importorskip("playwright.sync_api", reason="needs Playwright").expect


def test_variants_and_scores_by_tag(show):
    def trial(n, variant):
        verdict, tags = "failed" if variant == "terse" and n else "passed", ["hard"] * (n > 1)
        return result(f"row {n}", verdict, variant=variant, tags=tags, scores={"overlap": n / 4})

    page = show([trial(n, variant) for n in range(4) for variant in ("base", "terse")], "page=variants")
    expect(page.get_by_role("region", name="Variants").locator("td")).to_have_text(["4 of 4", "1 of 4"])
    page.get_by_role("link", name="Scores").click()
    expect(page.locator("tbody tr")).to_contain_text(["All cases0.38 · 4 cases", "hard0.63 · 2 cases"])
    page.get_by_role("link", name="2 cases").last.click()
    expect(page.locator(".row .name")).to_have_text(["greeter › row 2", "greeter › row 3"])
    page.get_by_text("Clear filters").click()
    page.get_by_label("Filter by variant").select_option("base")
    expect(page.locator(".tabs a")).to_contain_text(["All4", "Failed0"])


def test_trends_say_since_when_a_case_fails(show):
    runs = {
        f"day{n}": [result("steady"), result("broke", "failed" if n > 2 else "passed")] for n in range(1, 5)
    }
    comparison = compare(runs)
    results = [each | {"label": label_of(comparison, name, each)} for name in runs for each in runs[name]]
    page = show(results, "page=trends", comparison=comparison)
    expect(page.locator(".plot circle title")).to_contain_text(["100%", "100%", "50%", "50%"])
    expect(page.locator(".histories li")).to_have_text(["greeter › broke · since day3"])
    page.get_by_role("link", name="day3: 0%").click()
    expect(page.locator(".problems")).to_contain_text("the reply is rude")


def test_a_rule_leads_to_the_logs_that_break_it(show):
    ids = {"one": "always.calls.never.1", "two": "always.calls.never.10"}
    logs = [result(name, "failed", source="log", checks=[check("no", id=id)]) for name, id in ids.items()]
    rule = {"judged": 2, "violations": 1, "rate": 0.5, "interval": [0.1, 0.9]}
    page = show(
        logs, run={"rules": [rule | {"id": id, "rule": f"never: {name}"} for name, id in ids.items()]}
    )
    expect(page.locator(".rules tbody tr").first).to_have_text("never: one1 of 250% (10% to 90%)")
    page.get_by_role("link", name="never: one").click()
    expect(page.locator(".row .name")).to_have_text(["greeter › one"])
    page.locator(".row").click()
    expect(page.locator(".about .badge")).to_have_text("Logs")
    expect(page.locator(".copyable")).to_have_count(0)


def test_marks_become_the_labels_that_calibrate_takes(show, project):
    def judged(name, met):
        finding = {
            "name": "polite",
            "criterion": "It is polite.",
            "turn": None,
            "met": met,
            "value": int(met),
        }
        return result(
            name, findings=[finding | {"votes": [int(met)], "reason": "It greets.", "evidence": "e"}]
        )

    results = [judged("a", True), judged("b", True), judged("c", False)]
    page = show(results, "in=greeter&case=a")
    for name, mark in zip("abc", ["Right", "Wrong", "Right"], strict=True):
        expect(page.locator("h1")).to_have_text(name)
        page.get_by_role("button", name=mark).click()
        page.keyboard.press("j")
    page.reload()
    expect(page.get_by_role("button", name="Right")).to_have_attribute("aria-pressed", "true")
    with page.expect_download() as download:
        page.get_by_role("button", name="Save 3 labels").click()
    download.value.save_as(project.root / download.value.suggested_filename)

    project.write("run/results.jsonl", "".join(json.dumps(each) + "\n" for each in results))
    project.write("run/run.json", json.dumps(run_of(results)))
    assert project.cli("calibrate", "run", "--labels", "labels.jsonl", "-o", "judge").code == 0
    page.goto((project.root / "judge/report.html").as_uri())
    expect(page.locator(".figure")).to_have_text(["67%", "0.40", "1 of 2", "0 of 1"])
    expect(page.locator(".disagreement")).to_have_text(["greeter › bFalse passIt greets."])


def test_a_failed_mutation_gate_is_the_headline_and_its_suggestions_paste_together(show, project):
    tools = "from agentbench import kernel_function\n@kernel_function\ndef book(n: int):\n    return n\n"
    project.write("suites/tools.py", tools)
    case = "  - name: a\n    user: Hi\n    fake: [{call: book, args: {n: 4}}, say: Booked for 4.]\n"
    head = "agent: {plugins: {t: 'tools.py:book'}}\nalways: {calls: {includes: [book]}}\ncases:\n"
    project.write("suites/s.yaml", head + case)
    ran = project.cli("mutate", "suites", "--fail-under", "95", folder="reports/mutation")
    assert ran.code == 1, ran
    page = show([])
    page.goto((ran.folder / "report.html").as_uri())
    expect(page.locator(".hero.failed h1")).to_contain_text("is below 95.0%")
    page.get_by_role("link", name="Mutation").click()
    expect(page.locator(".survivors")).to_have_count(1)
    pasted = "\n".join(page.locator(".survivors pre:visible").all_text_contents())
    project.write("suites/s.yaml", head + case + "".join(f"    {line}\n" for line in pasted.splitlines()))
    assert project.cli("mutate", "suites", "--fail-under", "95").code == 0
    plain = project.cli("mutate", "suites", "-o", "plain", folder="plain")
    page.goto((plain.folder / "report.html").as_uri())
    expect(page.locator("nav [aria-current]")).to_have_text("Mutation")
