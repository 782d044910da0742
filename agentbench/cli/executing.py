"""The part of `run` and `record` that comes once the suites are loaded."""

import sys
from argparse import Namespace
from contextlib import closing
from dataclasses import replace
from functools import partial

from agentbench.cli.common import selection_of
from agentbench.cli.publishing import publish
from agentbench.files import shown
from agentbench.reporting.console import Console
from agentbench.reporting.html import Report
from agentbench.reporting.next_steps import rerun_flags
from agentbench.reporting.text import shell_word
from agentbench.results import Result
from agentbench.runner import Entry, Harness, last_failed
from agentbench.runner.session import FinishedRun, execute


class _ReportingConsole(Console):
    """Also adds each result to the report as it arrives, so that little is left to do after the last."""

    report: Report | None = None

    def add(self, result: Result) -> None:
        super().add(result)
        try:
            if self.report:
                self.report.add(result)
        except OSError:  # A full disk must not end the run here. The report is then made from the journal.
            self.report = None


def run_cases(args: Namespace, harness: Harness, entries: list[Entry]) -> int:
    flags = rerun_flags(sys.argv)
    console = _ReportingConsole(sys.stdout, flags)
    only = last_failed(harness.options.out, harness.root) if args.last_failed else None
    if args.last_failed and only is None:
        console.say("No case failed last time, so all are run.")
    selection = replace(selection_of(args), repeat=args.repeat, trial=args.trial, only=only)
    with closing(Report(harness.options.out or harness.root / "reports", flags)) as report:
        console.report = None if args.resume else report  # It would lack the earlier results.
        return execute(harness, entries, selection, console, partial(_finish, console, args))


def _finish(console: _ReportingConsole, args: Namespace, summary: FinishedRun) -> None:
    folder, run, gate = summary.folder, summary.run, summary.gate
    notes = gate.notes
    if args.baseline and not args.fail_on and getattr(args, "live", False) and run["exit_code"] == 1:
        notes.append("Live answers vary. To fail only if the pass rate has dropped, add: --fail-on worse")
    if sum(run["counts"].values()) < run["planned"]:
        notes.append(f"To run the rest, add: --resume {shell_word(shown(folder))}")
    report = None if run["stopped"] else console.report  # Ctrl-C may have left a result half added.
    publish(console, folder, run, args.junit, notes, args.margin, report)
