"""A whole run, from jobs to a folder of results."""

from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from time import monotonic
from typing import TYPE_CHECKING

from agentbench.errors import UsageError
from agentbench.files import shown
from agentbench.results import JOURNAL, Result, Run, read_results
from agentbench.runner.engines import engine
from agentbench.runner.harness import Harness
from agentbench.runner.jobs import Entry, Job, Outcome
from agentbench.runner.journal.folder import Journal, default_journal
from agentbench.runner.journal.gate import Baseline, Gate
from agentbench.runner.options import Options, Progress
from agentbench.runner.planning.plan import planned_run
from agentbench.runner.planning.selection import Selection, jobs_for
from agentbench.runner.recording import case_cassettes, modes
from agentbench.runner.trials.results import ToolLister

if TYPE_CHECKING:
    from agentbench.runner.live.limits import Limits


@dataclass(frozen=True, slots=True)
class Summary:
    folder: Path
    run: Run
    gate: Gate


def execute(
    harness: Harness,
    entries: list[Entry],
    selection: Selection,
    options: Options,
    progress: Progress,
    finish: Callable[[Summary], None],
) -> int:
    """Gives the exit code. `finish` is called while the folder is still ours, also after Ctrl-C."""
    jobs = list(jobs_for(entries, selection))
    for note in dict.fromkeys(note for job in jobs for note in job.entry.subject.factory.notes):
        progress.note(harness.redactor.text(note))
    gate = Gate(selection.repeat, Baseline(read_results(options.baseline)) if options.baseline else None)
    if not options.resume:
        _require_models(modes.sure_to_go_live(jobs, options.mode), options)
    live, was_killed = options.mode != "replay", False
    run = planned_run(entries, jobs, selection, live=live)
    run["command"] = harness.redactor.data(run["command"])
    if options.resume and options.out:
        from agentbench.runner.journal import resuming

        was_killed = resuming.was_killed(options.out)
    limits = _limits(options) if live else None
    with (
        engine(harness, entries, options, limits, progress.note, was_killed=was_killed) as run_jobs,
        Journal(options.out) if options.out else default_journal(harness.root, live=live) as journal,
    ):
        if options.resume:
            jobs = resuming.resume(journal, run, jobs, options.mode, gate, progress.note)
        else:
            journal.start(run)
        _Session(run, journal, gate, options, progress, limits, ToolLister(harness.redactor)).go(
            jobs, run_jobs
        )
        finish(Summary(journal.folder, run, gate))
    assert run["exit_code"] is not None
    return run["exit_code"]


@dataclass
class _Session:
    run: Run
    journal: Journal
    gate: Gate
    options: Options
    progress: Progress
    limits: "Limits | None"
    tools: ToolLister

    def __post_init__(self) -> None:
        self._start = monotonic()
        self._redacted: list[tuple[Job, Result]] = []

    def go(self, jobs: list[Job], run_jobs: modes.RunJobs) -> None:
        run = self.run
        self.progress.start(run["planned"], run["planned"] - len(jobs))
        try:
            self._run_phases(jobs, run_jobs)
        except KeyboardInterrupt:
            self._end(130, "interrupted")
        except UsageError as error:
            with suppress(OSError):
                self._end(2, error.message)
            raise
        else:
            code, is_whole = self.gate.exit_code, self.gate.counts.total() == run["planned"]
            if code == 5 and run.get("plan"):  # the cases are in other shards
                code = 0
            self._end(code if is_whole or code in (1, 3) else 1, None if is_whole else run["stopped"])

    def _run_phases(self, jobs: list[Job], run_jobs: modes.RunJobs) -> None:
        pending = modes.replay_first(jobs, self.options.mode, run_jobs, self._take)
        if self.options.mode == "replay" or self.run["stopped"]:
            return
        _require_models(pending, self.options)
        self.progress.going_live(
            Counter(job.model for job in pending if job.has_cassette and not job.entry.skip)
        )
        run_jobs(pending, self._take)
        if notes := modes.check_redacted(self._redacted, run_jobs):
            self.run.setdefault("notes", []).extend(notes)

    def _take(self, job: Job, outcome: Outcome) -> bool:
        """Whether the run goes on."""
        reason = self._keep(job, outcome)
        self.run["stopped"] = self.run["stopped"] or reason
        return not self.run["stopped"]

    def _keep(self, job: Job, outcome: Outcome) -> str | None:
        """Gives a reason to stop, if there is one."""
        result = outcome.result
        case_cassettes.store(outcome, job.entry.project.root, self.journal.folder / "set-aside")
        if self.limits and (no_room := self.limits.close(job.key)):
            return no_room  # it has no verdict, and runs when the run is resumed
        if modes.is_redacted(outcome):
            self._redacted.append((job, {**result, "turns": [], "checks": []}))
        self.tools.add_to(outcome)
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
        if tolerated := self.gate.tolerated:
            run["tolerated"] = tolerated
        run["seconds"] = round(monotonic() - self._start, 3)
        self.journal.write_run(run)


def _limits(options: Options) -> "Limits":
    from agentbench.runner.live.limits import Limits

    return Limits(options.per_minute, options.max_tokens, options.max_cost)


def _require_models(jobs: list[Job], options: Options) -> None:
    if not options.dask:  # whose workers have keys of their own
        modes.require_keys(jobs)
    if options.max_cost:
        from agentbench.runner.live.budget import require_price

        for model in modes.live_models(jobs):
            require_price(model)
