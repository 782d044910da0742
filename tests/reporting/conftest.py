"""A real browser for the HTML report's tests."""

import shutil

import pytest
from reporting.html_samples import run_of

from agentbench.reporting.html import write_report

QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]


# Playwright keeps an event loop running in this thread, so it must not outlive a module of tests.
@pytest.fixture(scope="module")
def browser_context():
    playwright = pytest.importorskip("playwright.sync_api", reason="needs Playwright")
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs Chromium on PATH")
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=chromium, args=QUIET)
        yield browser.new_context()
        browser.close()


@pytest.fixture
def show(browser_context, tmp_path):
    """Writes a report and opens it. A script error, a CSP violation or a request fails the test."""
    page = browser_context.new_page()
    path = tmp_path / "report.html"
    trouble = []
    page.on("pageerror", trouble.append)
    page.on("console", trouble.append)
    page.on(
        "request",
        lambda request: request.url.partition("#")[0].endswith("/report.html") or trouble.append(request),
    )

    def open_report(results, at="", run=None, **pages):
        write_report(path, iter(results), run_of(results, **run or {}), **pages)
        page.goto(f"{path.as_uri()}#{at}")
        page.locator("h1").wait_for()
        return page

    yield open_report
    page.evaluate("() => { try { localStorage.clear() } catch {} }")
    page.close()
    assert not trouble
