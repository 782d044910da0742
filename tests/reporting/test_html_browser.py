"""The report's pages, in Chromium."""

import json
import shlex

import pytest
from reporting.html_samples import call, check, result, run_of, turn

from agentbench.analysis import compare
from agentbench.reporting.html import catalogue, write_report

expect = pytest.importorskip("playwright.sync_api", reason="needs Playwright").expect

QUOTE = {"file": "suites/booking.yaml", "line": 41, "column": 17, "lines": ["  - call: book", "    args: {}"]}
STALE = {"kind": "cassette", "detail": "recorded 1, now 2", "hint": "Record it again.", "turn": None}
BOOK = {"name": "book", "enums": {"place": ["indoor", "dehor"]}}
MIXED = [
    result("row 10", line=9),
    result("stale", "error", line=20, error="the cassette is stale", error_info=STALE, source="fake"),
    result("row 2", line=9, tags=["smoke"], turns=[turn(reply="Buongiorno, SIGNORÈ <3")]),
    result("later", "skipped", line=30, skip="not built yet", turns=[], checks=[]),
    result("first", line=2, model="large"),
    result(
        "books",
        "failed",
        suite="booking",
        tools=[BOOK, {"name": "cancel"}],
        turns=[turn(calls=[call("book", {"place": "dehor"}, args_checked=True)])],
        checks=[check('book had other arguments:\n  people  expected 4, got "4"', quote=QUOTE)],
    ),
]


def names(page):
    return page.locator(".row .name")


def fits_the_screen(page):
    return page.evaluate("document.documentElement.scrollWidth <= document.documentElement.clientWidth")


def test_it_opens_with_the_verdict_and_every_reason(show):
    page = show(MIXED)
    expect(page.locator("h1")).to_have_text("1 of 5 cases failed, 1 could not be judged")
    expect(page.locator(".hero .badge")).to_have_text(["Replayed · 4", "Fake model · 1"])
    expect(names(page)).to_have_text(
        ["booking › books", "greeter › stale", "first", "row 2", "row 10", "later"]
    )
    reasons = ['expected 4, got "4"', "suites/booking.yaml:41:17", "- call: book", "the cassette is stale"]
    for text in [*reasons, "recorded 1, now 2", "Record it again.", "not built yet"]:
        expect(page.get_by_text(text)).to_be_visible()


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
    page.get_by_role("link", name="Passed 3").click()
    page.reload()
    expect(names(page)).to_have_text(["row 2"])
    expect(page.locator(".tabs [aria-current]")).to_have_text("Passed3")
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


def test_trials_stand_together_and_a_flaky_case_is_named(show):
    trials = [result("wobbly", "failed" if n == 2 else "passed", trial=n) for n in (3, 1, 2)]
    page = show([*trials, result("steady")], "verdict=flaky")
    expect(page.locator(".row")).to_contain_text(["Flaky: 2 of 3 passed"])
    page.locator(".row").click()
    expect(page.get_by_label("Trial", exact=True).get_by_role("link")).to_have_text(["1", "2", "3"])
    expect(page.locator(".check")).to_have_text("the reply is rude")
    page.get_by_role("link", name="passed 3").click()
    expect(page.locator(".check")).to_have_text("the reply fits")


HOSTILE = [
    "</script><script>document.title = 'owned'</script>",
    "<!--<script>",
    '<img src="missing.png" onerror="document.title = 1"> &amp; <b>bold</b>',
    "lone \ud800 surrogate",
    "line\u2028and\u2029paragraph",
    "__proto__",
    "constructor",
    "{title} {0} %b $& \\u003c \\ 100% a+b #x&y='z' $(id)",
]
TEXT_OF = "(nodes) => nodes.map((node) => JSON.stringify(node.textContent))"  # keeps lone surrogates


def test_text_stays_text(show):
    def everywhere(text, line):
        turns = [turn(text, text, [call(text, {text: text}, {text: [text]})])]
        texts = {"suite": text, "model": text, "tags": [text], "output": text, "notes": [text]}
        return result(text, "failed", turns=turns, checks=[check(text)], file="a.yaml", line=line, **texts)

    results = [everywhere(text, line) for line, text in enumerate(HOSTILE)]
    page = show(results, run={"command": HOSTILE, "stopped": HOSTILE[0]}, comparison=compare({"a": results}))
    page.locator(".row").first.click()
    for line, text in enumerate(HOSTILE):
        expect(page.locator(".meta code")).to_have_text(f"a.yaml:{line}")
        shown = page.locator("h1, .bubble, .tool, .message, .output, .note, .string, .copyable pre")
        *texts, command = map(json.loads, shown.evaluate_all(TEXT_OF))
        assert [text] * 7 == [each for each in texts if each[0] != '"']
        assert shlex.split(command) == ["agentbench", "run", "a.yaml", "-k", text, "--model", text]
        page.keyboard.press("j")
    for name in ("Comparison", "Tools", "Results"):
        page.get_by_role("link", name=name, exact=True).click()
        expect(page.locator("main")).to_contain_text(HOSTILE[2])
        expect(page.locator("main :is(img, script)")).to_have_count(0)
    for text in HOSTILE[:3] + HOSTILE[4:]:
        page.get_by_label("Search").fill(text)
        expect(page.locator(".status")).to_contain_text("1 of 8 cases")
    assert page.title().endswith("agentbench")


def test_values_keep_their_digits_and_types(show):
    args = {
        "id": 2**64 + 1,
        "text": "4",
        "number": 4,
        "nan": float("nan"),
        "deep": {"__proto__": [-(10**400)]},
    }
    reason = 'expected "x", got "`x`"'
    case = result(verdict="failed", turns=[turn(calls=[call("f", args)])], checks=[check(reason)])
    page = show([case], "in=greeter&case=greets")
    expect(page.locator(".argument")).to_contain_text(
        [f"id: {2**64 + 1}", 'text: "4"', "number: 4", 'nan: "NaN"', f"-{10**400}"]
    )
    expect(page.locator(".message")).to_have_text(reason)


def test_long_text_opens_on_request(show):
    page = show([result(turns=[turn(reply="word " * 20_000 + "the end")])], "in=greeter&case=greets")
    expect(page.locator(".agent")).not_to_contain_text("the end")
    page.get_by_role("button", name="Show all 100,007 characters").click()
    expect(page.locator(".agent")).to_contain_text("the end")


def test_a_packed_report_is_paged_and_searchable(show, monkeypatch):
    monkeypatch.setattr(catalogue, "PLAIN_BYTES", 0)
    monkeypatch.setattr(catalogue, "CHUNK_BYTES", 5_000)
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


def test_the_policy_refuses_what_the_report_did_not_bring(browser_context, tmp_path):
    path = tmp_path / "report.html"
    write_report(path, [], run_of([]))
    (tmp_path / "dot.svg").write_text('<svg xmlns="http://www.w3.org/2000/svg"/>')
    planted = b'<img src="dot.svg"><script>document.title = "owned"</script></body>'
    path.write_bytes(path.read_bytes().replace(b"</body>", planted))
    with browser_context.new_page() as page:
        page.goto(path.as_uri())
        assert page.title() == "No case ran · agentbench"
        assert page.evaluate("document.images[0].naturalWidth") == 0


def test_light_and_dark(show):
    page = show(MIXED)
    light, dark = "rgb(248, 248, 246)", "rgb(17, 18, 20)"
    expect(page.locator("html")).to_have_css("background-color", light)
    page.emulate_media(color_scheme="dark")
    expect(page.locator("html")).to_have_css("background-color", dark)
    page.get_by_label("Switch between light and dark").click()
    expect(page.locator("html")).to_have_css("background-color", light)


def test_tool_coverage_shows_the_gaps(show):
    page = show(MIXED, "page=coverage")
    book, cancel = page.locator("tbody tr").all()
    expect(book.locator(".mark")).to_have_text(["1 call", "Yes", "Never"])
    expect(book.locator(".unseen")).to_have_text('"indoor" never seen')
    expect(cancel.locator(".mark")).to_have_text(["Never"] * 3)
    book.get_by_role("link").click()
    expect(names(page)).to_have_text(["booking › books"])


def contest():
    def trial(i, model, people, **more):
        parallel = [call("sky"), call("car")][:: 1 if model == "large" else -1]
        turns = [turn(calls=parallel), turn("Book", calls=[call("book", {"people": people}, round=2)])]
        checks = [check("people is 4", people == 4, 2, kind="wrong_argument")]
        verdict = "passed" if people == 4 else "failed"
        return result(f"table {i}", verdict, model=model, turns=turns, checks=checks, **more)

    return [trial(i, "large", 4, cost=0.004) for i in range(12)] + [
        trial(i, "small", "4" if i > 1 else 4) for i in range(12)
    ]


def test_the_comparison_gives_the_verdict_and_its_grounds(show):
    results = contest()
    page = show(results, "page=comparison", comparison=compare({"run": results}))
    expect(page.locator(".pair h2")).to_have_text("Worse: small against large")
    expect(page.locator(".pair summary")).to_have_text("10 cases got worse")
    expect(page.locator(".rate .muted")).to_contain_text(["100% (", "17% ("])
    expect(page.locator(".kind")).to_have_text("wrong argument10")

    band = page.locator(".plot .band").bounding_box()
    priced, unpriced = (dot.bounding_box()["x"] for dot in page.locator(".plot circle").all())
    assert priced < band["x"] < unpriced
    expect(page.locator(".plot title")).to_contain_text(["cost $0.004", "cost unknown"])

    expect(page.locator(".grid tbody tr")).to_have_count(12)
    page.get_by_role("link", name="Where they differ").click()
    expect(page.locator(".grid tbody tr")).to_have_count(10)
    page.locator(".cell.failed").last.click()
    expect(page.locator("h1")).to_have_text("table 11")
    expect(page.locator(".parting")).to_have_text("They part in turn 2")
    expect(page.locator(".side .argument")).to_have_text(['people: "4"', "people: 4"])


def test_a_comparison_with_nothing_judged_shows_no_figure(show):
    results = [result(model=model, source="fake") for model in "ab"]
    page = show(results, "page=comparison", comparison=compare({"run": results}))
    expect(page.locator(".pair")).to_contain_text("cannot be compared")
    expect(page.locator(".chart")).to_have_count(0)
    expect(page.locator("main")).not_to_contain_text("NaN")


def test_every_page_fits_a_phone(show):
    long = "x" * 200
    wide = result(long, "failed", suite=long, model=long, tags=[long], turns=[turn(long, long, [call(long)])])
    results = [*contest(), *MIXED, wide]
    page = show(results, comparison=compare({"run": results}))
    page.set_viewport_size({"width": 375, "height": 700})
    for at, title in [
        ("page=coverage", "Tool coverage"),
        ("page=comparison", "Comparison"),
        (f"in={long}&case={long}", long),
        ("in=greeter&case=table 5&vs=small", "table 5"),
        ("", "failed"),
    ]:
        page.evaluate("(at) => { location.hash = at }", at)
        expect(page.locator("h1")).to_contain_text(title)
        assert fits_the_screen(page), at
