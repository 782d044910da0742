"""A whole run of `check`, from log files to a folder of results.

Each conversation is a job for the workers, so `python` rules, the judge and deadlines work as in any run.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from hashlib import blake2b
from heapq import heappush, heappushpop
from itertools import islice
from time import monotonic
from typing import NamedTuple, get_args

from agentbench.auditing.rates import Rates
from agentbench.errors import CaseError, Position, UsageError
from agentbench.files import shown
from agentbench.logs.records import Log
from agentbench.redaction.passwords import without_passwords
from agentbench.redaction.shapes import without_keys
from agentbench.results import JOURNAL, Result, Verdict, mistakes_in_rules, new_run
from agentbench.runner import Entry, Harness
from agentbench.runner.jobs import Job, Mode, Outcome
from agentbench.runner.journal.folder import Journal
from agentbench.runner.journal.tool_lists import ToolLister
from agentbench.runner.recording.going_live import require_models
from agentbench.runner.recording.modes import stops_the_run
from agentbench.runner.trials.results import empty_result
from agentbench.signals import exit_code_of

_AT_ONCE = 250  # At most this many conversations are in memory.
_LOG = "log"  # A result has this in place of a model's name.


class _Named(NamedTuple):
    name: str
    log: Log | UsageError


class Audit:
    """Judges logs into a journal. `listener` gets each result, with its log if that could be read."""

    def __init__(
        self, harness: Harness, entry: Entry, rates: Rates, listener: Callable[[Result, Log | None], None]
    ) -> None:
        self._harness, self._entry, self._rates, self._listener = harness, entry, rates, listener
        self._mode: Mode = "live" if harness.options.mode == "live" and entry.helpers else "replay"
        if self._mode == "live":
            require_models([Job(entry, "fake", mode="live")], harness.options)
        self.run = new_run([_LOG], 0, live=self._mode == "live")
        self.run["command"] = harness.redactor.data(self.run["command"])
        self._counts, self._tools = Counter[Verdict](), ToolLister()
        self._names: dict[int, str] = {}  # of the running jobs, by their numbers

    def run_into(self, journal: Journal, logs: Iterable[Log | UsageError], sample: int | None) -> int:
        """Judge the logs, and return the exit code."""
        self._journal, run, start = journal, self.run, monotonic()
        journal.start(run)
        named = self._named(logs)
        chosen = _sampled(named, sample) if sample else named
        try:
            while batch := list(islice(chosen, _AT_ONCE)):
                run["planned"] += len(batch)
                if not run["stopped"]:
                    self._judge(batch)
        except KeyboardInterrupt as interruption:
            run["stopped"], run["exit_code"] = "interrupted", exit_code_of(interruption)
        else:
            if self._counts.total() == run["planned"]:
                run["stopped"] = None
            run["exit_code"] = 5 if not run["planned"] else int(self._counts["passed"] < run["planned"])
        run["counts"] = {verdict: self._counts[verdict] for verdict in get_args(Verdict)}
        run["spent"], run["seconds"] = self._harness.limits.spent, round(monotonic() - start, 3)
        run["rules"] = self._harness.redactor.data(self._rates.summary())
        if mistakes_in_rules(run) and not run["exit_code"]:
            run["exit_code"] = 2
        about_rules = self._rates.notes() if run["planned"] else ["No conversation was found."]
        if notes := [*run.get("notes", ()), *about_rules, *self._harness.notes]:
            run["notes"] = self._harness.redactor.data(notes)
        journal.write_run(run)
        assert run["exit_code"] is not None
        return run["exit_code"]

    def _named(self, logs: Iterable[Log | UsageError]) -> Iterator[_Named]:
        """Name each conversation by its id, or else by its place."""
        uses = Counter[str]()
        for log in logs:
            place = _place_of(log)
            name = (isinstance(log, Log) and log.id[:200]) or f"{shown(place.file)}:{place.line}"
            uses[name] += 1
            if isinstance(log, Log):
                self._rates.names.add(log)
            yield _Named(name if uses[name] == 1 else f"{name} #{uses[name]}", log)

    def _judge(self, batch: list[_Named]) -> None:
        jobs = []
        for number, (name, log) in enumerate(batch, self.run["planned"]):
            if isinstance(log, Log):
                self._names[number] = name
                jobs.append(Job(self._entry, "fake", number, self._mode, log=log))
            else:
                self._keep(self._unreadable(log), name, log)
        if jobs and not self.run["stopped"]:
            self._harness.run(jobs, self._take)

    def _unreadable(self, error: UsageError) -> Result:
        """Make the result for a log that cannot be read. It quotes no line, to spare loading the file."""
        message = f"{error.message} ({shown(_place_of(error).file)}:{_place_of(error).line})"
        result = empty_result(Job(self._entry, "fake"), CaseError("unreadable", message, hint=error.hint))
        return self._harness.redactor.data(result)  # type: ignore[no-any-return]

    def _take(self, job: Job, outcome: Outcome) -> bool:
        """Keep an outcome, and return whether the run goes on."""
        assert job.log
        name, result = self._names.pop(job.trial), outcome.result
        if not (reason := self._harness.limits.close(job.key)):
            self._tools.add_to(outcome)
            # The worker knows only the project's own secrets.
            result = without_passwords(without_keys(result, job.log.keys))
            if stops_the_run(result):
                reason = result["error"]
            else:
                _put_violation_first(result)
            self._keep(result, name, job.log)
        self.run["stopped"] = self.run["stopped"] or reason
        return not self.run["stopped"]

    def _keep(self, result: Result, name: str, log: Log | UsageError) -> None:
        place = _place_of(log)
        result["case"], result["file"] = self._harness.redactor.data([name, shown(place.file)])
        result["line"], result["trial"], result["model"], result["source"] = place.line, 1, _LOG, "log"
        try:
            self._journal.add(result)
        except OSError as error:
            self.run["stopped"] = f"cannot write {shown(self._journal.folder / JOURNAL)}: {error.strerror}"
            return
        self._counts[result["verdict"]] += 1
        self._rates.add(result)
        self._listener(result, log if isinstance(log, Log) else None)


def _put_violation_first(result: Result) -> None:
    """Fail a conversation that has broken a rule, even if another rule could not be judged."""
    if (error := result["error"]) and not all(check["passed"] for check in result["checks"]):
        result["verdict"], result["error"] = "failed", None
        result["notes"] = [f"Another rule was not judged: {error}", *result.get("notes", ())]
        result.pop("error_info", None)


def _place_of(log: Log | UsageError) -> Position:
    return log.start if isinstance(log, Log) else log.position or Position("")


def _sampled(logs: Iterable[_Named], size: int) -> Iterator[_Named]:
    """Take the conversations whose names have the highest digests, and all that cannot be read."""
    kept: list[tuple[bytes, int, _Named]] = []
    for number, each in enumerate(logs):
        if isinstance(each.log, Log):
            entry = blake2b(ascii(each.name).encode(), digest_size=8).digest(), number, each
            (heappush if len(kept) < size else heappushpop)(kept, entry)
        else:
            yield each
    yield from (each for _, _, each in sorted(kept, key=lambda entry: entry[1]))
