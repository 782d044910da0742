"""Has pytest show our failures in the command line's words, without a traceback of ours."""

import sys
from collections.abc import Generator

import pytest

from agentbench.errors import AgentbenchError, InvalidInputError, Position
from agentbench.redaction import Redactor
from agentbench.reporting.failure_summary import place, reason
from agentbench.reporting.failures import explain_usage
from agentbench.reporting.text import one_line
from agentbench.results import Result


class Failure(pytest.fail.Exception):  # type: ignore[name-defined, misc]
    def __init__(self, text: str, summary: str, position: Position | None) -> None:
        super().__init__(text, pytrace=False)
        self.summary, self.position = summary, position


def failure_of(result: Result, text: str) -> Failure:
    return Failure(text, reason(result), place(result))


def misuse(error: AgentbenchError, redactor: Redactor) -> Failure:
    first = error.problems[0] if isinstance(error, InvalidInputError) else error
    summary = one_line(redactor.text(first.message))
    return Failure(redactor.text(explain_usage(error)), summary, first.position)


def add_hooks(config: pytest.Config, module: str = __name__) -> None:
    """Register a module's hooks now, so that only a run that uses agentbench pays for them."""
    if not config.pluginmanager.has_plugin(module):
        config.pluginmanager.register(sys.modules[module], module)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(
    call: pytest.CallInfo[None],
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    """Put the reason into the short summary and JUnit's `message`, and the user's line into `--tb=line`."""
    report = yield
    failure = call.excinfo and call.excinfo.value
    if isinstance(failure, Failure) and (crash := getattr(report.longrepr, "reprcrash", None)):
        crash.message = failure.summary
        if failure.position:
            crash.path, crash.lineno = failure.position.file, failure.position.line
    return report
