"""One project's suites in a pytest run: one harness loads and runs them all."""

import sys
from functools import cache, partial
from pathlib import Path

import pytest

from agentbench.config import find_root
from agentbench.pytest_plugin.failing import add_hooks, set_aside
from agentbench.pytest_plugin.marks import mark_for
from agentbench.pytest_plugin.options import mode_of
from agentbench.reporting.text import safe
from agentbench.results import Result
from agentbench.runner import Harness, Job, Options, Outcome
from agentbench.runner.recording import case_cassettes, modes

_RUNNERS = pytest.StashKey[dict[Path, "SuiteRunner"]]()


def runner_of(file: Path, session: pytest.Session) -> "SuiteRunner":
    runners, root = session.stash.setdefault(_RUNNERS, {}), find_root(file.parent)
    if root not in runners:
        runners[root] = SuiteRunner(file, session)
    return runners[root]


class SuiteRunner:
    def __init__(self, file: Path, session: pytest.Session) -> None:
        config = session.config
        options = Options(
            mode_of(config),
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

        if pending := modes.replay_first(jobs, self.harness.options.mode, self.harness.run, take):
            modes.require_keys(pending)
            self.harness.run(pending, take)
        return results, modes.check_redacted(redacted, self.harness.run)
