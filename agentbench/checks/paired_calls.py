"""Checks the forms of `calls` in which each pattern needs a call of its own."""

from collections.abc import Collection
from itertools import groupby

from agentbench.checks import call_failures
from agentbench.checks.call_matching import fits, unobserved_error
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
    is_as_listed = True
    for pattern, call in zip(patterns, calls, strict=False):
        if (found := fits(pattern, call)) is True:
            continue
        is_as_listed = False
        if not found and _has_fixed_places(calls, form, patterns):
            return failure
        if not any(fits(pattern, other) for other in calls):
            return failure
    if is_as_listed:
        return None
    table = [[fits(pattern, call) for call in calls] for pattern in patterns]
    sure = [[i for i, found in enumerate(row) if found is True] for row in table]
    if all(sure) and pairs_up(form, sure, calls):
        return None
    possible = [[i for i, found in enumerate(row) if found] for row in table]
    if possible != sure and pairs_up(form, possible, calls):
        row = next(i for i, row in enumerate(table) if UNOBSERVED in row)
        raise unobserved_error(patterns[row], calls[table[row].index(UNOBSERVED)])
    return failure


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
