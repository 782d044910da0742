"""Sums up a failure for the reports that other programs show."""

from collections.abc import Callable

from agentbench.errors import Position
from agentbench.reporting.failures import problems_of
from agentbench.reporting.text import one_line, short
from agentbench.results import Result, Run, is_failure, side_of

ALLOWED_BY = "min_pass_rate, the baseline or --fail-on"


def reason(result: Result) -> str:
    """Say in one line why the trial did not pass."""
    messages = [check["message"] for check in result["checks"] if not check["passed"]]
    lines = (result["error"] or next(iter(messages), result["verdict"])).split("\n")
    return short(one_line(" ".join(word for line in lines[:2] for word in line.split())))


def place(result: Result) -> Position:
    """Return the position of the error or the first failed check, or else of the case."""
    for quote in filter(None, (problem.get("quote") for problem in problems_of(result))):
        return Position(quote["file"], quote["line"], quote["column"])
    return Position(result["file"], result["line"])


def tolerance(run: Run) -> Callable[[Result], bool]:
    """Return a test for the failures that the run allowed."""
    cases = set(map(tuple, run.get("tolerated", ())))
    return lambda result: is_failure(result) and (result["suite"], result["case"], side_of(result)) in cases
