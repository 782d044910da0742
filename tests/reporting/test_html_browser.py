"""The list of results and the page of a case, in Chromium."""

import json

import pytest
from reporting.html_samples import MIXED, call, check, result, turn

from agentbench.reporting.html import spool
from agentbench.results import read_results

expect = pytest.importorskip("playwright.sync_api", reason="needs Playwright").expect


def names(page):
    return page.locator(".row .name")


def test_it_opens_with_the_verdict_and_every_reason(show):
    page = show(MIXED)
    expect(page.locator("h1")).to_have_text("1 of 5 cases failed, 1 could not be judged")
    expect(page.locator(".hero .badge")).to_have_text(["Replayed · 4", "Fake model · 1"])
    expect(names(page)).to_have_text(
        ["booking › books", "greeter › stale", "first", "row 2", "row 10", "later"]
    )
    reasons = ['expected 4, got "4"', "suites/booking.yaml:41:17", "- call: book", "the cassette is stale"]
    for text in [*reasons, "recorded 1, now 2", "Record it again.", "not built yet"]:
        expect(page.get_by_text(text).last).to_be_visible()


def test_a_run_that_stopped_says_why_and_is_not_green(show):
    page = show([result()], run={"stopped": "interrupted", "planned": 4, "exit_code": 130})
    expect(page.locator(".hero")).to_contain_text("Stopped early: interrupted. Only 1 of 4 planned trials")
    expect(page.locator("h1 .icon")).to_have_class("icon error")


def test_an_empty_run_has_all_its_pages(show):
    page = show([], run={"exit_code": 5})
    expect(page.locator("h1")).to_have_text("No case ran")
    page.get_by_role("link", name="Tools").click()
    expect(page.get_by_text("No tool was offered")).to_be_visible()


def test_filters_live_in_the_url(show):
    page = show(MIXED)
    for name, value, found in [
        ("suite", "booking", "booking › books"),
        ("model", "large", "first"),
        ("tag", "smoke", "row 2"),
        ("tool", "book", "booking › books"),
    ]:
        page.get_by_label(f"Filter by {name}").select_option(value)
        expect(names(page)).to_have_text([found])
        assert page.url.endswith(f"#{name}={value}")
        page.get_by_text("Clear filters").click()
        expect(names(page)).to_have_count(6)
    page.get_by_label("Search").fill("signorè <3")
    expect(names(page)).to_have_text(["row 2"])
    page.get_by_role("link", name="Passed 1").click()
    page.reload()
    expect(names(page)).to_have_text(["row 2"])
    expect(page.locator(".tabs [aria-current]")).to_have_text("Passed1")
    page.get_by_label("Search").fill("model_calls")  # a field of the record, and nothing a reader sees
    expect(page.get_by_text("No case fits these filters.")).to_be_visible()


def test_the_keyboard_reaches_a_case_and_comes_back(show):
    page = show(MIXED, "verdict=passed")
    expect(names(page)).to_have_count(3)
    for key in ("j", "j", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("h1")).to_have_text("row 2")
    page.keyboard.press("j")
    expect(page.locator("h1")).to_have_text("row 10")
    page.keyboard.press("Escape")
    expect(page.get_by_role("link", name="row 2")).to_be_focused()
    expect(names(page)).to_have_count(3)
    page.keyboard.press("/")
    expect(page.get_by_label("Search")).to_be_focused()


def test_a_case_reads_as_a_conversation(show):
    calls = [
        call("plan", agent="Boss"),
        call("clock", round=1, parent="plan"),
        call("sky", round=3, unobserved=True),
        call("car", round=3, error="no answer"),
        call("stray", round=4, parent="unknown"),
    ]
    messages = [
        {"text": "Planning", "round": 0, "agent": "Boss"},
        {"text": "Two steps", "round": 2, "parent": "plan"},
        {"text": "Done", "round": 5, "agent": "Clerk"},
    ]
    turns = [turn("Plan", "Done", calls, messages=messages), turn("Thanks", None, stop="max_rounds")]
    checks = [check("overall", True, None), check("on the second", turn=2), check("on the first", True)]
    case = result(
        "trip", "failed", turns=turns, checks=checks, output="debug 1", notes=["A field is redacted."]
    )
    page = show([case], "in=greeter&case=trip")
    first, second, overall, printed = page.locator(".turn").all()
    expect(first.locator("> .step > .speaker")).to_have_text(
        ["User", "Boss", "Boss calls", "Calls", "Calls", "Clerk", "Checks"]
    )
    expect(first.locator(".nested :is(.tool, .bubble)")).to_have_text(["clock", "Two steps"])
    expect(first.locator(".parallel .call")).to_contain_text(["result not observed", "no answer"])
    expect(first.locator(".check")).to_have_text(["on the first"])
    expect(second.locator(".stop, .check.failed")).to_contain_text(["max_rounds", "on the second"])
    expect(overall).to_contain_text("overall")
    expect(printed).to_contain_text("debug 1")
    expect(page.locator(".note")).to_have_text("A field is redacted.")
    expect(page.locator(".facts")).to_contain_text("Input tokens120Output tokens9Costunknown")


def test_a_lone_reply_stands_under_its_agents_name(show, project):
    case = "{name: greets, user: Hi, fake: [say: Hello], expect: {calls: []}}"
    project.write("suites/greeter.yaml", f"agent: {{name: Host}}\ncases: [{case}]")
    page = show(project.run().results, "in=greeter&case=greets")
    expect(page.locator(".agent .speaker")).to_have_text("Host")


def test_trials_stand_together_and_a_flaky_case_is_named(show):
    trials = [result("wobbly", "failed" if n == 2 else "passed", trial=n) for n in (3, 1, 2)]
    page = show([*trials, result("steady")], "verdict=flaky")
    expect(page.locator(".row")).to_contain_text(["Flaky: 2 of 3 passed"])
    page.locator(".row").click()
    expect(page.get_by_label("Trial", exact=True).get_by_role("link")).to_have_text(["1", "2", "3"])
    expect(page.locator(".check")).to_have_text("the reply is rude")
    page.get_by_role("link", name="passed 3").click()
    expect(page.locator(".check")).to_have_text("the reply fits")


def test_long_text_opens_on_request(show):
    page = show([result(turns=[turn(reply="word " * 20_000 + "the end")])], "in=greeter&case=greets")
    expect(page.locator(".agent")).not_to_contain_text("the end")
    page.get_by_role("button", name="Show all 100,007 characters").click()
    expect(page.locator(".agent")).to_contain_text("the end")


def test_a_packed_report_is_paged_and_searchable(show, monkeypatch):
    monkeypatch.setattr(spool, "PLAIN_BYTES", 0)
    monkeypatch.setattr(spool, "CHUNK_BYTES", 5_000)
    rows = [result(f"row {i}", turns=[turn(reply=f"é{i}é")]) for i in range(300)]
    page = show([*reversed(rows), result("row 300", "failed")])
    assert "é299é" not in page.content()
    expect(names(page)).to_have_text(["greeter › row 300", *(f"row {i}" for i in range(49))])
    page.get_by_role("button", name="Show more (251 left)").click()
    expect(names(page)).to_have_count(150)
    page.get_by_label("Search").fill("é299é")
    expect(names(page)).to_have_text(["row 299"])
    names(page).click()
    expect(page.locator(".agent .bubble")).to_have_text("é299é")


def test_a_file_that_is_cut_short_says_so(show, tmp_path):
    page = show(MIXED)
    path = tmp_path / "report.html"
    path.write_bytes(path.read_bytes().partition(b'<script type="application/json" id="cases-0">')[0])
    page.reload()
    expect(page.locator("main")).to_contain_text("The file is cut short.")


def test_light_and_dark(show):
    page = show(MIXED)
    light, dark = "rgb(248, 248, 246)", "rgb(17, 18, 20)"
    expect(page.locator("html")).to_have_css("background-color", light)
    page.emulate_media(color_scheme="dark")
    expect(page.locator("html")).to_have_css("background-color", dark)
    page.get_by_label("Switch between light and dark").click()
    page.reload()
    expect(page.locator("html")).to_have_css("background-color", light)


def test_a_line_with_only_the_promised_keys_is_shown(show, tmp_path):
    calls = [{"name": name, "args": {}, "result": None, "error": None} for name in ("look", "book")]
    promised = ("suite", "case", "model", "trial", "source", "verdict", "error")
    bare = {key: result(verdict="failed")[key] for key in promised}
    bare |= {"checks": [{"passed": False, "message": "no table"}], "turns": [turn(calls=calls)]}
    (tmp_path / "results.jsonl").write_text(json.dumps(bare))
    page = show(list(read_results(tmp_path)), run={"notes": ["One shard is missing."]})
    expect(page.locator(".note, .why .reasons")).to_have_text(["One shard is missing.", "“Hello”no table"])
    names(page).click()
    expect(page.locator(".said > .call .tool")).to_have_text(["look", "book"])
    expect(page.locator(".check")).to_have_text("no table")
