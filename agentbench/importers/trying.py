"""Runs the cases that an importer has just written, to see what they do."""

from collections.abc import Sequence
from pathlib import Path

from agentbench.runner import Harness, Job, Options, Outcome


def quiet_harness(file: Path, options: Options) -> Harness:
    """Return a harness for one suite, which drops what the project prints as it loads."""
    return Harness([file], options, lambda printed: None, owns_process=False)


def outcomes_of(jobs: Sequence[Job], harness: Harness) -> list[Outcome]:
    """Run the jobs, and return their outcomes in the same order."""
    outcomes = {}

    def keep(job: Job, outcome: Outcome) -> bool:
        outcomes[job.key] = outcome
        return True

    harness.run(jobs, keep)
    return [outcomes[job.key] for job in jobs]
