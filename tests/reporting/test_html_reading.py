"""Reading a long conversation and getting around in the report, in Chromium."""

import pytest
from reporting.html_samples import DETAILED, MIXED, REPLY, call, check, result, turn

expect = pytest.importorskip("playwright.sync_api", reason="needs Playwright").expect

CASE = "in=greeter&case=detailed"


def test_a_failure_stands_on_top_and_links_to_its_turn(show):
    page = show([DETAILED], CASE)
    expect(page.locator(".problems")).to_be_in_viewport()
    expect(page.locator(".problems :is(.wanted, .got)")).to_have_text(["4 (number)", '"4" (text)'])
    expect(page.locator(".problems .got mark")).to_have_text(['"', '"', "text"])
    expect(page.locator(".outline a.failed")).to_have_text("27Question 27")
    page.get_by_role("link", name="Turn 27 ↓").click()
    expect(page.locator("[data-turn='27'] .check.failed")).to_be_in_viewport()
    page.reload()
    expect(page.locator("[data-turn='27'] .check.failed")).to_be_in_viewport()
    page.locator(".outline a").nth(1).click()
    expect(page.locator(".turn .stop")).to_contain_text(["waits for approval", "Paused"])
    expect(page.locator("[data-turn='2']")).to_be_in_viewport()


def test_markdown_and_json_are_laid_out_and_inert(show):
    page = show([DETAILED], CASE)
    reply = page.locator("[data-turn='1'] .agent .bubble").last
    expect(reply.locator("strong, td")).to_have_text(["table", "Ada", "4"])
    expect(reply.locator("a")).to_have_attribute("href", "https://example.com/menu")
    expect(reply.locator("img, script, b")).to_have_count(0)
    expect(reply).to_contain_text("[this](javascript:alert(1)), ![a pixel](missing.png) and <b>raw</b>")
    expect(reply.locator(".json .key")).to_have_text(['"guest"', '"seats"', '"area"', '"note"'])

    value = page.locator("[data-turn='1'] .outcome .json")
    expect(value.locator(".json-line")).to_have_text(['"2027": 1.0,', '"10": [30.0],', "}"])
    value.get_by_text('"rows"').click()
    expect(value.get_by_role("button", name="Show more (10 left)")).to_be_visible()
    page.evaluate("() => { navigator.clipboard.writeText = async (text) => { window.copied = text } }")
    value.get_by_role("button", name="Copy").click()
    assert page.evaluate("copied").startswith('{\n  "2027": 1.0,\n  "10": [\n    30.0\n')

    page.get_by_role("link", name="Raw").click()
    expect(reply).to_have_js_property("textContent", REPLY)


def test_all_that_the_model_got_and_took_is_shown(show):
    page = show([DETAILED], CASE)
    expect(page.locator(".history .step")).to_contain_text(["Earlier words", 'greet who: "Ada"', "greeted"])
    expect(page.locator(".history img")).to_have_js_property("naturalWidth", 1)
    for summary in ("Instructions", "1 tool offered", "Reasoning", "Time line · 4.0 s · 2,500 tokens in"):
        page.get_by_text(summary).click()
    expect(page.locator(".inset")).to_contain_text(
        ["You are the concierge.", "Books a table.", "I should book."]
    )
    expect(page.get_by_text("One moment.")).to_be_visible()
    expect(page.locator(".span")).to_have_text(
        ["Model1.5 s1,200 in, 7 out", "book500 ms", "Model2.0 s1,300 in, 9 out"]
    )
    assert page.locator(".span .lane span").evaluate_all(
        "(bars) => bars.map((bar) => bar.style.marginLeft)"
    ) == [
        "0%",
        "37.5%",
        "50%",
    ]


def test_search_finds_what_is_on_the_screen_and_unfolds_it(show):
    page = show([*MIXED, DETAILED])
    for text, marked in [
        ("greeter › detailed", "greeter › detailed"),
        ("booking.book", "booking.book"),
        ("num_people: 4", "num_people: 4"),
        ("price: 30.0", "price: 30.0"),
        ("your table is", "Your **table** is"),
        ("concierge", "concierge"),
        ("the needle", "the needle"),
    ]:
        page.get_by_label("Search").fill(text)
        expect(page.locator(".row .name")).to_have_text(["greeter › detailed"])
        page.wait_for_function(
            "(text) => [...document.querySelectorAll('mark')].map((m) => m.textContent).join('') === text",
            arg=marked,
        )
    expect(page.locator(".tabs a")).to_have_text(["All1", "Failed1", "Errors0", "Passed0", "Skipped0"])
    page.locator(".row").click()
    expect(page.locator(".json mark.hit")).to_be_in_viewport()


def test_side_by_side_marks_what_differs(show):
    def trial(model, verdict, people, free, reply, instructions):
        calls = [
            call(
                "book",
                {"area": "in", "people": people},
                {"pad": "x" * 900, "deep": [{"pad": "y" * 80, "free": free}]},
            )
        ]
        requests = [{"turn": 1, "round": 0, "instructions": model}]
        turns, shared = [turn(reply=reply, calls=calls)], {model: instructions}
        return result(verdict=verdict, model=model, turns=turns, model_calls=requests, shared=shared)

    results = [
        trial("a", "passed", 4, True, "Booked for four.", "Be kind."),
        trial("b", "failed", "4", False, "Booked for nobody.", "Be brief."),
    ]
    page = show(results, "in=greeter&case=greets&on=a&vs=b")
    expect(page.locator("mark.differs:visible")).to_have_text(
        ["kind", "brief", "4", "true", "four", '"4"', "false", "nobody"]
    )
    expect(page.locator("h1 .icon")).to_have_count(0)


def test_back_keeps_open_lists_position_and_focus(show):
    results = [result(f"row {n}", "failed" if n < 30 else "passed") for n in range(130)]
    page = show(results)
    expect(page.locator(".group .row")).to_have_count(10)
    page.locator(".why summary").nth(4).click()
    page.get_by_role("button", name="Show more").click()
    row = page.get_by_role("link", name="row 120")
    row.scroll_into_view_if_needed()
    top = page.evaluate("scrollY")
    row.click()
    expect(page.locator(".stepper .where")).to_have_text("121 of 130")
    page.go_back()
    expect(row).to_be_focused()
    assert page.evaluate("scrollY") == top > 0
    expect(page.locator(".why[open]")).to_have_count(2)

    page.get_by_role("link", name="Show all with this cause").click()
    expect(page.locator(".row")).to_have_count(30)
    page.get_by_role("link", name="row 28").click()
    expect(page.locator("h1")).to_have_text("row 28")
    page.reload()
    page.get_by_role("link", name="Next").click()
    expect(page.locator(".stepper .where")).to_have_text("30 of 30")
    expect(page.get_by_role("link", name="Next")).to_have_count(0)


def test_a_new_failure_comes_first_and_has_a_tab(show):
    results = [result(f"row {n}", "failed", checks=[check("no", kind="reply")]) for n in range(30)]
    keys = [["greeter", each["case"], "small"] for each in results]
    baseline = {"new": [keys.pop(18)], "more_frequent": [], "known": keys}
    page = show(results, run={"baseline": baseline, "tolerated": keys})
    expect(page.locator("h1")).to_have_text("1 new failure, 29 known")
    expect(page.locator(".group > h2 .badge")).to_have_text(["New", "Known"])
    expect(page.locator(".row .name").first).to_have_text("greeter › row 18")
    page.get_by_label("Search").fill("row 1")
    expect(page.locator(".group .size")).to_have_text(["1 case", "10 cases"])
    page.get_by_role("link", name="New 1").click()
    expect(page.locator(".row .name")).to_have_text(["greeter › row 18"])


def test_each_case_has_the_command_that_helps(show):
    info = {
        "kind": "cassette",
        "detail": "changed: x\n  recorded  one two\n  now       one three",
        "hint": "",
        "turn": 1,
    }
    stale = [result(f"row {n}", "error", error="stale", error_info=info) for n in range(9)]
    trials = [result("refund", "failed" if n == 3 else "passed", trial=n, variant="terse") for n in (1, 2, 3)]
    skipped = [result("later", "skipped", trial=n) for n in (1, 2, 3)]
    page = show([*stale, *trials, *skipped], run={"command": ["agentbench", "run", "--timeout=9"]})
    expect(page.locator(".group .detail mark")).to_have_text(["two", "three"])
    record = "agentbench record suites/greeter.yaml{} --model small --timeout 9"
    expect(page.locator(".group .copyable")).to_have_text(record.format(""))
    expect(page.get_by_role("link", name="later")).not_to_contain_text("passed")
    page.get_by_role("link", name="row 8").click()
    expect(page.locator(".copyable")).to_have_text(record.format(' --case "greeter › row 8"'))
    page.get_by_role("link", name="Next").click()
    expect(page.locator(".copyable")).to_have_text(
        'agentbench run suites/greeter.yaml --case "greeter › refund" '
        "--model small --variant terse --trial 3 --timeout 9"
    )


def test_a_command_never_breaks_inside_an_option(show):
    page = show([result("refund", "failed")], "in=greeter&case=refund")
    broken_at = """(pre) => {
        const texts = document.createTreeWalker(pre, NodeFilter.SHOW_TEXT);
        while (!texts.nextNode().data.includes("--case"));
        const option = new Range(), start = texts.currentNode.data.indexOf("--case");
        option.setStart(texts.currentNode, start);
        option.setEnd(texts.currentNode, start + "--case".length);
        return Array.from({ length: 50 }, (_, n) => n + 10).filter((width) => {
            pre.style.flex = `0 0 ${width}ch`;
            return option.getClientRects().length > 1;
        });
    }"""
    assert page.locator(".copyable pre").evaluate(broken_at) == []


def test_numbers_and_lines_do_not_run_together(show):
    checks, turns = [check("other arguments:\n  a  got 4\n  b  got 5")], [turn(reply="It is *so*: 2*3*4")]
    page = show([result("sum", "failed", checks=checks, turns=turns)])
    expect(page.locator(".why > summary > .preview")).to_have_text("other arguments: a got 4 · b got 5")
    page.locator(".row").click()
    expect(page.locator(".agent .bubble")).to_have_text("It is so: 2*3*4")


def test_short_json_in_a_text_is_coloured_and_keeps_its_layout(show):
    reply = 'I sent {"seats":4.0, "at": "8"} on.'
    turns = [turn(reply=reply, calls=[call("book", result='Got {"ok": true}')])]
    page = show([result(turns=turns)], "in=greeter&case=greets")
    expect(page.locator(".agent .bubble")).to_have_text(reply)
    expect(page.locator(".inline-json .key")).to_have_text(['"ok"', '"seats"', '"at"'])
    expect(page.locator(".inline-json .literal")).to_have_text(["true", "4.0"])


def test_a_result_stands_in_the_turn_that_approved_its_call(show):
    refund, mail = call("refund", {}, "refunded", 1, resumed_in=2), call("mail", {}, "sent", 2, unasked=True)
    turns = [turn("Refund", "", [refund], stop="paused"), turn("[approve: true]", "Done.", [mail])]
    page = show([result("detailed", turns=turns)], CASE)
    expect(page.locator("[data-turn='1'] .outcome .value")).to_have_text(["waits for approval"])
    expect(page.locator("[data-turn='2'] .outcome")).to_contain_text(["refunded", "sent"])
    expect(page.locator("[data-turn='2'] .signature").last).to_contain_text("no model asked")
