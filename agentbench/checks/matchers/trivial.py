"""Finds matchers whose outcome is known before anything runs."""

import re
from collections.abc import Iterator
from functools import lru_cache
from math import floor, inf
from typing import Any

from agentbench import patterns
from agentbench.checks.matchers.fitting import is_operators, matches, may_be_absent, type_names
from agentbench.checks.matchers.json_schema import assertions
from agentbench.values import as_list, is_number, json_type


def always_holds(matcher: Any, kind: str | None = None) -> bool:
    """Whether every value fits, or every value of that JSON type. False in doubt."""
    return is_operators(matcher) and all(_always(key, operand, kind) for key, operand in matcher.items())


def _always(key: str, operand: Any, kind: str | None) -> bool:
    match key:
        case "$optional":
            return always_holds(operand, kind)
        case "$one_of":
            return any(always_holds(each, kind) or {"$not": each} in operand for each in operand)
        case "$all":
            return all(always_holds(each, kind) for each in operand)
        case "$not":
            return never_holds(operand, kind)
        case "$type":
            return kind in type_names(operand)
        case "$schema":
            return assertions(operand) == {"type"} and kind in as_list(operand["type"])
        case "$partial":
            return kind == "object" and all(map(asks_nothing_of_key, operand.values()))
    return key == "$any"


def asks_nothing_of_key(matcher: Any) -> bool:
    return may_be_absent(matcher) and always_holds(matcher)


def never_holds(matcher: Any, kind: str | None = None) -> bool:
    """Whether no value fits, or no value of that JSON type. False in doubt."""
    if not is_operators(matcher):
        parts = matcher.values() if isinstance(matcher, dict) else matcher if type(matcher) is list else ()
        return kind not in (None, json_type(matcher)) or any(map(never_holds, parts))
    low = max(matcher.get("$gt", -inf), matcher.get("$gte", -inf))
    high = min(matcher.get("$lt", inf), matcher.get("$lte", inf))
    return low > high or any(_never(key, operand, kind) for key, operand in matcher.items())


def _never(key: str, operand: Any, kind: str | None) -> bool:
    match key:
        case "$one_of":
            return all(never_holds(each, kind) for each in operand)
        case "$all":
            return any(never_holds(each, kind) for each in operand)
        case "$not":
            return always_holds(operand, kind)
        case "$eq":
            return kind not in (None, json_type(operand))
        case "$type":
            return kind is not None and kind not in type_names(operand)
        case "$partial":
            return any(map(never_holds, operand.values()))
    return False


def holds_for_any_amount(matcher: Any, whole: bool = True) -> bool:
    """Whether every number from zero up fits. The outcome only turns at the numbers that are named."""
    if not isinstance(matcher, dict):
        return False
    turns = [number if not whole else floor(number) for number in _numbers(matcher)]
    step = 1 if whole else 1e-9
    amounts = [0, step, 2, 10**30, *(near for at in turns for near in (at - step, at, at + step))]
    return all(matches(matcher, amount) for amount in amounts if amount >= 0)


def _numbers(matcher: Any) -> Iterator[float]:
    if isinstance(matcher, dict | list):
        for part in matcher.values() if isinstance(matcher, dict) else matcher:
            yield from _numbers(part)
    elif is_number(matcher):
        yield matcher


@lru_cache(maxsize=1024)
def fits_any_text(regex: str) -> bool:
    """A regex that fits the empty text fits at one end of any text, unless it looks around."""
    if not all(patterns.search(regex, text) for text in ("", "a", " \n1!\n")):
        return False
    if re.fullmatch(r"(\(\?\w+\))?\^(\.|\[\\s\\S\])\*\??\$", regex):
        return True
    looks_around = re.search(r"\(\?<?[=!]|\\[bB]", regex)
    at_both_ends = re.search(r"(?<!\[)\^|\\A", regex) and re.search(r"\$|\\[Zz]", regex)
    return not (looks_around or at_both_ends)
