"""The parent's side of a run. The command line, pytest, `mutate` and `chat --save` all run trials through it.

The parent never imports the user's code. A template process does, and the trials run in workers.
"""

import os
import sys
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from importlib import import_module
from pathlib import Path
from threading import Thread
from typing import Self

from agentbench.runner.jobs import Entry, Job, Outcome, Sink
from agentbench.runner.live.limits import Limits
from agentbench.runner.options import Options
from agentbench.runner.recording.ownership import Ownership
from agentbench.runner.references import References
from agentbench.runner.workers import coverage_data
from agentbench.runner.workers.forking import Libraries
from agentbench.runner.workers.launcher import Launcher
from agentbench.runner.workers.pool import Pool
from agentbench.runner.workers.settings import WorkerSettings
from agentbench.runner.workspace import Workspace, with_variables
from agentbench.values import plural

_LIVE_AT_ONCE = 8
_NOTABLE_SECONDS = 3.0
_SWITCH_SECONDS = 0.0002  # A live request passes several threads, and would wait 5 ms for each.
_FOR_LIVE_WORKERS = Libraries(["agentbench.providers", "asyncio"], [])
_FOR_LIVE_REQUESTS = ("agentbench.providers.connection", "agentbench.runner.live.prices", "genai_prices.data")


class Harness:
    """Loads suites and runs their trials, in other processes.

    `say` takes what the user's code prints outside of any case. `owns_process` says that this is a command of
    ours, whose terminal and telemetry are ours to use.
    """

    def __init__(
        self, files: Sequence[Path], options: Options, say: Callable[[str], None], *, owns_process: bool
    ) -> None:
        self.workspace, self.options = Workspace(files), options
        self.root, self.redactor = self.workspace.root, self.workspace.redactor
        self.limits = Limits(options.per_minute, options.max_tokens, options.max_cost)
        self.ownership, self._references = Ownership(), References()
        with ExitStack() as exits:
            self.settings = WorkerSettings(
                list(files),
                options,
                exports_telemetry=owns_process and options.only_hosts is None,
                terminal=_terminal(exits) if options.debuggable and options.jobs in (None, 1) else (),
                coverage=coverage_data.worker_options(),
            )
            exits.callback(coverage_data.collect, self.settings.coverage)
            self.launcher = Launcher(self.settings, say, may_fork=owns_process)
            exits.callback(self.launcher.close)
            self._pool = Pool(self.launcher, self.limits, self.redactor, say)
            exits.callback(self._pool.close)
            self._exits = exits.pop_all()
        if owns_process and not options.is_offline:
            sys.setswitchinterval(_SWITCH_SECONDS)
        if options.mode in ("live", "record_all"):
            import_meanwhile(_FOR_LIVE_REQUESTS)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._exits.close()

    def load(self, files: Sequence[Path]) -> list[Entry]:
        """Have the template import the user's code. Raises UsageError with all that is wrong."""
        return self.launcher.load(list(files))

    def use_cluster(self, address: str, entries: list[Entry], note: Callable[[str], None]) -> None:
        """Run all trials on this Dask cluster. Raises UsageError if it cannot be used."""
        from agentbench.runner.dask import open_cluster

        self._pool.site = open_cluster(address, self, entries, note)

    def run(self, jobs: Sequence[Job], sink: Sink) -> None:
        """Run jobs that are all offline or all live."""
        self._run(self._references.added_to(jobs, self._run), sink)

    def outcomes(self, jobs: Sequence[Job]) -> list[Outcome]:
        """Run jobs that all differ, and return their outcomes in the same order."""
        found: dict[Job, Outcome] = {}
        if jobs:
            self.run(jobs, lambda job, outcome: bool(found.setdefault(job, outcome)))
        return [found[job] for job in jobs]

    def _run(self, jobs: Sequence[Job], sink: Sink) -> None:
        is_live, options, site = any(job.mode != "replay" for job in jobs), self.options, self._pool.site
        if is_live:
            site.preload(_FOR_LIVE_WORKERS)
        usual = _LIVE_AT_ONCE if is_live and not options.first_failure else 1
        with with_variables(self.workspace.network_variables):  # This process sends the live requests.
            self._pool.run(
                jobs,
                sink,
                lambda: options.jobs or max(usual, site.machines()),
                may_queue=not (is_live or options.first_failure),
                # The test takes the cases in order, so all that is paid for behind a slow one may be in vain.
                keeps_pace=is_live and options.until_decided,
            )

    def dismiss_workers(self) -> None:
        """Let the workers end while the caller writes its reports."""
        self._pool.dismiss()

    @property
    def notes(self) -> list[str]:
        """Say so if cases that changed their process have cost much time."""
        changes, starts = self._pool.changes, self._pool.seconds_to_start
        usual = sorted(starts)[len(starts) // 2] if starts else 0
        if changes.total() * usual < _NOTABLE_SECONDS:
            return []
        [(what, count)], obstacle = changes.most_common(1), self.launcher.effects.obstacle
        why = f", since {obstacle}" if obstacle else ""
        return [
            f"{plural(count, 'case')} changed {what}, so each was followed by a new process. That takes "
            f"{usual:.2g} s{why}. If its cases may share state, give a suite `keep_state: true`."
        ]


def import_meanwhile(modules: Sequence[str]) -> None:
    """Import modules on a thread, while this process waits for the template to load the project."""
    Thread(target=lambda: list(map(import_module, modules))).start()


def _terminal(exits: ExitStack) -> list[int]:
    with suppress(OSError):  # one of the three is closed
        copies = [os.dup(descriptor) for descriptor in range(3)]
        for copy in copies:
            exits.callback(os.close, copy)
        return copies if os.name == "posix" else []
    return []
