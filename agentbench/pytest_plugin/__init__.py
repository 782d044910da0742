"""The pytest plugin. Every pytest run in the environment loads this file, so the rest loads on first use."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

from agentbench.pytest_plugin.options import NOTE, add_options, mode_of

if TYPE_CHECKING:
    from agentbench.pytest_plugin.fixture import AgentbenchFixture


def pytest_addoption(parser: pytest.Parser, pluginmanager: pytest.PytestPluginManager) -> None:
    add_options(parser)
    # pytest rewrites the asserts of a plugin's whole package. For ours that is a second on every fresh
    # install, spent for nothing, and there is no public way to decline.
    getattr(pluginmanager.rewrite_hook, "_must_rewrite", set()).discard("agentbench")


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers",
        "agentbench(http, volatile, known_tools, watch, tool_errors, max_requests): "
        "settings for the `agentbench` fixture, as in a suite.",
    )
    if mode_of(config) == "record":
        from agentbench.pytest_plugin import rerecording

        config.pluginmanager.register(rerecording)


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    if file_path.suffix.lower() not in (".yaml", ".yml"):
        return None
    from agentbench.pytest_plugin.finding import is_suite

    if not is_suite(file_path, parent.config):
        return None
    from agentbench.pytest_plugin.suites import SuiteFile

    return SuiteFile.from_parent(parent, path=file_path)


def pytest_collection_modifyitems(session: pytest.Session) -> None:
    if session.config.getoption("agentbench_variant"):
        from agentbench.pytest_plugin.suites import require_known_variants

        require_known_variants(session)


@pytest.fixture(autouse=True)
def _agentbench_keys(request: pytest.FixtureRequest) -> None:
    """Set the keys early, since a fixture that builds a client may come before `agentbench`."""
    if "agentbench" in request.fixturenames:
        from agentbench.pytest_plugin.lifetime import set_keys

        request.addfinalizer(set_keys(request.node).close)


@pytest.fixture(name="agentbench")
def _agentbench(request: pytest.FixtureRequest) -> Iterator["AgentbenchFixture"]:
    """Script the fake model, or play a cassette, around any code, and check what the model was asked."""
    from agentbench.pytest_plugin.lifetime import fixture_for

    yield from fixture_for(request.node)


def pytest_terminal_summary(terminalreporter: "pytest.TerminalReporter") -> None:
    """Print the tests' notes. They come in the reports, since xdist runs tests in other processes."""
    notes = [
        text
        for outcome in ("passed", "failed")
        for report in terminalreporter.stats.get(outcome, ())
        for name, text in getattr(report, "user_properties", ())
        if name == NOTE
    ]
    if notes:
        terminalreporter.section("agentbench")
        for note in dict.fromkeys(notes):
            terminalreporter.line(note)
