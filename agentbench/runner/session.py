"""A whole run, from jobs to a folder of results."""

from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from time import monotonic
from typing import TYPE_CHECKING

from agentbench.errors import UsageError
from agentbench.files import shown
from agentbench.results import JOURNAL, VARIANTS_FORMAT, GitState, Result, Run, read_results, total_spent
from agentbench.runner.harness import Harness
from agentbench.runner.jobs import Entry, Job, Outcome, Sink
from agentbench.runner.journal.baseline import Baseline
from agentbench.runner.journal.folder import Journal, default_journal
from agentbench.runner.journal.gate import Gate
from agentbench.runner.journal.git_state import asking_git
from agentbench.runner.journal.tool_lists import ToolLister
from agentbench.runner.options import Progress
from agentbench.runner.planning.plan import planned_run
from agentbench.runner.planning.selection import Selection, alternating, jobs_for
from agentbench.runner.recording import case_cassettes, modes
from agentbench.runner.recording.lock import recording_lock
from agentbench.signals import exit_code_of

if TYPE_CHECKING:
    from agentbench.runner.deciding import Decision

_NOTHING_LIVE = "Nothing went live, since every case ran on the fake model. Name a real one with `--model`."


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
    with ExitStack() as exits:
        if harness.options.mode in ("record", "record_all"):
            for root in sorted({entry.project.root for entry in entries}):
                exits.enter_context(recording_lock(root, progress.note))
        git = exits.enter_context(asking_git(harness.root))
        session, options = _Session(harness, entries, selection, progress, git), harness.options
        if options.resume and options.out:
            from agentbench.runner.journal.resuming import require_a_run

            require_a_run(options.out)
        if options.dask:
            harness.use_cluster(options.dask, entries, progress.note)
        live = session.run["live"]
        with Journal(options.out) if options.out else default_journal(harness.root, live=live) as journal:
            session.run_into(journal)
            harness.dismiss_workers()
            finish(FinishedRun(journal.folder, session.run, session.gate))
    assert session.run["exit_code"] is not None
    return session.run["exit_code"]


class _Session:
    def __init__(
        self,
        harness: Harness,
        entries: list[Entry],
        selection: Selection,
        progress: Progress,
        git: Callable[[], GitState | None],
    ) -> None:
        """Plan the run. Raises UsageError if it cannot start."""
        self.harness, self.options, self.progress, self._git = harness, harness.options, progress, git
        options, jobs = harness.options, list(jobs_for(entries, selection))
        if len(options.variants) > 1 or (selection.repeat > 1 and not options.is_offline):
            jobs = alternating(jobs)
        self._is_retry = selection.only is not None
        if self._is_retry and options.mode == "record_all":
            jobs = [replace(job, is_retry=True) for job in jobs]
        for note in dict.fromkeys(note for job in jobs for note in job.entry.agent.notes):
            progress.note(harness.redactor.text(note))
        trials = 1 if selection.trial else selection.repeat
        baseline = Baseline(read_results(options.baseline)) if options.baseline else None
        self.gate = Gate(trials, baseline, by_comparison=bool(options.fail_on))
        self._decision: Decision | None = None
        if options.until_decided or options.fail_on:
            from agentbench.runner import deciding

            self._decision = deciding.Decision(jobs, trials, options, progress.note)
            jobs = self._decision.jobs
        if options.mode != "replay" and not options.resume:
            from agentbench.runner.recording.going_live import require_models_early

            require_models_early(jobs, options)
        stays_fake = options.mode == "live" and not any(job.has_cassette for job in jobs)
        self.run = planned_run(entries, jobs, selection, live=options.mode != "replay" and not stays_fake)
        if stays_fake and jobs:
            self.run["notes"] = [_NOTHING_LIVE]
        self.run["command"] = harness.redactor.data(self.run["command"])
        if self._decision and (evidence := self._decision.evidence):
            self.run["format"], self.run["sequential"] = VARIANTS_FORMAT, evidence.test
        self._jobs, self._tools = jobs, ToolLister()

    @property
    def _is_decided(self) -> bool:
        return self._decision is not None and self._decision.is_made

    @property
    def _goes_on(self) -> bool:
        return not (self.run["stopped"] or self._is_decided)

    def run_into(self, journal: Journal) -> None:
        self.journal, run, jobs = journal, self.run, self._jobs
        if self.options.resume:
            from agentbench.runner.journal.resuming import resume

            jobs = resume(journal, run, jobs, self.options.mode, self._count, self.progress.note)
        else:
            journal.start(run)
        self._start = monotonic()
        self.progress.start(run["planned"], run["planned"] - len(jobs))
        try:
            self._run_phases([] if self._is_decided else jobs)
        except KeyboardInterrupt as interruption:
            self._end(exit_code_of(interruption), "interrupted")
        except UsageError as error:
            with suppress(OSError):
                self._end(2, error.message)
            raise
        else:
            self._conclude()

    def _conclude(self) -> None:
        run, done = self.run, self.gate.counts.total()
        if self._is_decided:  # the rest was never needed
            run["planned"] = done
        code, is_whole = self.gate.exit_code, done == run["planned"]
        if code == 5 and run.get("plan"):  # the cases are in other shards
            code = 0
        # A comparison reads from these whether the run is complete.
        run["exit_code"], run["stopped"] = code, None if is_whole else run["stopped"]
        if self._decision and done and self._decision.fails(self.journal.folder, run, self.gate.baseline):
            code = 3 if code == 3 else 1
        self._end(code if is_whole or code in (1, 3) else 1, run["stopped"])

    def _run_phases(self, jobs: list[Job]) -> None:
        if self.options.mode == "replay":
            self.harness.run(jobs, _in_order(jobs, self._take) if self.options.until_decided else self._take)
        elif not self._is_decided:
            from agentbench.runner.recording.going_live import run_jobs

            if notes := run_jobs(self.harness, jobs, self._take, self.journal.folder, self._announce):
                self.run.setdefault("notes", []).extend(notes)

    def _announce(self, live: list[Job], cost: str) -> None:
        from agentbench.runner.recording.estimate import what_goes_live

        what = what_goes_live(live)
        for sentence in filter(
            None, [f"Up to {what}" if what and self.options.until_decided else what, cost]
        ):
            self.progress.note(sentence)

    def _take(self, job: Job, outcome: Outcome) -> bool:
        """Keep an outcome, and return whether the run goes on."""
        reason = self._keep(job, outcome)
        self.run["stopped"] = self.run["stopped"] or reason
        return self._goes_on

    def _count(self, result: Result) -> bool:
        """Tell whether this result keeps the run from passing."""
        if self._decision:
            self._decision.add(result)
        return self.gate.add(result)

    def _keep(self, job: Job, outcome: Outcome) -> str | None:
        """Save the result and its recordings. Return a reason to stop, if there is one."""
        if self.options.dask:  # whose workers do not know our secrets
            outcome.result = self.harness.redactor.data(outcome.result)
        result = outcome.result
        if self._is_retry:
            result["retried"] = True
        case_cassettes.store(outcome, job.entry.project.root, self.journal.folder)
        if no_room := self.harness.limits.close(job.key):
            return no_room  # it has no verdict, and runs when the run is resumed
        self._tools.add_to(outcome)
        try:
            self.journal.add(result)
        except OSError as error:
            return f"cannot write {shown(self.journal.folder / JOURNAL)}: {error.strerror}"
        self.progress.add(result)
        fails = self._count(result)
        if modes.stops_the_run(result):
            return result["error"]
        return "first failure" if fails and self.options.first_failure else None

    def _end(self, code: int, stopped: str | None) -> None:
        run = self.run
        run["exit_code"], run["stopped"], run["counts"] = code, stopped, self.gate.totals
        if notes := self.harness.notes + self.gate.changed_failures:
            run.setdefault("notes", []).extend(notes)
        if tolerated := self.gate.tolerated:
            run["tolerated"] = tolerated
        if self.gate.baseline:
            run["baseline"] = self.gate.against_baseline
        run["spent"] = total_spent([run.get("spent") or total_spent([]), self.harness.limits.spent])
        if git := self._git():
            run["git"] = git
        run["seconds"] = round(monotonic() - self._start, 3)
        self.journal.write_run(run)


def _in_order(jobs: list[Job], take: Sink) -> Sink:
    """Pass outcomes on in the order of their jobs, and none after the run has stopped.

    A replay of a decided run then ends where its recordings do, however far the workers have got.
    """
    keys, ended = [job.key for job in reversed(jobs)], {}

    def keep(job: Job, outcome: Outcome) -> bool:
        ended[job.key] = job, outcome
        while keys and keys[-1] in ended:
            if not take(*ended.pop(keys.pop())):
                keys.clear()
        return bool(keys)

    return keep
