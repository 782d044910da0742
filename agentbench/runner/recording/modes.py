"""Which trials go live, and what to know once they have: for the command line and for pytest alike."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Literal

from agentbench.redaction import PLACEHOLDER
from agentbench.results import Result, error_kind
from agentbench.runner.jobs import Job, Mode, Outcome, Sink
from agentbench.runner.project import Project
from agentbench.runner.recording.case_cassettes import path_of

if TYPE_CHECKING:
    from agentbench.providers import Model

RunMode = Literal["replay", "live", "record", "record_all"]
RunJobs = Callable[[list[Job], Sink], None]


def replay_first(jobs: list[Job], mode: RunMode, run: RunJobs, take: Sink) -> list[Job]:
    """Replays what this mode lets be replayed, and gives the jobs that have to go live."""
    if mode in ("live", "record_all"):
        return [replace(job, mode="live" if mode == "live" else "record") for job in jobs]
    rerecord_modes: dict[Job, Mode] = {}

    def sort(job: Job, outcome: Outcome) -> bool:
        if outcome.rerecord_mode:
            rerecord_modes[job] = outcome.rerecord_mode
        return bool(outcome.rerecord_mode) or take(job, outcome)

    run(jobs, sort if mode == "record" else take)
    return [replace(job, mode=rerecord_modes[job]) for job in jobs if job in rerecord_modes]


def sure_to_go_live(jobs: list[Job], mode: RunMode) -> list[Job]:
    """As far as is known before any has run: only a replay shows that a cassette is stale."""
    if mode == "record":
        return [job for job in jobs if not (path_of(job).exists() or path_of(job, "judge").exists())]
    return [] if mode == "replay" else jobs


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


def is_redacted(outcome: Outcome) -> bool:
    return any(recording.is_whole and PLACEHOLDER.search(recording.text) for recording in outcome.recordings)


def check_redacted(redacted: list[tuple[Job, Result]], run: RunJobs) -> list[str]:
    """A secret that a cassette leaves out may be what a check or a tool depends on. Gives notes on those."""
    recorded = {job.key: result for job, result in redacted}
    notes = []

    def compare(job: Job, outcome: Outcome) -> bool:
        if (then := recorded[job.key]["verdict"]) != (now := outcome.result["verdict"]):
            notes.append(
                f"{job.entry.suite.name} › {job.entry.name}: its verdict was `{then}`, but its cassette "
                f"replays as `{now}`, since a secret was redacted from it."
            )
        return True

    run([replace(job, mode="replay") for job, _ in redacted], compare)
    return notes


def stops_the_run(result: Result) -> bool:
    """A key that was turned down, or a cassette that cannot be saved: later trials would fare no better."""
    kind = error_kind(result)
    return kind == "storage" or (kind == "auth" and (result["source"] == "live" or "paid" in result))
