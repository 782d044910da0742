"""Checks the forms of `calls` in which each pattern needs a call of its own."""

from collections.abc import Collection
from itertools import groupby

from agentbench.checks import call_failures
from agentbench.checks.call_matching import CallFit, fits, unobserved_error
from agentbench.checks.call_patterns import CallPattern
from agentbench.checks.pairing import Edges, can_pair
from agentbench.checks.scope import Failure, LazyFailure
from agentbench.transcript import UNOBSERVED, Call

_ORDERED = ("exactly", "in_order")
_COMPLETE = ("exactly", "any_order")  # In these forms, no call may be left over.


def check_paired(calls: list[Call], form: str, patterns: list[CallPattern]) -> LazyFailure:
    def failure() -> Failure:
        return call_failures.pairing_failure(patterns, calls, complete=form in _COMPLETE)

    if len(calls) < len(patterns) or (form in _COMPLETE and len(calls) > len(patterns)):
        return failure
    # Nearly always the calls come as they are listed, or one pattern fits none. Neither needs a search.
    if (count := _count_paired(patterns, calls, form in _ORDERED)) == len(patterns):
        return None
    places = [calls[count]] if _has_fixed_places(calls, form, patterns) else calls
    unpaired = patterns[count]
    if not any(fits(unpaired, call) for call in places if call.name in unpaired.name):
        return failure
    table = _fitting_calls(patterns, calls)
    sure = [[i for i, found in row.items() if found is True] for row in table]
    if pairs_up(form, sure, calls):
        return None
    possible = [list(row) for row in table]
    if possible != sure and pairs_up(form, possible, calls):
        for pattern, row in zip(patterns, table, strict=True):
            if unknown := [i for i, found in row.items() if found is UNOBSERVED]:
                raise unobserved_error(pattern, calls[unknown[0]])
    return failure


def _count_paired(patterns: list[CallPattern], calls: list[Call], is_ordered: bool) -> int:
    """Give each pattern the first free call that fits it, and count the patterns until one gets none."""
    free = calls[::-1]
    for count, pattern in enumerate(patterns):
        if fits(pattern, free[-1]) is True:
            free.pop()
            continue
        # In order, each later pattern needs a later call.
        places = range(len(patterns) - count - 1 if is_ordered else 0, len(free) - 1)
        named = (place for place in reversed(places) if free[place].name in pattern.name)
        if (place := next((place for place in named if fits(pattern, free[place]) is True), None)) is None:
            return count
        del free[place : None if is_ordered else place + 1]
    return len(patterns)


def _fitting_calls(patterns: list[CallPattern], calls: list[Call]) -> list[dict[int, CallFit]]:
    """For each pattern, give the index of each call that fits it or may fit it."""
    named: dict[str, list[int]] = {}
    for index, call in enumerate(calls):
        for name in (call.name, f"{call.plugin}.{call.name}", f"{call.plugin}-{call.name}"):
            named.setdefault(name, []).append(index)
    return [{i: found for i in named.get(p.name, ()) if (found := fits(p, calls[i]))} for p in patterns]


def _has_fixed_places(calls: list[Call], form: str, patterns: list[CallPattern]) -> bool:
    """Tell whether each pattern can only get the call at its own place, since no two calls share a reply."""
    return form in _ORDERED and len(patterns) == len(calls) == len({call.round for call in calls})


def pairs_up(form: str, edges: Edges, calls: list[Call], needed: Collection[int] = ()) -> bool:
    if form in _COMPLETE and len(calls) != len(edges):
        return False
    return can_pair(edges, _replies(calls) if form in _ORDERED else [range(len(calls))], needed)


def _replies(calls: list[Call]) -> list[range]:
    """Return the range of indices that the calls of each model reply have."""
    groups = [list(group) for _, group in groupby(range(len(calls)), lambda i: calls[i].round)]
    return [range(group[0], group[-1] + 1) for group in groups]
