"""`agentbench run` and `agentbench record`."""

import os
import sys
from argparse import Namespace
from functools import partial
from pathlib import Path

from agentbench import analysis
from agentbench.cli.common import leave, loaded
from agentbench.files import shown
from agentbench.reporting.console import Console
from agentbench.reporting.html import write_report
from agentbench.reporting.text import plural
from agentbench.results import REPORT, read_results
from agentbench.runner import Options, Selection, Summary, execute, jobs_for, last_failed


def main(args: Namespace) -> int:
    if args.watch:
        from agentbench.cli.watch import watch

        return watch(args)
    options = _options(args)
    console = Console(sys.stdout, _flags(args))
    with loaded(args.paths, args.timeout) as (harness, entries):
        only = last_failed(options.out, harness.root) if args.last_failed else None
        if args.last_failed and only is None:
            console.say("No case failed last time, so all are run.")
        selection = Selection(args.model, args.k, args.tag, args.repeat, args.shard, only)
        jobs = list(jobs_for(entries, selection))
        for note in dict.fromkeys(note for job in jobs for note in job.entry.subject.blueprint.notes):
            console.note(harness.redactor.text(note))
        code = execute(harness, jobs, selection, options, console, partial(_finish, console, args.junit))
    return leave(harness, code)


def _options(args: Namespace) -> Options:
    if args.command == "record":
        mode = "record_all" if args.all else "record"
    else:
        mode = "live" if args.live else "replay"
    return Options(
        mode=mode,  # type: ignore[arg-type]
        concurrency=args.jobs or (1 if args.exitfirst else 8),
        first_failure=args.exitfirst,
        out=args.resume or args.out,
        resume=args.resume is not None,
        baseline=args.baseline,
    )


def _flags(args: Namespace) -> list[str]:
    flags = ["--model"] * bool(args.model) + ["--live"] * getattr(args, "live", False)
    flags += ["--repeat", str(args.repeat)] * (args.repeat > 1)
    return flags + (["--timeout", f"{args.timeout:g}"] if args.timeout else [])


def _finish(console: Console, junit: Path | None, summary: Summary) -> None:
    folder, run, gate = summary.folder, summary.run, summary.gate
    notes = gate.notes
    notes += [f"{plural(gate.excused, 'failure')} also in the baseline, and so allowed."] * bool(gate.excused)
    comparison = None
    if len(set(run["models"]) - {"fake"}) > 1:
        from agentbench.reporting.tables import comparison_text

        comparison = analysis.compare({shown(folder): read_results(folder)}, order=run["models"])
    console.finish(run, notes, comparison and comparison_text(comparison))
    write_report(folder / REPORT, read_results(folder), run, comparison=comparison)
    if junit:
        from agentbench.reporting.junit import write_junit

        write_junit(junit, read_results(folder), run)
    if os.environ.get("GITHUB_ACTIONS"):
        from agentbench.reporting.github import tell_github

        tell_github(read_results(folder), run, comparison)
    console.say(f"Report: {shown(folder / REPORT)}")
