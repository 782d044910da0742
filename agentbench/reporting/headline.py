"""Writes the headline of a report. It gives the verdict that set the run's exit code."""

from collections import Counter
from typing import Literal, TypedDict

from agentbench.results import Run, mistakes_in_rules
from agentbench.values import plural


class Headline(TypedDict):
    tone: Literal["passed", "failed", "error"]
    text: str
    caveats: list[str]


def headline(run: Run, cases: Counter[str], trials: Counter[str], unjudged: int) -> Headline:
    """Write the headline. `cases` and `trials` count the report's results by verdict.

    `unjudged` counts the cases with an error that is not the agent's own, which no baseline lists.
    """
    judged = cases.total() - cases["skipped"]
    wrong = cases["failed"] + cases["error"]
    caveats = _unfinished(run, trials.total())
    gate = run.get("gate")
    if caveats:
        text = "Incomplete run" + (f": {_failure_counts(cases, judged)}" if wrong else "")
    elif caveats := mistakes_in_rules(run):
        text = "A rule has a mistake" + (f", and {_failure_counts(cases, judged)}" if wrong else "")
    elif gate and gate["passed"] == (run["exit_code"] == 0):
        return {"tone": "passed" if gate["passed"] else "failed", "text": gate["summary"], "caveats": []}
    elif wrong and (said := _baseline_headline(run, unjudged)):
        return said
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


def against_baseline(run: Run) -> dict[str, set[tuple[str, ...]]]:
    """Return the cases whose failures are `new`, `more_frequent` and `known`. The first two fail the run."""
    if not (listed := run.get("baseline")):
        return {}
    # A gate's comparison tolerates new failures too, but they are still new.
    tolerated = set() if "gate" in run else set(map(tuple, run.get("tolerated", ())))
    return {
        "new": set(map(tuple, listed["new"])) - tolerated,
        "more_frequent": set(map(tuple, listed["more_frequent"])) - tolerated,
        "known": set(map(tuple, listed["known"])),
    }


def _baseline_headline(run: Run, unjudged: int) -> Headline | None:
    if not (cases := against_baseline(run)):
        return None
    new, risen, known = map(len, cases.values())
    if run["exit_code"] and not (new or risen or unjudged):
        return None
    rest = {"more frequent": risen, "known": known, "could not be judged": unjudged}
    parts = [plural(new, "new failure") if new else "No new failure"]
    text = ", ".join(parts + [f"{count:,} {words}" for words, count in rest.items() if count])
    if not run["exit_code"]:
        return {"tone": "passed", "text": text, "caveats": []}
    return {"tone": "failed" if new or risen else "error", "text": text, "caveats": []}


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
