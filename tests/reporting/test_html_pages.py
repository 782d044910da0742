"""The report's pages for coverage, comparison and mutation, in Chromium."""

import pytest
from reporting.html_samples import DETAILED, MIXED, call, check, result, turn

from agentbench.analysis.comparison import compare
from agentbench.checks import Expect, Expectations
from agentbench.mutation import CaseMutations, mutate, summarise
from agentbench.specs import validate
from agentbench.transcript import Call, Tool, Transcript, Turn

expect = pytest.importorskip("playwright.sync_api", reason="needs Playwright").expect


def test_tool_coverage_shows_the_gaps(show):
    page = show(MIXED, "page=coverage")
    book, cancel = page.locator("tbody tr").all()
    expect(book.locator(".mark")).to_have_text(["1 call", "Yes", "Never"])
    expect(book.locator(".unseen")).to_have_text('"indoor" never seen')
    expect(cancel.locator(".mark")).to_have_text(["Never"] * 3)
    book.get_by_role("link").click()
    expect(page.locator(".row .name")).to_have_text(["booking › books"])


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
    page.get_by_text("10 cases got worse").click()
    page.locator(".pair").get_by_role("link", name="table 10").click()
    expect(page.locator("h1")).to_have_text("table 10")
    page.reload()
    page.get_by_role("link", name="Next").click()
    expect(page.locator(".stepper .where")).to_have_text("2 of 10")
    expect(page.locator(".side h3")).to_contain_text(["large", "small"])
    page.get_by_role("link", name="Back").click()
    page.get_by_role("link", name="Where they differ").click()
    expect(page.locator(".grid tbody tr")).to_have_count(10)
    page.locator(".cell.failed").last.click()
    expect(page.locator("h1")).to_have_text("table 11")
    expect(page.locator(".parting")).to_have_text("They part in turn 2")
    expect(page.locator(".side .argument")).to_have_text(['people: "4"', "people: 4"])


@pytest.mark.parametrize("cost", [None, 0.004])
def test_the_verdict_comes_first_and_no_difference_in_cost_has_no_chart(show, cost):
    results = [each | {"usage": each["usage"] | {"cost": cost}} for each in contest()]
    page = show(results, "page=comparison", comparison=compare({"run": results}))
    expect(page.locator(".pair, .chart")).to_contain_text(["Worse", "Pass rate"])
    expect(page.locator(".chart")).to_have_count(1)


def test_side_by_side_loses_no_step_and_no_reason(show):
    silent = result(model="a", turns=[turn(reply=None), turn("Again")])
    results = [silent, result(model="b", turns=[turn(reply="Only b says this"), turn("Again")])]
    results.append(silent | {"model": "c", "verdict": "failed", "checks": [check("too slow")]})
    page = show(results, "in=greeter&case=greets&on=a&vs=b")
    expect(page.locator(".parting")).to_have_text("They part in turn 1")
    expect(page.get_by_text("Only b says this")).to_be_visible()
    page.get_by_label("Side by side with").select_option("Beside c, trial 1 (failed)")
    expect(page.locator(".parting")).to_have_text("The two conversations are the same")
    expect(page.get_by_text("too slow")).to_be_visible()


def test_a_comparison_with_nothing_judged_shows_no_figure(show):
    results = [result(model=model, source="fake") for model in "ab"]
    page = show(results, "page=comparison", comparison=compare({"run": results}))
    expect(page.locator(".pair")).to_contain_text("cannot be compared")
    expect(page.locator(".chart")).to_have_count(0)
    expect(page.locator("main")).not_to_contain_text("NaN")


def findings():
    book = Call("book", {"people": 4}, id="1", result="done")
    transcript = Transcript([Turn("Book", "Booked for 4.", [book])], [Tool("book")])
    loose = Expectations([validate(Expect, {"calls": {"includes": ["book"]}})])
    place = {"file": "suites/booking.yaml", "line": 7}
    return summarise(
        [
            ({"suite": "greeter", "case": "first", **place}, mutate(loose, transcript, [])),
            (
                {"suite": "greeter", "case": "stale", **place},
                CaseMutations(not_mutated="the <b>cassette</b> is stale"),
            ),
        ]
    )


def test_a_case_that_one_model_did_not_get_judged_on_is_no_difference(show):
    results = [*contest(), result("down", model="large"), result("down", "error", model="small")]
    page = show(results, "page=comparison&only=different", comparison=compare({"run": results}))
    expect(page.locator(".grid tbody tr")).to_have_count(10)


def test_the_mutation_page_lists_every_survivor_with_its_remedy(show):
    mutation = findings()
    page = show(MIXED, mutation=mutation)
    page.get_by_role("link", name="See what the checks would miss").click()
    survivors = mutation["survivors"]
    expect(page.locator("h1")).to_have_text(f"{len(survivors)} wrong behaviours would pass")
    expect(page.locator(".survivors li")).to_contain_text([s["mutation"].replace("`", "") for s in survivors])
    expect(page.locator(".causes")).to_contain_text("A call is made twice: 1")
    twice = page.locator(".survivors")
    repeated = next(each for each in survivors if each["cause"] == "repeated")
    expect(twice.locator("pre")).to_contain_text(["- repeated: book", repeated["suggestion"]["yaml"]])
    expect(twice).to_contain_text("suites/booking.yaml:7")
    expect(page.get_by_role("region", name="Not mutated")).to_contain_text("the <b>cassette</b> is stale")
    twice.get_by_role("link").click()
    expect(page.locator("h1")).to_have_text("first")


def test_no_mutant_is_no_success(show):
    page = show([result()], "page=mutation", mutation=summarise([]))
    expect(page.locator("h1")).to_have_text("Nothing was scored")


def test_every_page_fits_a_phone(show):
    long = "x" * 200
    wide = result(long, "failed", suite=long, model=long, tags=[long], turns=[turn(long, long, [call(long)])])
    results = [*contest(), *MIXED, DETAILED, wide]
    page = show(results, comparison=compare({"run": results}), mutation=findings())
    page.set_viewport_size({"width": 375, "height": 700})
    for at, title in [
        ("page=coverage", "Tool coverage"),
        ("page=comparison", "Comparison"),
        ("page=mutation", "would pass"),
        (f"in={long}&case={long}", long),
        ("in=greeter&case=table 5&vs=small", "table 5"),
        ("in=greeter&case=detailed&q=needle", "detailed"),
        ("", "failed"),
    ]:
        page.evaluate("(at) => { location.hash = at }", at)
        expect(page.locator("h1")).to_contain_text(title)
        assert page.locator("html").evaluate("(html) => html.scrollWidth <= html.clientWidth"), at
        assert page.locator(".card.scroll").evaluate_all(
            "(all) => all.every((e) => e.scrollWidth <= e.clientWidth)"
        )


def test_the_exploration_page_lists_findings_and_what_was_not_tried(show):
    steps = [{"call": "book", "args": {"name": "<b>x</b>", "n": 2**63}}]
    state = [{"path": "desk.free", "before": "1", "after": "-1"}]
    finding = {"suite": "booking", "title": "first", "message": "It broke.", "steps": steps, "state": state}
    rule = {"rule": "calls: {never: [pay]}", "status": "not_broken", "text": "not broken in 9 tries"}
    tool = {"name": "pay", "calls": 4, "without_error": 0}
    suite = {"suite": "booking", "rules": [rule], "tools": [tool], "caveats": []}
    page = show(
        MIXED,
        "page=exploration",
        exploration={"seed": 0, "examples": 9, "findings": [finding], "suites": [suite]},
    )
    expect(page.locator("h1")).to_have_text("1 finding, 1 error")
    expect(page.locator(".survivors li")).to_have_text(f'book name: "<b>x</b>" n: {2**63}')
    expect(page.get_by_role("region", name="Rules")).to_contain_text("not broken in 9 tries")
    expect(page.get_by_role("region", name="Tools")).to_contain_text("Never")
