"""Decides which trials go live in each mode of a run."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Literal

from agentbench.results import Result, error_kind
from agentbench.runner.jobs import Job, Outcome, Sink, TrialKey
from agentbench.runner.project import Project

if TYPE_CHECKING:
    from agentbench.providers import Model

RunMode = Literal["replay", "live", "record", "record_all"]
RunJobs = Callable[[list[Job], Sink], None]

_RAN_TWICE = "Its tools ran twice: first in a replay, which showed that the cassette had to be recorded."


def replay_first(jobs: list[Job], mode: RunMode, run: RunJobs, take: Sink) -> list[Job]:
    """Replay what this mode lets be replayed, and return the jobs that have to go live."""
    if mode in ("live", "record_all"):
        return [replace(job, mode="live" if mode == "live" else "record") for job in jobs]
    again: dict[TrialKey, Job] = {}

    def sort(job: Job, outcome: Outcome) -> bool:
        if not outcome.rerecord_mode:
            return take(job, outcome)
        note = _RAN_TWICE if outcome.result["usage"]["tool_calls"] else ""
        again[job.key] = replace(job, mode=outcome.rerecord_mode, note=note, reuses=outcome.reusable)
        return True

    run(jobs, sort if mode == "record" else take)
    return [again[job.key] for job in jobs if job.key in again]


def require_keys(jobs: Iterable[Job]) -> None:
    for model in live_models(jobs):
        model.require_ready()


def live_models(jobs: Iterable[Job]) -> Iterator["Model"]:
    needed: set[tuple[Project, str]] = set()
    for job in jobs:
        entry = job.entry
        agents = [] if job.mode == "record_judge" else job.models
        needed.update((entry.project, name) for name in (*agents, *entry.helpers) if not entry.skip)
    for project, name in sorted(needed, key=lambda pair: pair[1]):
        if not isinstance(model := project.model(name), str):
            yield model


def stops_the_run(result: Result) -> bool:
    """Tell whether later trials would fail too, since a key was refused or a cassette cannot be saved."""
    kind = error_kind(result)
    return kind == "storage" or (kind == "auth" and (result["source"] == "live" or "paid" in result))
