"""Checks the forms of `calls` that look at each call by itself: `only`, `never`, `count`, `requires`."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from agentbench.checks import call_failures
from agentbench.checks.call_matching import (
    CallFit,
    fits,
    fits_as_run,
    fits_widely,
    has_usable_result,
    is_named,
    unobserved_error,
)
from agentbench.checks.call_patterns import CallPattern, Count, Requirement
from agentbench.checks.matchers import matches
from agentbench.checks.matchers.base import Difference
from agentbench.checks.matchers.differences import differences, lines
from agentbench.checks.scope import Failure, LazyFailure, Scope
from agentbench.transcript import UNOBSERVED, Call, Tool
from agentbench.values import ABSENT, equal, show


def calls_among(scope: Scope, among: list[str] | None) -> list[Call]:
    """Return the calls that were asked for in the scope, after those that ran there once approved."""
    resumed = scope.resumed
    calls = [call for call in resumed if call.ran is not False] + scope.calls if resumed else scope.calls
    return named_among(calls, among)


def calls_to_pair(scope: Scope, among: list[str] | None, patterns: list[CallPattern]) -> list[Call]:
    """Return the calls for a list of patterns. One that was asked for earlier counts only if it is listed."""
    if listed := [call for call in scope.resumed if any(is_named(call, each.name) for each in patterns)]:
        return named_among(listed + scope.calls, among)
    return named_among(scope.calls, among)


def named_among(calls: list[Call], among: list[str] | None) -> list[Call]:
    if among is None:
        return calls
    return [call for call in calls if any(is_named(call, name) for name in among)]


def only(calls: list[Call], patterns: list[CallPattern]) -> LazyFailure:
    table = [(call, [fits(pattern, call) for pattern in patterns]) for call in calls]
    if unlisted := [call for call, row in table if not any(row)]:
        near = [pattern for pattern in patterns if is_named(unlisted[0], pattern.name)]
        return lambda: call_failures.closest(near, unlisted[:1]) if near else call_failures.extra(unlisted)
    for call, row in table:
        if True not in row:
            raise unobserved_error(patterns[row.index(UNOBSERVED)], call)
        allowing = [pattern for pattern, found in zip(patterns, row, strict=True) if found is True]
        if not any(fits_as_run(pattern, call) for pattern in allowing):
            return partial(call_failures.changed, allowing[0], call)
    return None


def never(calls: list[Call], pattern: CallPattern) -> LazyFailure:
    found = [fits_widely(pattern, call) for call in calls]
    if caught := [call for call, each in zip(calls, found, strict=True) if each is True]:
        return lambda: call_failures.forbidden(pattern, caught)
    if UNOBSERVED in found:
        raise unobserved_error(pattern, calls[found.index(UNOBSERVED)])
    return None


def count(calls: list[Call], rule: Count) -> LazyFailure:
    """Count the calls that fit strictly, and those that fit widely. Both numbers have to match."""
    undecided = []
    for test in (fits, fits_widely):
        found = [test(rule.call, call) for call in calls]
        least = found.count(True)
        held = [matches(rule.times, least + more) for more in range(found.count(UNOBSERVED) + 1)]
        if not any(held):
            return partial(call_failures.count_failure, rule, calls, least)
        if not all(held):
            undecided.append(calls[found.index(UNOBSERVED)])
    if undecided:
        raise unobserved_error(rule.call, undecided[0])
    return None


def requires(calls: list[Call], scope: Scope, rule: Requirement) -> LazyFailure:
    """Fail at the first call that lacks what the rule requires. If none surely does but one may, raise."""
    unknown = None
    turns = scope.turns if scope.index is None else [*scope.transcript.turns[: scope.index], *scope.turns]
    users = {id(call): turn.user for turn in turns for call in turn.calls + turn.side_runs}
    everything, tools = scope.transcript.calls, scope.transcript.tools
    for call in calls:
        if not (caught := fits_widely(rule.call, call)):
            continue
        if rule.user is not ABSENT and not matches(rule.user, users[id(call)]):
            failure = partial(_not_allowed_by_user, rule, call, users[id(call)])
        elif rule.after is None:
            continue
        else:
            found = [_satisfies_after(rule, other, call, tools) for other in everything]
            if True in found:
                continue
            if UNOBSERVED in found:
                unknown = unobserved_error(rule.after, everything[found.index(UNOBSERVED)])
                continue
            failure = partial(_missing_earlier_call, rule, call, everything, tools)
        if caught is True:
            return failure
        unknown = unobserved_error(rule.call, call)
    if unknown:
        raise unknown
    return None


def _satisfies_after(rule: Requirement, earlier: Call, call: Call, tools: list[Tool]) -> CallFit:
    """Tell whether `earlier` is the call that the rule's `after` asks for."""
    assert rule.after
    if earlier.round >= call.round or not (found := fits(rule.after, earlier)):
        return False
    if earlier.error is not None and rule.after.error is ABSENT:
        return False
    if earlier.ran is False and rule.after.error is rule.after.result is rule.after.ran is ABSENT:
        return False
    if any(_same_differences(rule.same, earlier, call, tools)):
        return False
    return found if has_usable_result(earlier) or rule.after.result is not ABSENT else UNOBSERVED


def _same_differences(same: list[str], earlier: Call, call: Call, tools: list[Tool]) -> Iterator[Difference]:
    for name in same:
        before, now = _argument(earlier, name), _argument(call, name)
        if before is now is ABSENT:
            if not (_has_parameter(earlier, name, tools) and _has_parameter(call, name, tools)):
                yield (name,), "neither call has it"
        elif not equal(before, now):
            yield (name,), f"{_shown(before)} in {earlier.name}, {_shown(now)} in {call.name}"


def _argument(call: Call, name: str) -> Any:
    """Return the argument as it was sent, or else the default that the tool received."""
    given = (args[name] for args in (call.args, call.received) if isinstance(args, dict) and name in args)
    return next(given, ABSENT)


def _has_parameter(call: Call, name: str, tools: list[Tool]) -> bool:
    own = (tool for tool in tools if (tool.plugin, tool.name) == (call.plugin, call.name))
    return any(name in tool.parameters.get("properties", ()) for tool in own)


def _shown(value: Any) -> str:
    return "absent" if value is ABSENT else show(value)


def _not_allowed_by_user(rule: Requirement, call: Call, user: str) -> Failure:
    sentence = f"{call.name} was called, though the user's latest message does not allow it:"
    found = lines(differences(rule.user, user, ("user",)))
    return Failure("forbidden_call", sentence + found + call_failures.wide_match_note(rule.call, call))


def _missing_earlier_call(
    rule: Requirement, call: Call, everything: list[Call], tools: list[Tool]
) -> Failure:
    after = rule.after
    assert after
    named = [other for other in everything if is_named(other, after.name) and other is not call]
    if earlier := [other for other in reversed(named) if other.round < call.round]:
        successful = replace(after, error=None) if after.error is ABSENT else after
        if after.error is after.result is after.ran is ABSENT:
            successful = replace(successful, ran=True)
        tables = [
            call_failures.call_differences(successful, other)
            + list(_same_differences(rule.same, other, call, tools))
            for other in earlier
        ]
        sentence = f"{call.name} did not follow a fitting call of {after.name}. The closest differs:"
        closest = min(tables, key=len)
        return Failure("wrong_order", sentence + lines(closest))
    when = "before"
    if any(other.round == call.round for other in named):
        when = "in the same model reply as"
    elif not named:
        when = "without an earlier call of"
    message = f"{call.name} was called {when} {after.name}:{call_failures.call_lines([call])}"
    return Failure("wrong_order", message + call_failures.wide_match_note(rule.call, call))
