"""Writes the headline of a report. It is green only for a complete run in which every case passed."""

from collections import Counter
from typing import Literal, TypedDict

from agentbench.results import Run
from agentbench.values import plural


class Headline(TypedDict):
    tone: Literal["passed", "failed", "error"]
    text: str
    caveats: list[str]


def headline(run: Run, cases: Counter[str], trials: Counter[str]) -> Headline:
    """Write the headline. `cases` and `trials` count the report's results by verdict."""
    judged = cases.total() - cases["skipped"]
    wrong = cases["failed"] + cases["error"]
    caveats = _unfinished(run, trials.total())
    if caveats:
        text = "Incomplete run" + (f": {_failure_counts(cases, judged)}" if wrong else "")
    elif wrong:
        text = _failure_counts(cases, judged)
    elif not judged:
        text = "No case ran"
    elif run["exit_code"]:
        text = f"The run ended with exit code {run['exit_code']}"
        caveats = ["No case in this report failed. The command's output gives the cause."]
    else:
        everything = "All " if judged > 1 and not cases["skipped"] else ""
        return {"tone": "passed", "text": f"{everything}{plural(judged, 'case')} passed", "caveats": []}
    return {"tone": "failed" if cases["failed"] else "error", "text": text, "caveats": caveats}


def _unfinished(run: Run, trials: int) -> list[str]:
    caveats = []
    if run["stopped"]:
        caveats.append(f"Stopped early: {run['stopped']}.")
    elif run["exit_code"] is None:
        caveats.append("The run is still going, or it was killed.")
    if trials < run["planned"]:
        caveats.append(f"Only {trials:,} of {run['planned']:,} planned trials have a result.")
    return caveats


def _failure_counts(cases: Counter[str], judged: int) -> str:
    failed, errors = cases["failed"], cases["error"]
    if not failed:
        return f"{errors:,} of {plural(judged, 'case')} could not be judged"
    return f"{failed:,} of {plural(judged, 'case')} failed" + (
        f", {errors:,} could not be judged" if errors else ""
    )
