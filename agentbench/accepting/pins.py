"""Proposes `calls` checks that hold for every trial of a case, the strictest first."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from agentbench.checks.call_matching import is_named
from agentbench.suite.literals import call_pattern, literal, name_of
from agentbench.transcript import Call, Tool
from agentbench.values import equal

Trials = list[list[Call]]  # These are the calls that one check sees, in each trial.


def candidates(trials: Trials, tools: list[Tool], read_only: Sequence[str]) -> Iterator[Any]:
    """Yield values for `calls`. They allow any call of a tool that is `read_only`."""
    free = [name for name in read_only if any(is_named(tool, name) for tool in tools)]
    trials = [[call for call in calls if not any(is_named(call, name) for name in free)] for calls in trials]
    names = [[name_of(call, tools) for call in calls] for calls in trials]
    counts = [Counter(own) for own in names]
    used = list(dict.fromkeys(name for own in names for name in own))
    limits: dict[str, list[Any]] = {
        "only": [*used, *free],
        "count": [{"call": name, "times": _times([own[name] for own in counts])} for name in used],
    }
    by_name = {name: [[c for c in calls if name_of(c, tools) == name] for calls in trials] for name in used}
    unordered = [pattern for name in used for pattern in _patterns(name, by_name[name])]
    if all(own == names[0] for own in names):
        ordered = [_shared(name, calls) for name, *calls in zip(names[0], *trials, strict=True)]
        if all(pattern in unordered for pattern in ordered):  # Else equal calls came in another order.
            form = "in_order" if len(ordered) > 1 else "includes"
            yield _without_empty({form: ordered} | limits) if free else ordered
    if not free and all(own == counts[0] for own in counts):
        yield {"any_order": unordered}
    yield _without_empty({"includes": unordered} | limits)


def _patterns(name: str, trials: Trials) -> Iterator[Any]:
    """Yield a pattern for each call of one tool that every trial made. Equal calls are paired first."""
    left = [list(calls) for calls in trials]
    for call in trials[0]:
        twins = [next((other for other in calls if equal(other.args, call.args)), None) for calls in left]
        if None not in twins:
            left = [[c for c in calls if c is not twin] for calls, twin in zip(left, twins, strict=True)]
            yield _shared(name, [call])
    yield from (_shared(name, calls) for calls in zip(*left, strict=False))


def _shared(name: str, calls: Sequence[Call]) -> Any:
    """Return a pattern with the arguments that these calls have in common."""
    first, *others = (call.args for call in calls)
    if all(equal(first, other) for other in others):
        return call_pattern(name, literal(first))
    if not all(isinstance(args, dict) for args in (first, *others)):
        return name
    same = {
        key: literal(value)
        for key, value in first.items()
        if not key.startswith("$") and all(key in other and equal(value, other[key]) for other in others)
    }
    return {name: {"$partial": same}} if same else name


def _times(numbers: list[int]) -> Any:
    least, most = min(numbers), max(numbers)
    return least if least == most else {"$gte": least, "$lte": most} if least else {"$lte": most}


def _without_empty(forms: dict[str, list[Any]]) -> dict[str, list[Any]]:
    return {form: items for form, items in forms.items() if items}
