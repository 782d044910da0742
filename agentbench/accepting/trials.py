"""Runs the cases to accept, and brings back what each trial did."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import Any

from agentbench.checks import evaluate
from agentbench.checks.evaluation import NO_CHECK, Evaluation
from agentbench.errors import KeyPath, UsageError
from agentbench.results import Result
from agentbench.runner import Harness, Job, Outcome
from agentbench.runner.recording import case_cassettes, modes
from agentbench.runner.recording.estimate import what_goes_live
from agentbench.runner.recording.going_live import run_jobs
from agentbench.runner.recording.lock import recording_lock
from agentbench.runner.trials.trial import Trial
from agentbench.transcript import Transcript

GUARDS = ("never", "requires")  # These forms of `calls` state rules, so they are never written over.
_GUARD_PATHS = [("calls", form) for form in GUARDS]


@dataclass(slots=True)
class Observed:
    """Holds a trial that may be accepted."""

    transcript: Transcript
    places: dict[KeyPath, int | None]  # This maps each `expect` that needs new `calls` to its turn's index.
    written: dict[str, Any]  # This is the case as its file has it.
    row: dict[str, Any] | None
    read_only: list[str]
    other_failures: list[str]  # These checks fail, and are not ones that `accept` writes.


def observe(
    harness: Harness, jobs: list[Job], say: Callable[[str], None]
) -> list[tuple[Job, Observed | str]]:
    """Return each job with what it did, or with the reason why that cannot be accepted."""
    found: dict[Job, Observed | str] = dict.fromkeys(jobs, "it was not run")
    by_key, folder = {job.key: job for job in jobs}, case_cassettes.side_folder(harness.root, "accept")

    def take(job: Job, outcome: Outcome) -> bool:
        case_cassettes.store(outcome, job.entry.project.root, folder)
        if modes.stops_the_run(outcome.result):
            raise UsageError(outcome.result["error"] or "", hint="No suite was changed.")
        hint = " (add --record to record it)" * bool(outcome.rerecord_mode)
        found[by_key[job.key]] = outcome.extra or f"it ended in an error: {outcome.result['error']}{hint}"
        return True

    def announce(live: list[Job], cost: str) -> None:
        lines = [what_goes_live(live), cost, *(job.note for job in live)]
        for line in dict.fromkeys(filter(None, lines)) if live else ():
            say(line)

    with ExitStack() as locks:
        for root in sorted({job.entry.project.root for job in jobs if harness.options.mode == "record"}):
            locks.enter_context(recording_lock(root, say))
        for note in run_jobs(harness, [replace(job, then=_observe) for job in jobs], take, folder, announce):
            say(note)
    return list(found.items())


def _observe(trial: Trial, result: Result) -> Observed | str | None:
    """Say what a trial did, or why it cannot be accepted. This runs in the worker, beside the user's code."""
    case, expectations = trial.case, trial.expectations
    if result["error"] and result["error"] != NO_CHECK:
        return None
    evaluation = evaluate(expectations, trial.transcript)
    if obstacle := _obstacle(evaluation):
        return obstacle
    places: dict[KeyPath, int | None] = {}
    failed = [check.path for check in evaluation.checks if not check.passed]
    if case.has_own_checks:
        for path, turn, _ in expectations.parts():
            if any(each[: len(path) + 1] == (*path, "calls") for each in failed):
                places[path] = turn
    else:
        places |= {("turns", turn, "expect"): turn for turn in range(len(case.spec.turns or ()))}
        places = places or {("expect",): None}
    for check in evaluation.checks:
        if not check.passed and check.path[check.path.index("expect") + 1 :][:2] in _GUARD_PATHS:
            return f"it breaks its own rule, which is yours to change: {check.message.splitlines()[0]}"
    errors = [call for call in trial.transcript.calls if call.error is not None and not call.error_by_stub]
    if places and errors and not expectations.allow_tool_errors:  # The old checks may have expected them.
        return f"a call of `{errors[0].name}` failed: {errors[0].error}"
    others = [str(key) for path in failed if (key := path[path.index("expect") + 1]) != "calls"]
    return Observed(trial.transcript, places, case.source.data, case.row, case.suite.spec.read_only, others)


def _obstacle(evaluation: Evaluation) -> str | None:
    """Name a failure outside the case's own checks: a rule under `always`, a failed call or a limit."""
    for check in evaluation.checks:
        if not check.passed and "expect" not in check.path[:3]:
            what = "it breaks a rule under `always`" if check.path[0] == "always" else "it went wrong"
            return f"{what}: {check.message.splitlines()[0]}"
    return None
