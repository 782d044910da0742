"""Decides whether a value fits a matcher."""

from collections.abc import Iterable
from typing import Any

from agentbench.checks.matchers.base import OPERATORS, Fit, is_operators, lacks_dollars
from agentbench.values import ABSENT, spells


def matches(matcher: Any, value: Any) -> bool:
    """Return True only if the matcher applies to the value and holds."""
    return fit(matcher, value) is True


def fit(matcher: Any, value: Any, wide: bool = False) -> Fit:
    """Match a value. With `wide`, mappings allow further keys."""
    if value is ABSENT:
        return may_be_absent(matcher)
    if isinstance(matcher, dict):
        if is_operators(matcher):
            return _fit_operators(matcher, value, wide)
        if not isinstance(value, dict):
            # A forgotten `$` must not slip past `never` or `$not`.
            return None if value is not None and lacks_dollars(matcher) else False
        return fit_entries(matcher, value, wide) if wide or value.keys() <= matcher.keys() else False
    if isinstance(matcher, list):
        if not isinstance(value, list) or len(value) != len(matcher):
            return False
        return all_of(fit(wanted, item, wide) for wanted, item in zip(matcher, value, strict=True))
    if matcher == value:
        return (type(matcher) is bool) == (type(value) is bool)
    if wide and isinstance(value, list):  # A rule about one recipient must catch a list that has them.
        return False if all(fit(matcher, item, wide) is False for item in value) else None
    # "4" neither fits 4 nor clearly differs from it, so it cannot slip past `never` or `$not`.
    return None if spells(matcher, value) or (wide and spells(value, matcher)) else False


# These two spell `all_of` out, since a run spends much of its time in them.
def _fit_operators(matcher: dict[str, Any], value: Any, wide: bool) -> Fit:
    found: Fit = True
    for key, operand in matcher.items():
        if (each := OPERATORS[key].configured(matcher).fit(operand, value, wide)) is False:
            return False
        found = found and each
    return found


def fit_entries(wanted: dict[str, Any], value: dict[str, Any], wide: bool) -> Fit:
    """Match the wanted keys of a mapping, and ignore its others."""
    found: Fit = True
    for key, item in wanted.items():
        given = value.get(key, ABSENT)
        if type(item) is type(given) and type(item) in (str, int) and item == given:  # This saves a call.
            continue
        if (each := fit(item, given, wide)) is False:
            return False
        found = found and each
    return found


def may_be_absent(matcher: Any) -> bool:
    return is_operators(matcher) and all(OPERATORS[key].allows_absent(matcher[key]) for key in matcher)


def all_of(fits: Iterable[Fit]) -> Fit:
    found: Fit = True
    for each in fits:
        if each is False:
            return False
        found = found and each
    return found


def any_of(fits: Iterable[Fit]) -> Fit:
    return negated(all_of(map(negated, fits)))


def negated(found: Fit) -> Fit:
    return None if found is None else not found
