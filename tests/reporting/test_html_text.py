"""Whatever users and models wrote stays text in the report, in Chromium."""

import json
import shlex

import pytest
from reporting.html_samples import call, check, result, run_of, turn

from agentbench.analysis.comparison import compare
from agentbench.reporting.html import write_report

expect = pytest.importorskip("playwright.sync_api", reason="needs Playwright").expect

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
    page.get_by_role("link", name="Raw").click()
    for line, text in enumerate(HOSTILE):
        expect(page.locator(".bubble.verbatim")).to_have_count(2)
        expect(page.locator(".meta code")).to_have_text(f"a.yaml:{line}")
        shown = page.locator("h1, .bubble, .tool, .message, .output, .note, .string, .copyable pre")
        *texts, command = map(json.loads, shown.evaluate_all(TEXT_OF))
        assert [text] * 7 == [each for each in texts if each[0] != '"']
        if not text.isprintable():  # The command escapes such characters, as the terminal's does.
            page.keyboard.press("j")
            continue
        assert shlex.split(command) == [
            "agentbench",
            "run",
            "a.yaml",
            "--case",
            f"{text} › {text}",
            "--model",
            text.split("+")[0],
        ]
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


def test_an_image_is_shown_from_whichever_result_holds_it_and_nothing_is_fetched(show):
    pixel = "data:image/gif;base64,R0lGODlhAQABAAAAACH5BAEKAAEALAAAAAABAAEAAAICTAEAOw=="
    holder = result("holds", images={"a": pixel, "b": "missing.png"})
    page = show([holder, result("shows", "failed", turns=[turn(images=["a", "b", "c"])])])
    page.locator(".row").first.click()
    expect(page.locator(".images img")).to_have_count(1)
    expect(page.locator(".images img")).to_have_js_property("naturalWidth", 1)
