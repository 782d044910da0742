"""Runs jobs in a mode that may call real models. The command line, pytest and `accept` all use this."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from agentbench.redaction import PLACEHOLDER
from agentbench.runner.harness import Harness
from agentbench.runner.jobs import Job, Outcome, Sink
from agentbench.runner.options import Options
from agentbench.runner.recording import modes, takeover
from agentbench.runner.recording.case_cassettes import path_of
from agentbench.runner.recording.estimate import estimate

_RAN_AGAIN = "Its tools ran again, in a replay that tried the cassette without its redacted secrets."


def require_models_early(jobs: list[Job], options: Options) -> None:
    """Raise UsageError before anything runs, if a job is sure to go live and cannot."""
    if options.mode == "record":  # Only a replay can show that a cassette is stale.
        jobs = [job for job in jobs if not (path_of(job).exists() or path_of(job, "judge").exists())]
        may_take_over = {job for job, _ in takeover.other_recordings(jobs)}
        jobs = [job for job in jobs if job not in may_take_over]
    require_models(jobs, options)


def run_jobs(
    harness: Harness,
    jobs: list[Job],
    take: Sink,
    folder: Path,
    announce: Callable[[list[Job], str], None],
) -> list[str]:
    """Replay what the mode allows, run the rest live, and return notes for the whole run.

    `take` must store each outcome's recordings, and replaced cassettes go to `folder`. Before anything is
    paid for, `announce` gets the jobs that go live and a sentence on their cost, which may be empty.
    """
    redacted: dict[Job, str] = {}  # the verdicts of the jobs whose cassettes lack a secret
    mode, goes_on = harness.options.mode, True

    def keep(job: Job, outcome: Outcome) -> bool:
        nonlocal goes_on
        is_redacted = any(each.is_whole and PLACEHOLDER.search(each.text) for each in outcome.recordings)
        if is_redacted and outcome.result["usage"]["tool_calls"]:
            outcome.result.setdefault("notes", []).append(_RAN_AGAIN)
        goes_on = take(job, outcome) and goes_on
        if is_redacted:
            redacted[replace(job, mode="replay", hides_secrets=True)] = outcome.result["verdict"]
        return goes_on

    pending = modes.replay_first(jobs, mode, harness.run, keep)
    if mode == "record" and goes_on:
        pending = takeover.take_over(pending, harness, keep, folder)
    if mode == "replay" or not goes_on:
        return []
    harness.ownership.require(pending)
    require_models(pending, harness.options)
    announce(pending, estimate(pending))
    harness.run(pending, keep)
    return [
        f"{job.entry.title}: its verdict was `{then}`, but its cassette replays as `{now}`, "
        "since a secret was redacted from it."
        for (job, then), outcome in zip(redacted.items(), harness.outcomes(list(redacted)), strict=True)
        if (now := outcome.result["verdict"]) != then
    ]


def require_models(jobs: list[Job], options: Options) -> None:
    if not options.dask:  # Its workers have keys of their own.
        modes.require_keys(jobs)
    if options.max_cost:
        from agentbench.runner.live.budget import require_price

        for model in modes.live_models(jobs):
            require_price(model)
