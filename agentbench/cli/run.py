"""`agentbench run` and `agentbench record`."""

import sys
from argparse import Namespace
from dataclasses import replace
from functools import partial

from agentbench.cli.common import loaded, selection_of
from agentbench.cli.publishing import publish
from agentbench.errors import UsageError
from agentbench.files import shown
from agentbench.reporting.console import Console
from agentbench.reporting.text import shell_word
from agentbench.runner import FinishedRun, Options, execute, last_failed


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
        return execute(harness, entries, selection, console, partial(_finish, console, args))


def _options(args: Namespace) -> Options:
    if args.out and args.resume and args.out.resolve() != args.resume.resolve():
        raise UsageError("`--resume` goes on in its own folder, so `-o` cannot name another")
    if args.until_decided and (args.shard or args.last_failed):
        option = "--shard" if args.shard else "--last-failed"
        message = f"`--until-decided` draws from all the cases, so it cannot go with `{option}`"
        raise UsageError(message, hint=f"Leave out `{option}`.")
    if args.margin is not None:
        from agentbench.analysis.comparison import require_valid_margin

        require_valid_margin(args.margin)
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
        until_decided=args.until_decided,
        margin=args.margin,
        fail_on=args.fail_on,
    )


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
