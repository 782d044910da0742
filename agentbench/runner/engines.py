"""Where a run's trials run: in this process, in workers, or on a Dask cluster."""

import os
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial
from typing import TYPE_CHECKING, NoReturn

from agentbench.runner.harness import Harness
from agentbench.runner.jobs import Entry, Job
from agentbench.runner.options import Options
from agentbench.runner.recording.modes import RunJobs
from agentbench.runner.scheduler import Sink

if TYPE_CHECKING:
    from agentbench.runner.live.limits import Limits


@contextmanager
def engine(
    harness: Harness,
    entries: list[Entry],
    options: Options,
    limits: "Limits | None",
    note: Callable[[str], None],
    *,
    was_killed: bool,
) -> Iterator[RunJobs]:
    """After a run that was killed it uses a worker, since a case may have done it and would again."""
    harness.services.ledger = limits
    here = partial(_run_here, harness, options.at_once())
    if not (options.workers or options.dask or was_killed):
        yield here
        return
    from agentbench.runner.workers import NoWorkerError, open_pool

    def sheltered(jobs: list[Job], sink: Sink) -> None:
        try:
            pool.run(jobs, sink)
        except NoWorkerError as error:  # as when importing the agent takes a lock, which we hold
            if pool.has_worked:
                raise
            note(f"The cases run in this process after all: {error.message}")
            here(jobs, sink)

    with closing(open_pool(harness, entries, options, limits, note)) as pool:
        yield pool.run if options.workers or options.dask else sheltered


def _run_here(harness: Harness, concurrency: int, jobs: list[Job], sink: Sink) -> None:
    real, pid = os._exit, os.getpid()

    def never_a_pass(status: int) -> NoReturn:
        if is_the_run := os.getpid() == pid:
            with suppress(OSError):
                os.write(2, b"A case ended the process by os._exit. Go on with --resume, or use --workers.\n")
        real(1 if is_the_run else status)

    os._exit = never_a_pass
    try:
        harness.run(jobs, sink, concurrency)
    finally:
        os._exit = real
