"""`agentbench compare`."""

import json
import sys
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

from agentbench.analysis.comparison import compare, label_of
from agentbench.analysis.records import Comparison
from agentbench.errors import UsageError
from agentbench.files import shown
from agentbench.results import REPORT, RUN, Result, Run, new_run, read_results, read_run, sides_of


def main(args: Namespace) -> int:
    folders = {shown(folder): folder for folder in args.folders}
    if len({folder.resolve() for folder in args.folders}) < len(args.folders):
        raise UsageError("a folder is named twice, and a run cannot be compared with itself")
    if args.out:
        from agentbench.runner.journal.folder import require_no_live_results

        require_no_live_results(args.out)
    runs = [read_run(folder) for folder in args.folders if (folder / RUN).exists()]
    order = [model for run in runs for model in sides_of(run)]
    comparison = compare({name: read_results(f) for name, f in folders.items()}, args.margin, order)
    if args.json:
        print(json.dumps(comparison, indent=2 if sys.stdout.isatty() else None))
    else:
        from agentbench.reporting.comparison import comparison_text

        print(comparison_text(comparison, args.markdown))
    if args.out:
        from agentbench.reporting.html import write_report

        results = _relabelled(folders, comparison)
        write_report(args.out / REPORT, results, _together(runs, comparison), comparison=comparison)
        if not (args.json or args.markdown):
            print(f"Report: {shown(args.out / REPORT)}")
    return 0


def _relabelled(folders: dict[str, Path], comparison: Comparison) -> Iterator[Result]:
    for name, folder in folders.items():
        for result in read_results(folder):
            yield {**result, "label": label_of(comparison, name, result)}


def _together(runs: list[Run], comparison: Comparison) -> Run:
    together = new_run(
        [model["model"] for model in comparison["models"]], sum(r.get("planned", 0) for r in runs)
    )
    together["stopped"] = next(filter(None, (run.get("stopped") for run in runs)), None)
    together["seconds"] = sum(run.get("seconds", 0) for run in runs)
    together["exit_code"] = 0
    return together
