"""One project's suites in a pytest run: one harness loads and runs them all."""

import sys
from functools import cache, partial
from pathlib import Path

import pytest

from agentbench.config import find_root
from agentbench.documents import Reader
from agentbench.pytest_plugin.failing import add_hooks
from agentbench.pytest_plugin.marks import mark_for
from agentbench.pytest_plugin.options import mode_of
from agentbench.pytest_plugin.recording import case_lock, say
from agentbench.reporting.text import safe
from agentbench.results import Result
from agentbench.runner import Harness, Job, Options, Outcome
from agentbench.runner.recording import case_cassettes, modes
from agentbench.runner.recording.ownership import require_own_cassettes
from agentbench.runner.recording.takeover import take_over
from agentbench.runner.service_ports import service_ports

_RUNNERS = pytest.StashKey[dict[tuple[Path, frozenset[int]], "SuiteRunner"]]()


def runner_of(file: Path, session: pytest.Session) -> "SuiteRunner":
    """Suites with other ports get another runner, since its process is confined to those of its first."""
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
        redacted: list[tuple[Job, Result]] = []
        folder = partial(case_cassettes.side_folder, self.harness.root, "pytest")

        def take(job: Job, outcome: Outcome) -> bool:
            if outcome.recordings:
                case_cassettes.store(outcome, self.harness.root, folder())
            if modes.announce_check(outcome):
                redacted.append((job, outcome.result))
            results.append(outcome.result)
            return not modes.stops_the_run(outcome.result)

        pending = modes.replay_first(jobs, self.harness.options.mode, self.harness.run, take)
        if self.harness.options.mode == "record":
            pending = take_over(pending, self.harness, take, folder)
        if pending:
            require_own_cassettes(pending)
            modes.require_keys(pending)
            title = safe(pending[0].entry.title)
            modes.say_cost(pending, lambda cost: say(self._config, f"Recording {title}. {cost}"))
            self.harness.run(pending, take)
        return results, modes.check_redacted(redacted, self.harness.run)
