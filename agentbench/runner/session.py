"""A whole run, from jobs to a folder of results."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from time import monotonic
from typing import Protocol

from agentbench.errors import UsageError
from agentbench.files import shown
from agentbench.results import JOURNAL, Result, Run, new_run, read_results
from agentbench.runner import recording, tapes
from agentbench.runner.gate import Baseline, Gate
from agentbench.runner.harness import Harness
from agentbench.runner.jobs import Job, Outcome
from agentbench.runner.journal import Journal, default_journal, holds_live_results
from agentbench.runner.selection import Selection
from agentbench.runner.writing import fingerprints_of, tools_of

_WORTH_ANOTHER_TRY = ("outage", "auth", "cassette", "unreadable", "storage")


@dataclass(frozen=True, slots=True)
class Options:
    mode: recording.RunMode = "replay"
    concurrency: int = 8
    first_failure: bool = False
    out: Path | None = None
    resume: bool = False  # go on in `out`
    baseline: Path | None = None


class Progress(Protocol):
    def start(self, trials: int, done: int) -> None: ...

    def going_live(self, models: Mapping[str, int]) -> None: ...

    def add(self, result: Result) -> None: ...


@dataclass(frozen=True, slots=True)
class Summary:
    folder: Path
    run: Run
    gate: Gate


def execute(
    harness: Harness,
    jobs: list[Job],
    selection: Selection,
    options: Options,
    progress: Progress,
    finish: Callable[[Summary], None],
) -> int:
    """Gives the exit code. `finish` is called while the folder is still ours, also after Ctrl-C."""
    gate = Gate(selection.repeat, Baseline(read_results(options.baseline)) if options.baseline else None)
    if options.mode in ("live", "record_all") and not options.resume:
        recording.require_keys(replace(job, mode="live") for job in jobs)
    if options.resume and not (options.out and (options.out / JOURNAL).exists()):
        raise UsageError(f"there is no run to resume in {shown(options.out or '.')}")
    live = options.mode != "replay"
    run = new_run(list(dict.fromkeys(job.model for job in jobs)), len(jobs), live=live)
    if selection.shard:
        run["shard"] = list(selection.shard)
    with Journal(options.out) if options.out else default_journal(harness.root, live=live) as journal:
        session = _Session(harness, journal, gate, options, progress, run)
        summary = session.run(jobs)
        finish(summary)
    assert summary.run["exit_code"] is not None
    return summary.run["exit_code"]


class _Session:
    def __init__(
        self, harness: Harness, journal: Journal, gate: Gate, options: Options, progress: Progress, run: Run
    ) -> None:
        self._harness, self._journal, self._gate = harness, journal, gate
        self._options, self._progress, self._run = options, progress, run
        self._tools_listed: dict[str, list[object]] = {}
        self._redacted: list[tuple[Job, Result]] = []

    def run(self, jobs: list[Job]) -> Summary:
        start, run, gate = monotonic(), self._run, self._gate
        run["command"] = self._harness.redactor.data(run["command"])
        if self._options.resume:
            jobs = self._resume(jobs)
        else:
            self._journal.start(run)
        self._progress.start(run["planned"], run["planned"] - len(jobs))
        try:
            self._run_phases(jobs)
            is_empty_shard = "shard" in run and gate.exit_code == 5
            is_cut_short = gate.counts.total() < run["planned"] and gate.exit_code in (0, 5)
            run["exit_code"] = 1 if is_cut_short else 0 if is_empty_shard else gate.exit_code
        except KeyboardInterrupt:
            run["stopped"], run["exit_code"] = "interrupted", 130
        if gate.counts.total() == run["planned"] and run["exit_code"] != 130:
            run["stopped"] = None
        run["counts"] = {
            verdict: gate.counts[verdict] for verdict in ("passed", "failed", "error", "skipped")
        }
        if gate.tolerated:
            run["tolerated"] = gate.tolerated
        run["seconds"] = round(monotonic() - start, 3)
        self._journal.write_run(run)
        return Summary(self._journal.folder, run, gate)

    def _run_phases(self, jobs: list[Job]) -> None:
        mode, run = self._options.mode, partial(self._harness.run, concurrency=self._options.concurrency)
        pending = recording.replay_first(jobs, mode, run, self._take)
        if mode == "replay" or self._run["stopped"]:
            return
        recording.require_keys(pending)
        self._progress.going_live(
            Counter(job.model for job in pending if job.has_tape and not job.entry.skip)
        )
        run(pending, self._take)
        if notes := recording.check_redacted(self._redacted, run):
            self._run.setdefault("notes", []).extend(notes)

    def _take(self, job: Job, outcome: Outcome) -> bool:
        result = outcome.result
        tapes.store(outcome, job.entry.project.root, self._journal.folder / "set-aside")
        if recording.is_redacted(outcome):
            self._redacted.append((job, result))
        if outcome.tools and outcome.tools not in (
            listed := self._tools_listed.setdefault(result["suite"], [])
        ):
            listed[:] = [outcome.tools, *listed[:3]]
            result["tools"] = self._harness.redactor.data(tools_of(outcome.tools))
        self._journal.add(result)
        fails = self._gate.add(result)
        self._progress.add(result)
        if recording.stops_the_run(result):
            self._run["stopped"] = result["error"]
        elif fails and self._options.first_failure:
            self._run["stopped"] = "first failure"
        return not self._run["stopped"]

    def _resume(self, jobs: list[Job]) -> list[Job]:
        waiting = {job.key: job for job in jobs}
        must_be_live = self._options.mode in ("live", "record_all")

        def stands(result: Result) -> bool:
            job = waiting.get((result["suite"], result["case"], result["model"], result["trial"]))
            if (
                job is None
                or result.get("fingerprints") != fingerprints_of(job, job.entry.load())
                or ("error_info" in result and result["error_info"]["kind"] in _WORTH_ANOTHER_TRY)
                or (must_be_live and result["source"] == "replay")
            ):
                return False
            del waiting[job.key]
            self._gate.add(result)
            return True

        self._run["live"] = self._run["live"] or holds_live_results(self._journal.folder)
        self._journal.resume(self._run, stands)
        return list(waiting.values())
