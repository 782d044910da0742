"""`agentbench compare`."""

import sys
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

from agentbench.analysis.comparison import compare, gate_warnings, label_of, reasons_to_fail
from agentbench.analysis.records import Comparison
from agentbench.analysis.wording import gate_verdict
from agentbench.cli.output import print_json
from agentbench.errors import UsageError
from agentbench.files import shown
from agentbench.reporting.text import one_line
from agentbench.results import REPORT, RUN, Result, Run, new_run, read_results, read_run


def main(args: Namespace) -> int:
    folders = {shown(folder): folder for folder in args.folders}
    if len({folder.resolve() for folder in args.folders}) < len(args.folders):
        raise UsageError("a folder is named twice, and a run cannot be compared with itself")
    if args.out:
        from agentbench.runner.journal.folder import require_no_live_results

        require_no_live_results(args.out)
    runs = {name: read_run(folder) for name, folder in folders.items() if (folder / RUN).exists()}
    if len({tuple(run["shard"]) for run in runs.values() if "shard" in run}) > 1:
        hint = "Merge the shards of each run first, with `agentbench report DIR… -o DIR`."
        raise UsageError("these folders are different shards, which share no case", hint=hint)
    comparison = compare({name: read_results(f) for name, f in folders.items()}, args.margin, runs)
    if args.fail_on and not comparison["pairs"]:
        raise UsageError(
            "`--fail-on` has no pair to judge", hint="Name a second run, or one with two models or variants."
        )
    reasons = reasons_to_fail(comparison["pairs"], args.fail_on) if args.fail_on else []
    notes = reasons or list(gate_warnings(comparison["pairs"], args.fail_on))
    if args.json:
        print_json(comparison)
    else:
        from agentbench.reporting.comparison import comparison_text

        print(comparison_text(comparison, args.markdown))
    if args.out:
        from agentbench.reporting.html import write_report

        run = _together(list(runs.values()), comparison)
        if args.fail_on:
            run["gate"], run["exit_code"] = gate_verdict(args.fail_on, passed=not reasons), int(bool(reasons))
            run["notes"] = notes
        write_report(args.out / REPORT, _relabelled(folders, comparison), run, comparison=comparison)
        if not (args.json or args.markdown):
            print(f"Report: {shown(args.out / REPORT)}")
    for note in notes:
        print(one_line(note), file=sys.stderr)
    return int(bool(reasons))


def _relabelled(folders: dict[str, Path], comparison: Comparison) -> Iterator[Result]:
    for name, folder in folders.items():
        for result in read_results(folder):
            yield {**result, "label": label_of(comparison, name, result)}


def _together(runs: list[Run], comparison: Comparison) -> Run:
    """Describe the compared runs as one, for the head of the report."""
    together = new_run(
        [model["model"] for model in comparison["models"]], sum(r.get("planned", 0) for r in runs)
    )
    together["stopped"] = next(filter(None, (run.get("stopped") for run in runs)), None)
    together["seconds"] = sum(run.get("seconds", 0) for run in runs)
    together["exit_code"] = 0
    return together
