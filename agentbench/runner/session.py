"""A whole run, from jobs to a folder of results."""

from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from time import monotonic

from agentbench.errors import UsageError
from agentbench.files import shown
from agentbench.results import JOURNAL, Result, Run, read_results
from agentbench.runner.harness import Harness
from agentbench.runner.jobs import Entry, Job, Outcome
from agentbench.runner.journal.folder import Journal, default_journal
from agentbench.runner.journal.gate import Baseline, Gate
from agentbench.runner.journal.tool_lists import ToolLister
from agentbench.runner.options import Options, Progress
from agentbench.runner.planning.plan import planned_run
from agentbench.runner.planning.selection import Selection, jobs_for
from agentbench.runner.recording import case_cassettes, modes
from agentbench.runner.recording.lock import recording_lock
from agentbench.runner.recording.ownership import require_own_cassettes
from agentbench.signals import exit_code_of


@dataclass(frozen=True, slots=True)
class FinishedRun:
    folder: Path
    run: Run
    gate: Gate


def execute(
    harness: Harness,
    entries: list[Entry],
    selection: Selection,
    progress: Progress,
    finish: Callable[[FinishedRun], None],
) -> int:
    """Run the chosen cases, and return the exit code.

    `finish` is called while the folder is still ours, also after Ctrl-C.
    """
    with ExitStack() as locks:
        if harness.options.mode in ("record", "record_all"):
            for root in sorted({entry.project.root for entry in entries}):
                locks.enter_context(recording_lock(root, progress.note))
        return _execute(harness, entries, selection, progress, finish)


def _execute(
    harness: Harness,
    entries: list[Entry],
    selection: Selection,
    progress: Progress,
    finish: Callable[[FinishedRun], None],
) -> int:
    options, jobs = harness.options, list(jobs_for(entries, selection))
    for note in dict.fromkeys(note for job in jobs for note in job.entry.agent.notes):
        progress.note(harness.redactor.text(note))
    gate = Gate(
        1 if selection.trial else selection.repeat,
        Baseline(read_results(options.baseline)) if options.baseline else None,
    )
    if not options.resume:
        _require_models(modes.sure_to_go_live(jobs, options.mode), options)
    live = options.mode != "replay"
    run = planned_run(entries, jobs, selection, live=live)
    run["command"] = harness.redactor.data(run["command"])
    if options.resume and options.out:
        from agentbench.runner.journal import resuming

        resuming.require_a_run(options.out)
    if options.dask:
        harness.use_cluster(options.dask, entries, progress.note)
    with Journal(options.out) if options.out else default_journal(harness.root, live=live) as journal:
        if options.resume:
            jobs = resuming.resume(journal, run, jobs, options.mode, gate, progress.note)
        else:
            journal.start(run)
        _Session(harness, run, journal, gate, progress).run_jobs(jobs)
        finish(FinishedRun(journal.folder, run, gate))
    assert run["exit_code"] is not None
    return run["exit_code"]


@dataclass
class _Session:
    harness: Harness
    run: Run
    journal: Journal
    gate: Gate
    progress: Progress

    def __post_init__(self) -> None:
        self.options, self._start, self._tools = self.harness.options, monotonic(), ToolLister()
        self._redacted: list[tuple[Job, Result]] = []

    def run_jobs(self, jobs: list[Job]) -> None:
        run = self.run
        self.progress.start(run["planned"], run["planned"] - len(jobs))
        try:
            self._run_phases(jobs)
        except KeyboardInterrupt as interruption:
            self._end(exit_code_of(interruption), "interrupted")
        except UsageError as error:
            with suppress(OSError):
                self._end(2, error.message)
            raise
        else:
            code, is_whole = self.gate.exit_code, self.gate.counts.total() == run["planned"]
            if code == 5 and run.get("plan"):  # the cases are in other shards
                code = 0
            self._end(code if is_whole or code in (1, 3) else 1, None if is_whole else run["stopped"])

    def _run_phases(self, jobs: list[Job]) -> None:
        run_jobs = self.harness.run
        pending = modes.replay_first(jobs, self.options.mode, run_jobs, self._take)
        if self.options.mode == "replay" or self.run["stopped"]:
            return
        require_own_cassettes(pending)
        _require_models(pending, self.options)
        self.progress.going_live(
            Counter(job.key.side for job in pending if job.has_cassette and not job.entry.skip)
        )
        run_jobs(pending, self._take)
        if notes := modes.check_redacted(self._redacted, run_jobs):
            self.run.setdefault("notes", []).extend(notes)

    def _take(self, job: Job, outcome: Outcome) -> bool:
        """Keep an outcome, and return whether the run goes on."""
        reason = self._keep(job, outcome)
        self.run["stopped"] = self.run["stopped"] or reason
        return not self.run["stopped"]

    def _keep(self, job: Job, outcome: Outcome) -> str | None:
        """Save the result and its recordings. Return a reason to stop, if there is one."""
        if self.options.dask:  # whose workers do not know our secrets
            outcome.result = self.harness.redactor.data(outcome.result)
        result = outcome.result
        case_cassettes.store(outcome, job.entry.project.root, self.journal.folder)
        if no_room := self.harness.limits.close(job.key):
            return no_room  # it has no verdict, and runs when the run is resumed
        if modes.announce_check(outcome):
            self._redacted.append((job, {**result, "turns": [], "checks": []}))
        self._tools.add_to(outcome)
        try:
            self.journal.add(result)
        except OSError as error:
            return f"cannot write {shown(self.journal.folder / JOURNAL)}: {error.strerror}"
        fails = self.gate.add(result)
        self.progress.add(result)
        if modes.stops_the_run(result):
            return result["error"]
        return "first failure" if fails and self.options.first_failure else None

    def _end(self, code: int, stopped: str | None) -> None:
        run = self.run
        run["exit_code"], run["stopped"], run["counts"] = code, stopped, self.gate.totals
        if notes := self.harness.notes:
            run.setdefault("notes", []).extend(notes)
        if tolerated := self.gate.tolerated:
            run["tolerated"] = tolerated
        run["seconds"] = round(monotonic() - self._start, 3)
        self.journal.write_run(run)


def _require_models(jobs: list[Job], options: Options) -> None:
    if not options.dask:  # whose workers have keys of their own
        modes.require_keys(jobs)
    if options.max_cost:
        from agentbench.runner.live.budget import require_price

        for model in modes.live_models(jobs):
            require_price(model)
