"""Defines the check key `calls`, which has a rule for each of its forms."""

from collections.abc import Callable, Iterator
from typing import Any

from agentbench.checks import call_checks
from agentbench.checks.call_checks import calls_among, calls_to_pair, named_among
from agentbench.checks.call_patterns import CallPattern, Requirement
from agentbench.checks.calls_spec import PAIRED_FORMS, Calls
from agentbench.checks.keys.base import CheckKey, Rule
from agentbench.checks.paired_calls import check_paired
from agentbench.checks.scope import LazyFailure, Scope
from agentbench.checks.side_runs import judge_calls, side_runs_in
from agentbench.transcript import Call

_PAIRED = {
    "exactly": "Exactly the expected calls were made.",
    "in_order": "The expected calls were made in order.",
    "any_order": "Exactly the expected calls were made, in some order.",
    "includes": "The expected calls were made.",
}


class CallsKey(CheckKey):
    def rules(self, value: Calls) -> Iterator[Rule]:
        among = value.among
        for form in PAIRED_FORMS:
            if (patterns := getattr(value, form)) is not None:
                summary = _PAIRED[form] if patterns else "No call was made."
                yield ("calls", form), summary, _paired, (among, form, patterns)
        if value.only is not None:
            summary = "Every call is allowed."
            yield ("calls", "only"), summary, _on_calls, (among, call_checks.only, value.only, False)
        for index, pattern in enumerate(value.never or ()):
            summary = f"No forbidden call of {pattern.name} was made."
            yield ("calls", "never", index), summary, _on_calls, (among, call_checks.never, pattern, True)
        for index, count in enumerate(value.count or ()):
            summary, inner = f"{count.call.name} was called as often as expected.", count.call.ran is True
            yield ("calls", "count", index), summary, _on_calls, (among, call_checks.count, count, inner)
        for index, rule in enumerate(value.requires or ()):
            summary = f"No call of {rule.call.name} lacked what it requires."
            yield ("calls", "requires", index), summary, _requires, (among, rule)


def _paired(scope: Scope, among: list[str] | None, form: str, patterns: list[CallPattern]) -> LazyFailure:
    def test(calls: list[Call]) -> LazyFailure:
        return check_paired(calls, form, patterns)

    scope.require_seen("calls")
    calls, own = calls_to_pair(scope, among, patterns), named_among(scope.calls, among)
    if len(own) < len(calls) and test(calls) and not test(own):
        calls = own  # The list names the tool of a resumed call only because this turn calls it again.
    return test(calls)


def _on_calls(
    scope: Scope, among: list[str] | None, test: Callable[..., LazyFailure], rule: Any, inner: bool
) -> LazyFailure:
    """Run a test of each call. With `inner`, it is also about the runs that are a part of a call."""
    scope.require_seen("calls")
    runs = named_among(side_runs_in(scope, inner=inner), among)
    return judge_calls(scope, lambda calls: test(calls, rule), calls_among(scope, among), runs)


def _requires(scope: Scope, among: list[str] | None, rule: Requirement) -> LazyFailure:
    return _on_calls(scope, among, lambda calls, rule: call_checks.requires(calls, scope, rule), rule, True)
