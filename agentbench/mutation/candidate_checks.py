"""Proposes tighter values for `calls` and `reply` that may catch a mutant, the likeliest first."""

import re
from collections.abc import Iterator
from typing import Any

from agentbench.checks.call_matching import fits, is_named
from agentbench.checks.call_patterns import CallPattern
from agentbench.checks.calls_spec import FORMS, PAIRED_FORMS, Calls
from agentbench.checks.matchers import is_operators
from agentbench.mutation.sampling import MANY_CALLS
from agentbench.mutation.transcript_editor import Mutant
from agentbench.suite.literals import ANY_REPLY, call_pattern, literal, name_of
from agentbench.transcript import Call, Tool
from agentbench.values import ABSENT, json_type

Candidate = dict[str, list[Any]]


def reply_candidates(matcher: Any, mutant: Mutant) -> Iterator[Any]:
    """Propose reply matchers that ask for some text or for a number, never for particular words."""
    number = re.escape(mutant.number)
    regexes = rf"\b{number}\b", rf"(?<![\d.,:]){number}(?![.,:]?\d)"
    for added in [{"$regex": regex} for regex in regexes] if number else [dict(ANY_REPLY)]:
        if matcher in (None, ANY_REPLY):  # A reply with a number is not empty.
            yield added
        elif is_operators(matcher) and "$regex" not in matcher and "$all" not in matcher:
            yield matcher | added
        else:
            parts = matcher["$all"] if is_operators(matcher) and [*matcher] == ["$all"] else [matcher]
            yield {"$all": [*parts, added]}


def exact_candidates(
    spec: Calls | None, calls: list[Call], tools: list[Tool], survivors: int
) -> Iterator[Any]:
    """Propose every call as it was made, for a case that checks no calls or has very many survivors."""
    if spec is None:
        yield _exact_patterns(calls, tools)
    elif (len(calls) > MANY_CALLS or survivors > 2 * MANY_CALLS) and not spec.among:
        candidate = _as_written(spec)
        if all(isinstance(item, str) for item in candidate.get("exactly", ())):
            yield candidate | {"exactly": _exact_patterns(calls, tools)}


def call_candidates(
    spec: Calls | None, mutant: Mutant, calls: list[Call], tools: list[Tool], loose: set[str]
) -> Iterator[Any]:
    """Propose values for `calls` that may catch the mutant.

    `calls` are the real calls that the key sees, and `loose` the arguments to pin in the mutant's call.
    """
    spec = spec or Calls()
    candidate = _as_written(spec)
    bases = [candidate]
    if spec.among:
        bases = [candidate | {"among": spec.among}, *_without_among(candidate, spec.among, calls, tools)]
    for base in bases:
        if mutant.arguments:
            changes = _for_arguments(base, spec, mutant, calls, tools, loose)
        else:
            changes = _for_call(base, mutant, calls, tools)
        for change in changes:
            merged = base | change
            yield merged["exactly"] if [*merged] == ["exactly"] else merged


def _as_written(spec: Calls) -> Candidate:
    return {
        form: [item.source for item in items] for form in FORMS if (items := getattr(spec, form)) is not None
    }


def _exact_patterns(calls: list[Call], tools: list[Tool]) -> list[Any]:
    return [call_pattern(name_of(call, tools), literal(call.args)) for call in calls]


def _without_among(
    candidate: Candidate, among: list[str], calls: list[Call], tools: list[Tool]
) -> Iterator[Candidate]:
    """Rewrite the checks without `among`, so that further ones can name other tools."""
    if {"exactly", "in_order"} <= candidate.keys() or {"any_order", "includes"} <= candidate.keys():
        return
    opened = {"exactly": "in_order", "any_order": "includes"}
    wider = {opened.get(form, form): items for form, items in candidate.items() if items}
    if not candidate.keys().isdisjoint(opened) or candidate.get("only") == []:
        wider |= _appended(wider, "count", *({"call": name, "times": _times(name, calls)} for name in among))
    if candidate.get("only"):
        others = [tool for tool in tools if not any(is_named(tool, name) for name in among)]
        wider |= _appended(wider, "only", *(name_of(tool, tools) for tool in others))
    yield wider


def _appended(candidate: Candidate, form: str, *items: Any) -> Candidate:
    return {form: [*candidate.get(form, ()), *items]}


def _times(name: str, calls: list[Call]) -> int:
    return sum(is_named(call, name) for call in calls)


def _for_call(
    candidate: Candidate, mutant: Mutant, calls: list[Call], tools: list[Tool]
) -> Iterator[Candidate]:
    assert mutant.call
    name = name_of(mutant.call, tools)
    names = [name_of(call, tools) for call in calls]
    if mutant.cause == "added":
        if "only" not in candidate:
            yield {"only": list(dict.fromkeys(names))}
        yield _appended(candidate, "never", name)
    if mutant.cause == "reordered":
        if "in_order" not in candidate:
            yield {"in_order": names}
        for earlier in reversed([call for call in calls if call.round < mutant.call.round]):
            yield _appended(candidate, "requires", {"call": name, "after": name_of(earlier, tools)})
        yield from (
            {form: _exact_patterns(calls, tools)} for form in ("in_order", "exactly") if form not in candidate
        )
    else:
        times = _times(name, calls)
        for matcher in (times, {"$lte" if mutant.cause in ("repeated", "added") else "$gte": times}):
            yield _appended(candidate, "count", {"call": name, "times": matcher})


def _for_arguments(
    candidate: Candidate, spec: Calls, mutant: Mutant, calls: list[Call], tools: list[Tool], loose: set[str]
) -> Iterator[Candidate]:
    call = mutant.call
    assert call
    name = name_of(call, tools)
    exact = {key: literal(value) for key, value in call.args.items() if key in loose}
    pins = [exact]
    if mutant.cause in ("missing_argument", "other_type"):  # The user may want the value itself to stay free.
        pins.append({key: {"$type": json_type(call.args[key])} for key in mutant.arguments})
    for pinned in pins:
        for form in PAIRED_FORMS:
            for index, pattern in enumerate(getattr(spec, form) or () if form in candidate else ()):
                if fits(pattern, call) is True:
                    items = candidate[form]
                    yield {form: [*items[:index], _tightened(pattern, call, pinned), *items[index + 1 :]]}
        args = _arguments(call, pinned)
        yield _appended(candidate, "includes", {name: args})
        twins = sum(fits(CallPattern(name, None, args=args), other) is True for other in calls)
        yield _appended(candidate, "count", {"call": name, "args": args, "times": {"$gte": twins}})


def _tightened(pattern: CallPattern, call: Call, pinned: dict[str, Any]) -> Any:
    old = pattern.args
    if old is ABSENT:
        args = _arguments(call, pinned)
    elif not is_operators(old):
        args = old | pinned
    elif "$partial" in old:
        args = old | {"$partial": old["$partial"] | pinned}
    else:
        args = old | {"$partial": pinned}
    rest = {
        key: value for key in ("result", "error", "agent") if (value := getattr(pattern, key)) is not ABSENT
    }
    return {"call": pattern.name, "args": args, **rest} if rest else {pattern.name: args}


def _arguments(call: Call, pinned: dict[str, Any]) -> Any:
    whole = pinned.keys() == call.args.keys() and not any(key.startswith("$") for key in pinned)
    return pinned if whole else {"$partial": pinned}
