"""Keeps a rule such as `never` from passing if a run of a tool that no call shows would break it."""

from collections.abc import Callable
from operator import attrgetter

from agentbench.checks.call_failures import show_call
from agentbench.checks.coverage import gap_error
from agentbench.checks.scope import LazyFailure, Scope
from agentbench.errors import CaseError
from agentbench.transcript import Call, Gap

CallsTest = Callable[[list[Call]], LazyFailure]


def side_runs_in(scope: Scope, *, inner: bool) -> list[Call]:
    """Return the side runs of the agent's tools. `inner` adds those that are part of a call."""
    runs = [run for turn in scope.turns for run in turn.side_runs if inner or run.parent is None]
    return runs and [run for run in runs if any(tool.name == run.name for tool in scope.transcript.tools)]


def judge_calls(scope: Scope, test: CallsTest, calls: list[Call], runs: list[Call]) -> LazyFailure:
    """Run the test on the calls. Raise if it holds only as long as the side runs are left out."""
    failure = test(calls)
    if failure or not runs or not _breaks(test, calls + runs):
        return failure
    run = next((run for run in runs if _breaks(test, [*calls, run])), runs[0])
    raise gap_error("calls", _gap_for(run, scope))


def _gap_for(run: Call, scope: Scope) -> Gap:
    if run.error is not None:
        hint = "A call that is tried again counts by its last attempt, but each attempt may have had effects."
        return Gap(f"{show_call(run)} ran, raised and was tried again", f"{hint} Check those with `state`.")
    outer = next((call for call in scope.transcript.calls if call.id == run.parent), None)
    where = f"as part of a call of {outer.name}" if outer else "without a call that shows it"
    hint = "If that is intended, check its effects with `state` instead."
    if scope.transcript.is_outside:
        hint += "\nIf it is a Python function of yours, listing it under `watch` makes each run of it a call."
    return Gap(f"{show_call(run)} ran {where}", hint)


def _breaks(test: CallsTest, calls: list[Call]) -> bool:
    try:
        return test(sorted(calls, key=attrgetter("round"))) is not None
    except CaseError:  # It depends on a side run's outcome, which is not known.
        return True
