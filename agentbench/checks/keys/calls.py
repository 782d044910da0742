"""Defines the check key `calls`, which has a rule for each of its forms."""

from collections.abc import Callable, Iterator
from typing import Any

from agentbench.checks import call_checks
from agentbench.checks.call_checks import calls_among, calls_to_pair, named_among
from agentbench.checks.call_patterns import CallPattern
from agentbench.checks.calls_spec import PAIRED_FORMS, Calls
from agentbench.checks.keys.base import CheckKey, Rule
from agentbench.checks.paired_calls import check_paired
from agentbench.checks.scope import LazyFailure, Scope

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
            yield (
                ("calls", "only"),
                "Every call is allowed.",
                _on_calls,
                (among, call_checks.only, value.only),
            )
        for index, pattern in enumerate(value.never or ()):
            summary = f"No forbidden call of {pattern.name} was made."
            yield ("calls", "never", index), summary, _on_calls, (among, call_checks.never, pattern)
        for index, count in enumerate(value.count or ()):
            summary = f"{count.call.name} was called as often as expected."
            yield ("calls", "count", index), summary, _on_calls, (among, call_checks.count, count)
        for index, rule in enumerate(value.requires or ()):
            summary = f"No call of {rule.call.name} lacked what it requires."
            yield ("calls", "requires", index), summary, _requires, (among, rule)


def _paired(scope: Scope, among: list[str] | None, form: str, patterns: list[CallPattern]) -> LazyFailure:
    scope.require_seen("calls")
    calls = calls_to_pair(scope, among, patterns)
    failure = check_paired(calls, form, patterns)
    if failure and len(own := named_among(scope.calls, among)) < len(calls):
        # The list may name the tool of a resumed call only because this turn calls it again.
        return check_paired(own, form, patterns) and failure
    return failure


def _on_calls(
    scope: Scope, among: list[str] | None, test: Callable[..., LazyFailure], *rest: Any
) -> LazyFailure:
    scope.require_seen("calls")
    return test(calls_among(scope, among), *rest)


def _requires(scope: Scope, among: list[str] | None, rule: Any) -> LazyFailure:
    scope.require_seen("calls")
    return call_checks.requires(calls_among(scope, among), scope, rule)
