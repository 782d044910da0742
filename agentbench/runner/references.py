"""Runs the reference calls of `same_state_as` ahead of the trials that are compared with them.

They are jobs of their own, so a worker whose modules they change is replaced before the case runs.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from agentbench.results import Result
from agentbench.runner.jobs import Entry, Job, Outcome, Sink

if TYPE_CHECKING:
    from agentbench.runner.trials.trial import Trial


class References:
    """Keeps what each case's reference calls did, for all its models and trials."""

    def __init__(self) -> None:
        self._found: dict[Entry, dict[str, Any]] = {}

    def added_to(self, jobs: Sequence[Job], run: Callable[[list[Job], Sink], None]) -> Sequence[Job]:
        """Make the reference calls that have not been made, and return the jobs with what those did."""
        entries = dict.fromkeys(job.entry for job in jobs if job.entry.references and not job.entry.skip)
        if not entries:
            return jobs
        new = [entry for entry in entries if entry not in self._found]
        run([Job(e, "fake", makes=calls, then=_change) for e in new for calls in e.references], self._keep)
        return [replace(job, references=self._found.get(job.entry)) for job in jobs]

    def _keep(self, job: Job, outcome: Outcome) -> bool:
        self._found.setdefault(job.entry, {})[job.makes] = outcome.extra or outcome.result["error"]
        return True


def _change(trial: "Trial", _: Result) -> Any:
    return trial.reference
