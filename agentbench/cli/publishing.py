"""Turns a folder of results into the closing lines, the comparison and the reports."""

import os
from collections.abc import Sequence
from pathlib import Path

from agentbench.files import shown
from agentbench.reporting.console import Console
from agentbench.reporting.html import Report, write_report
from agentbench.results import REPORT, Run, read_results, side_of, sides_of


def publish(
    console: Console,
    folder: Path,
    run: Run,
    junit: Path | None,
    notes: Sequence[str] = (),
    margin: float | None = None,
    report: Report | None = None,
) -> None:
    """Finish a run. A `report` already holds all its results, and spares reading them again."""
    comparison = None
    if len(sides_of(run)) > 1 and _share_a_case(folder):
        from agentbench.analysis.comparison import compare
        from agentbench.reporting.comparison import comparison_text

        comparison = compare({shown(folder): read_results(folder)}, margin, {shown(folder): run})
    console.finish(run, notes, comparison and comparison_text(comparison))
    try:
        if report:
            headline = report.write(folder / REPORT, run, comparison=comparison)
        else:
            headline = write_report(folder / REPORT, read_results(folder), run, comparison=comparison)
    except OSError as error:  # The error of a full disk names no file.
        raise OSError(error.errno, error.strerror, str(folder / REPORT)) from None
    if junit:
        from agentbench.reporting.junit import write_junit

        write_junit(junit, read_results(folder), run, headline)
    if os.environ.get("GITHUB_ACTIONS"):
        from agentbench.reporting.github import report_to_github

        report_to_github(read_results(folder), run, headline, comparison)
    console.say(f"Report: {shown(folder / REPORT)}")


def _share_a_case(folder: Path) -> bool:
    """Tell whether two sides ran one case. Suites that each name a model of their own are no comparison."""
    first: dict[tuple[str, str], str] = {}
    real = (result for result in read_results(folder) if result["model"] != "fake")
    return any(first.setdefault((r["suite"], r["case"]), side_of(r)) != side_of(r) for r in real)
