"""Loads and runs a project's suites under pytest, all through one harness."""

import sys
from functools import cache, partial
from pathlib import Path

import pytest

from agentbench.config import find_root
from agentbench.documents import Reader
from agentbench.pytest_plugin.failing import add_hooks
from agentbench.pytest_plugin.marks import mark_for
from agentbench.pytest_plugin.options import mode_of
from agentbench.pytest_plugin.recording import case_lock, say_cost
from agentbench.reporting.text import safe
from agentbench.results import Result
from agentbench.runner import Harness, Job, Options, Outcome
from agentbench.runner.recording import case_cassettes, modes
from agentbench.runner.recording.going_live import run_jobs
from agentbench.runner.service_ports import service_ports

_RUNNERS = pytest.StashKey[dict[tuple[Path, frozenset[int]], "SuiteRunner"]]()


def runner_of(file: Path, session: pytest.Session) -> "SuiteRunner":
    """Return the runner of this suite. Each is confined to its services' ports, so those must be the same."""
    runners = session.stash.setdefault(_RUNNERS, {})
    key = find_root(file.parent), service_ports([file], Reader())
    if key not in runners:
        runners[key] = SuiteRunner(file, session)
    return runners[key]


class SuiteRunner:
    def __init__(self, file: Path, session: pytest.Session) -> None:
        config = self._config = session.config
        options = Options(
            mode_of(config),
            variants=tuple(config.getoption("agentbench_variant")),
            timeout=config.getoption("agentbench_timeout"),
            debuggable=config.getoption("capture", None) == "no",
        )
        self.harness = Harness(
            [file], options, lambda text: print(end=safe(text), file=sys.stderr), owns_process=False
        )
        self.mark_for = cache(partial(mark_for, config=config))
        config.add_cleanup(self.harness.__exit__)
        add_hooks(config)

    def run(self, jobs: list[Job]) -> tuple[list[Result], list[str]]:
        """Run one case's trials, and return the results and notes. Raise UsageError if it cannot go live."""
        if self.harness.options.mode not in ("record", "record_all"):
            return self._run(jobs)
        with case_lock(self._config, self.harness.root, jobs[0].key.suite, jobs[0].key.case):
            return self._run(jobs)

    def _run(self, jobs: list[Job]) -> tuple[list[Result], list[str]]:
        results: list[Result] = []
        folder = case_cassettes.side_folder(self.harness.root, "pytest")

        def take(_: Job, outcome: Outcome) -> bool:
            case_cassettes.store(outcome, self.harness.root, folder)
            results.append(outcome.result)
            return not modes.stops_the_run(outcome.result)

        def announce(live: list[Job], cost: str) -> None:
            if cost:
                say_cost(self._config, live[0].entry.title, cost)

        return results, run_jobs(self.harness, jobs, take, folder, announce)
