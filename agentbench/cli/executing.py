"""The part of `run` and `record` that comes once the suites are loaded."""

import sys
from argparse import Namespace
from dataclasses import replace
from functools import partial

from agentbench.cli.common import selection_of
from agentbench.cli.publishing import publish
from agentbench.files import shown
from agentbench.reporting.console import Console
from agentbench.reporting.text import shell_word
from agentbench.runner import Entry, Harness, last_failed
from agentbench.runner.session import FinishedRun, execute


def run_cases(args: Namespace, harness: Harness, entries: list[Entry]) -> int:
    console = Console(sys.stdout, _flags(args))
    only = last_failed(harness.options.out, harness.root) if args.last_failed else None
    if args.last_failed and only is None:
        console.say("No case failed last time, so all are run.")
    selection = replace(selection_of(args), repeat=args.repeat, trial=args.trial, only=only)
    return execute(harness, entries, selection, console, partial(_finish, console, args))


def _flags(args: Namespace) -> list[str]:
    flags = ["--model"] * bool(args.model) + ["--live"] * getattr(args, "live", False)
    return flags + (["--timeout", f"{args.timeout:g}"] if args.timeout else [])


def _finish(console: Console, args: Namespace, summary: FinishedRun) -> None:
    folder, run, gate = summary.folder, summary.run, summary.gate
    notes = gate.notes
    if args.baseline and not args.fail_on and getattr(args, "live", False) and run["exit_code"] == 1:
        notes.append("Live answers vary. To fail only if the pass rate has dropped, add: --fail-on worse")
    if sum(run["counts"].values()) < run["planned"]:
        notes.append(f"To run the rest, add: --resume {shell_word(shown(folder))}")
    publish(console, folder, run, args.junit, notes, args.margin)
