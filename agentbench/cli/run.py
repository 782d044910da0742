"""`agentbench run` and `agentbench record`."""

import sys
from argparse import Namespace
from dataclasses import replace
from functools import partial
from pathlib import Path

from agentbench.cli.common import loaded, selection_of
from agentbench.cli.publishing import publish
from agentbench.errors import UsageError
from agentbench.files import shown
from agentbench.reporting.console import Console
from agentbench.reporting.text import shell_word
from agentbench.runner import FinishedRun, Options, execute, last_failed
from agentbench.values import plural


def main(args: Namespace) -> int:
    if args.watch:
        from agentbench.cli.watch import watch

        return watch(args)
    options = _options(args)
    console = Console(sys.stdout, _flags(args))
    with loaded(args.paths, options) as (harness, entries):
        only = last_failed(options.out, harness.root) if args.last_failed else None
        if args.last_failed and only is None:
            console.say("No case failed last time, so all are run.")
        selection = replace(selection_of(args), repeat=args.repeat, trial=args.trial, only=only)
        return execute(harness, entries, selection, console, partial(_finish, console, args.junit))


def _options(args: Namespace) -> Options:
    if args.out and args.resume and args.out.resolve() != args.resume.resolve():
        raise UsageError("`--resume` goes on in its own folder, so `-o` cannot name another")
    if args.command == "record":
        mode = "record_all" if args.all else "record"
    else:
        mode = "live" if args.live else "replay"
    return Options(
        mode=mode,  # type: ignore[arg-type]
        variants=tuple(args.variant),
        jobs=args.jobs,
        timeout=args.timeout,
        debuggable=True,
        dask=args.dask,
        per_minute=args.rpm,
        max_tokens=args.max_tokens,
        max_cost=args.max_cost,
        first_failure=args.exitfirst,
        out=args.resume or args.out,
        resume=args.resume is not None,
        baseline=args.baseline,
    )


def _flags(args: Namespace) -> list[str]:
    flags = ["--model"] * bool(args.model) + ["--live"] * getattr(args, "live", False)
    return flags + (["--timeout", f"{args.timeout:g}"] if args.timeout else [])


def _finish(console: Console, junit: Path | None, summary: FinishedRun) -> None:
    folder, run, gate = summary.folder, summary.run, summary.gate
    notes = gate.notes
    notes += [f"{plural(gate.excused, 'failure')} also in the baseline, and so allowed."] * bool(gate.excused)
    if sum(run["counts"].values()) < run["planned"]:
        notes.append(f"To run the rest, add: --resume {shell_word(shown(folder))}")
    publish(console, folder, run, junit, notes)
