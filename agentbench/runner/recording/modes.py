"""Which trials go live, and what to know once they have: for the command line and for pytest alike."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Literal

from agentbench.redaction import PLACEHOLDER
from agentbench.results import Result, error_kind
from agentbench.runner.jobs import Job, Outcome, Sink, TrialKey
from agentbench.runner.project import Project
from agentbench.runner.recording.case_cassettes import path_of

if TYPE_CHECKING:
    from agentbench.providers import Model

RunMode = Literal["replay", "live", "record", "record_all"]
RunJobs = Callable[[list[Job], Sink], None]

_RAN_TWICE = "Its tools ran twice: first in a replay, which showed that the cassette had to be recorded."
_RAN_AGAIN = "Its tools ran again, in a replay that tried the cassette without its redacted secrets."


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


def sure_to_go_live(jobs: list[Job], mode: RunMode) -> list[Job]:
    """Return the jobs that are known to go live. Only a replay can show that a cassette is stale."""
    if mode == "record":
        return [job for job in jobs if not (path_of(job).exists() or path_of(job, "judge").exists())]
    return [] if mode == "replay" else jobs


def say_cost(jobs: list[Job], say: Callable[[str], None]) -> None:
    """Say about how much recording these jobs will take, before any is paid for."""
    from agentbench.runner.recording.estimate import estimate

    if sentence := estimate(jobs):
        say(sentence)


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


def announce_check(outcome: Outcome) -> bool:
    """Return whether the recording lacks a secret, and so needs `check_redacted`. The result notes it."""
    is_redacted = any(each.is_whole and PLACEHOLDER.search(each.text) for each in outcome.recordings)
    if is_redacted and outcome.result["usage"]["tool_calls"]:
        outcome.result.setdefault("notes", []).append(_RAN_AGAIN)
    return is_redacted


def check_redacted(redacted: list[tuple[Job, Result]], run: RunJobs) -> list[str]:
    """Replay cassettes that lack a secret, and return a note on each whose verdict depends on it."""
    recorded = {job.key: result for job, result in redacted}
    notes = []

    def compare(job: Job, outcome: Outcome) -> bool:
        if (then := recorded[job.key]["verdict"]) != (now := outcome.result["verdict"]):
            notes.append(
                f"{job.entry.suite.name} › {job.entry.name}: its verdict was `{then}`, but its cassette "
                f"replays as `{now}`, since a secret was redacted from it."
            )
        return True

    run([replace(job, mode="replay", hides_secrets=True) for job, _ in redacted], compare)
    return notes


def stops_the_run(result: Result) -> bool:
    """Whether later trials would fail too, since a key was refused or a cassette cannot be saved."""
    kind = error_kind(result)
    return kind == "storage" or (kind == "auth" and (result["source"] == "live" or "paid" in result))
