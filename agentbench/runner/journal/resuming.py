"""Resumes a run, keeping those of its results that still stand."""

import shlex
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from agentbench.errors import UsageError
from agentbench.files import shown
from agentbench.results import (
    JOURNAL,
    RUN,
    Result,
    Run,
    Spent,
    error_kind,
    read_run,
    side_of,
    total_spent,
)
from agentbench.runner.jobs import Job, key_of
from agentbench.runner.journal.folder import LOCK, SUPERSEDED, Journal, holds_live_results, is_paid, lines_in
from agentbench.runner.planning.files_read import digest
from agentbench.runner.recording import case_cassettes
from agentbench.runner.recording.modes import RunMode
from agentbench.runner.trials.results import fingerprints_of

_WORTH_ANOTHER_TRY = ("outage", "timeout", "auth", "cassette", "unreadable", "storage")


def require_a_run(folder: Path) -> None:
    """Raise UsageError if no run has been there, since a mistyped name must not start a paid run anew."""
    is_empty = folder.is_dir() and not any(folder.iterdir())  # its run was killed while it loaded
    if not (is_empty or any((folder / name).exists() for name in (JOURNAL, RUN, LOCK))):
        raise UsageError(f"there is no run to resume in {shown(folder)}", hint="Start one there with `-o`.")


def resume(
    journal: Journal,
    run: Run,
    jobs: list[Job],
    mode: RunMode,
    keep: Callable[[Result], object],
    note: Callable[[str], None],
) -> list[Job]:
    """Keep the results that still stand, and return the jobs that are left."""
    folder, waiting = journal.folder, {job.key: job for job in jobs}
    earlier = _earlier(folder)

    def stands(result: Result) -> bool:
        if (job := waiting.get(key_of(result))) is None or not _stands(result, job, mode):
            return False
        del waiting[job.key]
        keep(result)
        return True

    run["spent"] = _spent_before(folder, earlier)
    if holds_live_results(folder):
        run["live"] = True
        _require_none_left_out(folder, earlier, run, jobs)
    if aside := journal.resume(run, stands):
        note(f"Earlier results that no longer count ({aside:,}) are kept in {shown(folder / SUPERSEDED)}.")
    return list(waiting.values())


def _earlier(folder: Path) -> Run | None:
    with suppress(UsageError):
        return read_run(folder)
    return None


def _spent_before(folder: Path, earlier: Run | None) -> Spent:
    """Return what the run has spent so far. If it was killed, that is summed up from its results."""
    if earlier and "spent" in earlier and earlier["exit_code"] is not None:
        return earlier["spent"]
    parts: list[Spent] = []
    for name in (JOURNAL, SUPERSEDED):
        for used in filter(None, (result.get("spent") for _, result in lines_in(folder / name))):
            tokens_in, tokens_out = used["input_tokens"], used["output_tokens"]
            tokens = None if tokens_in is None or tokens_out is None else tokens_in + tokens_out
            parts.append({"model_calls": used["model_calls"], "tokens": tokens, "cost": used["cost"]})
    return total_spent(parts)


def _stands(result: Result, job: Job, mode: RunMode) -> bool:
    """Tell whether running the job now would only repeat this result."""
    marks = fingerprints_of(job)
    if "cassettes" in result.get("fingerprints", ()) and mode in ("replay", "record"):
        marks["cassettes"] = case_cassettes.fingerprint(job)
    if "graders" not in result.get("fingerprints", ()):  # older results lack it, and `agent` covers as much
        marks.pop("graders", None)
    if result.get("fingerprints") != marks:
        return False
    if any(
        digest(job.entry.project.root / name) != then for name, then in result.get("files_read", {}).items()
    ):
        return False
    if error_kind(result) in _WORTH_ANOTHER_TRY:
        return False
    if result["source"] == "live" and result["verdict"] in ("passed", "failed") and mode.startswith("record"):
        # `--live` saves no cassette, so such a trial has yet to be recorded.
        return not result["usage"]["model_calls"] or case_cassettes.path_of(job).exists()
    return result["source"] != "replay" or mode in ("replay", "record")


def _require_none_left_out(folder: Path, earlier: Run | None, run: Run, jobs: list[Job]) -> None:
    """Raise UsageError if paid results would be dropped, as when `--model` was forgotten."""
    keys, files = {job.key for job in jobs}, {job.entry.suite.path for job in jobs}
    is_same = earlier is not None and earlier.get("selection") == run["selection"]
    for _, result in lines_in(folder / JOURNAL):
        if is_paid(result) and key_of(result) not in keys:
            file = Path(result.get("file", "")).absolute()
            if not is_same or (jobs and file not in files and file.is_file()):
                was = f" It was: {shlex.join(earlier['command'])}" if earlier and "command" in earlier else ""
                raise UsageError(
                    f"{shown(folder)} holds live results that this command leaves out, such as "
                    f"{result['suite']} › {result['case']} on {side_of(result)}",
                    hint=f"Give the paths and options of the run that wrote them.{was}",
                )
