"""Reuses another variant's recordings where they fit, as when that variant has become the base."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

from agentbench.channels import cassettes
from agentbench.errors import CaseError
from agentbench.redaction import Redactor
from agentbench.results import BASE
from agentbench.runner.harness import Harness
from agentbench.runner.jobs import Job, Outcome, Recording, Sink
from agentbench.runner.recording import case_cassettes
from agentbench.runner.recording.case_cassettes import path_of
from agentbench.runner.recording.modes import replay_first

_TAKEN_OVER = "Its recording was taken over from the variant `{}`."

_Fitting = dict[Job, tuple[Job, Outcome]]


def take_over(stale: list[Job], harness: Harness, take: Sink, run_folder: Path) -> list[Job]:
    """Copy the cassettes that fit these jobs into their places and replay them. Return what must go live."""
    if not (fitting := find_fitting([job for job in stale if job.mode == "record"], harness)):
        return stale
    harness.ownership.require(fitting)
    for job, (borrower, outcome) in fitting.items():  # all are read first, since two variants may swap
        outcome.recordings = list(_copies(borrower, job, harness.redactor))
    for job, (_, outcome) in fitting.items():
        case_cassettes.store(outcome, job.entry.project.root, run_folder)
    again = [
        replace(job, mode="replay", note=_TAKEN_OVER.format(borrower.cassettes_of))
        for job, (borrower, _) in fitting.items()
    ]
    left = {job.key: job for job in stale if job not in fitting}
    left |= {job.key: job for job in replay_first(again, "record", harness.run, take)}
    return [left[job.key] for job in stale if job.key in left]


def find_fitting(jobs: list[Job], harness: Harness) -> _Fitting:
    """Replay each job on the cassettes of its other variants, and return a replay that used one whole."""
    owners = {replace(job, mode="replay", cassettes_of=name): job for job, name in other_recordings(jobs)}
    fitting: _Fitting = {}
    for borrower, outcome in zip(owners, harness.outcomes(list(owners)), strict=True):
        if outcome.result["verdict"] in ("passed", "failed") or outcome.rerecord_mode == "record_judge":
            fitting.setdefault(owners[borrower], (borrower, outcome))
    return fitting


def other_recordings(jobs: list[Job]) -> Iterator[tuple[Job, str]]:
    """Yield each job with each other variant that has recorded its trial, even if that is gone."""
    folders_of = cache(lambda base: [base, *sorted(base.parent.glob(f"{base.name}+*"))])
    for job in jobs:
        own, base = path_of(job), path_of(replace(job, cassettes_of=BASE))
        for folder in folders_of(base.parents[1]) if job.has_cassette else ():
            if (path := folder / base.parent.name / base.name) != own and (name := _variant_of(path)):
                # A recorded tool's answer would fit though another variant's code gave it.
                is_another_agent = job.entry.records and name in (BASE, *job.entry.suite.variants)
                if not is_another_agent:
                    yield job, name


def _variant_of(path: Path) -> str | None:
    with suppress(CaseError):
        if cassette := cassettes.load(path):
            return str(cassette.metadata.get("variant", BASE))
    return None


def _copies(borrower: Job, job: Job, redactor: Redactor) -> Iterator[Recording]:
    for part in ("", "judge"):
        with suppress(CaseError):
            if cassette := cassettes.load(path_of(borrower, part)):
                metadata = {key: value for key, value in cassette.metadata.items() if key != "variant"}
                metadata |= {"variant": job.entry.variant} if job.entry.variant != BASE else {}
                text = case_cassettes.text_for(
                    path_of(job, part), cassettes.Cassette(cassette.interactions, metadata), redactor
                )
                yield Recording(path_of(job, part), text, is_whole=True, fills_a_gap=False)
