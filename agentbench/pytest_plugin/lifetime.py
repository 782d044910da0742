"""Sets the `agentbench` fixture up, and finishes it when its test ends."""

from collections.abc import Generator, Iterator
from contextlib import ExitStack, chdir

import pytest

from agentbench.errors import UsageError
from agentbench.intercept import watch_secrets
from agentbench.pytest_plugin.failing import add_hooks
from agentbench.pytest_plugin.fixture import AgentbenchFixture
from agentbench.pytest_plugin.fixture_checks import FixtureChecks
from agentbench.pytest_plugin.options import mode_of
from agentbench.reporting.failures import explain_usage
from agentbench.runner.live.limits import Limits
from agentbench.runner.workspace import Workspace, with_variables

STALE = pytest.StashKey[bool]()  # whether the test's cassette turned out to be stale
_LIMITS = pytest.StashKey[Limits]()
_CHECKS = pytest.StashKey[FixtureChecks]()
_ENDING = pytest.StashKey[BaseException | None]()


def set_keys(item: pytest.Item) -> ExitStack:
    """Set the variables of `.env`, and dummy keys if offline. Live, a fixture may load the real ones."""
    workspace, exits = _workspace_of(item), ExitStack()
    if mode_of(item.config) == "replay":
        exits.enter_context(workspace.environment(offline=True))
    else:
        exits.enter_context(with_variables(workspace.projects[workspace.root].dotenv))
    return exits


def _workspace_of(item: pytest.Item) -> Workspace:
    try:
        with chdir(item.config.invocation_params.dir):  # the root, if no settings file names one
            return Workspace([item.path])
    except UsageError as error:
        raise pytest.fail.Exception(explain_usage(error), pytrace=False) from None


def fixture_for(item: pytest.Item) -> Iterator[AgentbenchFixture]:
    config = item.config
    add_hooks(config)
    add_hooks(config, __name__)
    workspace = _workspace_of(item)  # Read it anew, since a fixture may have set variables.
    watch_secrets(workspace.redactor)
    mode, limits = mode_of(config), config.stash.setdefault(_LIMITS, Limits())  # which hold across tests
    if mode == "record" and item.stash.get(STALE, False):
        mode = "record_all"
    fixture_checks = item.stash[_CHECKS] = FixtureChecks(item, workspace, limits, mode)
    item.stash[_ENDING] = pytest.skip.Exception("the test did not start")
    with workspace.environment(offline=mode == "replay"):
        try:
            yield AgentbenchFixture(fixture_checks)
            fixture_checks.end(item.stash[_ENDING])
        finally:
            item.stash[STALE] = fixture_checks.is_stale
            del item.stash[_CHECKS], item.stash[_ENDING]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, None, None]:
    """Finish the fixture within the test, so that a late fault fails the test and not its teardown."""
    if (fixture_checks := item.stash.get(_CHECKS, None)) is None:
        return (yield)
    ends_in_a_fixture = fixture_checks.block is not None
    item.stash[_ENDING] = None
    try:
        return (yield)
    except BaseException as error:
        item.stash[_ENDING] = error
        raise
    finally:
        if not ends_in_a_fixture:
            fixture_checks.end(item.stash[_ENDING])
