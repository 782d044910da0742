"""Lays a case's expectations out as a flat list of checks."""

from collections.abc import Callable, Iterator
from typing import Any

from agentbench.checks import call_checks
from agentbench.checks.call_checks import calls_among
from agentbench.checks.calls_spec import PAIRED_FORMS, Calls
from agentbench.checks.expect import Expect
from agentbench.checks.expectations import Expectations
from agentbench.checks.keys import values
from agentbench.checks.keys.python import python
from agentbench.checks.paired_calls import paired
from agentbench.checks.scope import LazyFailure, Scope
from agentbench.errors import KeyPath

# A path, the index of the turn, what to say if it holds, a test, and what the test takes after a Scope.
Rule = tuple[KeyPath, int | None, str, Callable[..., LazyFailure], tuple[Any, ...]]
_Part = tuple[KeyPath, str, Callable[..., LazyFailure], tuple[Any, ...]]

_PAIRED = {
    "exactly": "Exactly the expected calls were made.",
    "in_order": "The expected calls were made in order.",
    "any_order": "Exactly the expected calls were made, in some order.",
    "includes": "The expected calls were made.",
}


def rules(expectations: Expectations, turns: int) -> Iterator[Rule]:
    for base, turn, expect in expectations.parts():
        for path, summary, test, operands in _parts(expect, expectations):
            if test is values.reply and base == ("always",):
                yield from (((*base, *path, each), each, summary, test, operands) for each in range(turns))
            else:
                yield base + path, turn, summary, test, operands


def _parts(expect: Expect, expectations: Expectations) -> Iterator[_Part]:
    if expect.calls is not None:
        yield from _call_parts(expect.calls)
    if expect.reply is not None:
        yield ("reply",), "The reply matches.", values.reply, (expect.reply,)
    if not expect.__pydantic_fields_set__ <= {"calls", "reply"}:
        yield from _rarer_parts(expect, expectations)


def _rarer_parts(expect: Expect, expectations: Expectations) -> Iterator[_Part]:
    for agent, matcher in (expect.replies or {}).items():
        yield (
            ("replies", agent),
            f"The last reply of {agent} matches.",
            values.replies,
            (agent, matcher),
        )
    if expect.speakers is not None:
        yield ("speakers",), "The list of speakers matches.", values.speakers, (expect.speakers,)
    for path, matcher in (expect.state or {}).items():
        yield ("state", path), f"{path} matches.", values.state, (path, matcher)
    if expect.request is not None:
        yield ("request",), "The first model request matches.", values.request, (expect.request,)
    if expect.stop is not None:
        yield ("stop",), "It ended as expected.", values.stop, (expect.stop,)
    for key, matcher in (expect.usage or {}).items():
        yield ("usage", key), f"{key} matches.", values.usage, (key, matcher)
    for index, criterion in enumerate(expect.judge or ()):
        yield ("judge", index), f"The judge finds “{criterion}” met.", values.judge, (criterion,)
    for index, reference in enumerate(expect.python or ()):
        yield ("python", index), f"{reference} holds.", python, (reference, expectations.functions)


def _call_parts(calls: Calls) -> Iterator[_Part]:
    among = calls.among
    for form in PAIRED_FORMS:
        if (patterns := getattr(calls, form)) is not None:
            summary = _PAIRED[form] if patterns else "No call was made."
            yield ("calls", form), summary, _on_calls, (among, paired, form, patterns)
    if calls.only is not None:
        yield ("calls", "only"), "Every call is allowed.", _on_calls, (among, call_checks.only, calls.only)
    for index, pattern in enumerate(calls.never or ()):
        summary = f"No forbidden call of {pattern.name} was made."
        yield ("calls", "never", index), summary, _on_calls, (among, call_checks.never, pattern)
    for index, count in enumerate(calls.count or ()):
        summary = f"{count.call.name} was called as often as expected."
        yield ("calls", "count", index), summary, _on_calls, (among, call_checks.count, count)
    for index, rule in enumerate(calls.requires or ()):
        summary = f"No call of {rule.call.name} lacked what it requires."
        yield ("calls", "requires", index), summary, _requires, (among, rule)


def _on_calls(
    scope: Scope, among: list[str] | None, test: Callable[..., LazyFailure], *rest: Any
) -> LazyFailure:
    return test(calls_among(scope, among), *rest)


def _requires(scope: Scope, among: list[str] | None, rule: Any) -> LazyFailure:
    return call_checks.requires(calls_among(scope, among), scope, rule)
