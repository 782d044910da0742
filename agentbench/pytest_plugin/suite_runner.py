"""One project's suites in a pytest run: one harness loads and runs them all."""

import gc
import sys
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path

import pytest

from agentbench.config import find_root
from agentbench.pytest_plugin.failing import add_hooks, set_aside
from agentbench.pytest_plugin.imports import SuiteImports
from agentbench.pytest_plugin.marks import mark_for
from agentbench.pytest_plugin.options import mode_of
from agentbench.reporting.text import safe
from agentbench.results import Result
from agentbench.runner import Entry, Harness, Job, Outcome
from agentbench.runner.deadlines import exit_now
from agentbench.runner.planning.loading import same_name
from agentbench.runner.recording import case_cassettes, modes
from agentbench.runner.scheduler import Sink
from agentbench.runner.trials.printing import Printed
from agentbench.suite import Suite

_RUNNERS = pytest.StashKey[dict[Path, "SuiteRunner"]]()
_TRIALS_AT_ONCE = 8


def runner_of(file: Path, session: pytest.Session) -> "SuiteRunner":
    runners, root = session.stash.setdefault(_RUNNERS, {}), find_root(file.parent)
    if root not in runners:
        runners[root] = SuiteRunner(file, session)
    return runners[root]


class SuiteRunner:
    def __init__(self, file: Path, session: pytest.Session) -> None:
        config = session.config
        self.harness = Harness([file], exclusive=False, timeout=config.getoption("agentbench_timeout"))
        self.mark_for = cache(partial(mark_for, config=config))
        root = self.harness.root
        folders = [root / folder for folder in self.harness.projects[root].settings.suites]
        self._imports = SuiteImports(root, folders)
        self._session, self._mode = session, mode_of(config)
        self._suites: dict[str, Suite] = {}
        self.harness.__enter__()
        config.add_cleanup(self._close)
        add_hooks(config)

    def load(self, file: Path) -> list[Entry]:
        """Raises UsageError with all that is wrong."""
        printed = self.harness.import_output = Printed()
        try:
            with self._imports.visible(beside=file.parent), _collector_paused(), _warnings_harmless():
                entries = self.harness.load([file])
        finally:
            sys.stderr.write(safe(self.harness.redactor.text(str(printed))))
        for suite in {entry.suite for entry in entries}:
            if not (first := self._suites.setdefault(suite.name, suite)).path.samefile(file):
                raise same_name(suite, first)
        return entries

    def run(self, jobs: list[Job]) -> tuple[list[Result], list[str]]:
        """The results, and notes on them. Raises UsageError if a model that has to go live has no key."""
        results: list[Result] = []
        redacted: list[tuple[Job, Result]] = []

        def take(job: Job, outcome: Outcome) -> bool:
            if outcome.recordings:
                case_cassettes.store(outcome, self.harness.root, set_aside(self.harness.root))
            if modes.is_redacted(outcome):
                redacted.append((job, outcome.result))
            results.append(outcome.result)
            return not modes.stops_the_run(outcome.result)

        if pending := modes.replay_first(jobs, self._mode, self._run, take):
            modes.require_keys(pending)
            self._run(pending, take)
        return results, modes.check_redacted(redacted, self._run)

    def _run(self, jobs: Sequence[Job], sink: Sink) -> None:
        if jobs:
            with self._imports.visible(), _warnings_harmless():
                self.harness.run(jobs, sink, min(len(jobs), _TRIALS_AT_ONCE))

    def _close(self) -> None:
        self.harness.__exit__()
        if self.harness.abandoned:
            # The last moment before Python waits for threads. `atexit` comes after that, and now is too
            # soon: other plugins have yet to finish, and so may a program that called `pytest.main`.
            threading._register_atexit(exit_now, int(self._session.exitstatus))  # type: ignore[attr-defined]


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Loading makes much that lasts and little garbage."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


@contextmanager
def _warnings_harmless() -> Iterator[None]:
    """Under pytest's `-W error`, a framework's warning would change a verdict. It is still listed."""
    with warnings.catch_warnings():
        warnings.filters = [rule for rule in warnings.filters if rule[0] != "error"]
        yield
