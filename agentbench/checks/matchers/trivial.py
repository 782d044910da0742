"""Finds matchers whose outcome is known before anything runs."""

import re
from collections.abc import Iterator
from functools import lru_cache
from math import floor
from typing import Any

from agentbench import patterns
from agentbench.checks.matchers.base import OPERATORS, is_operators
from agentbench.checks.matchers.fitting import matches, may_be_absent
from agentbench.values import is_number, json_type


def always_holds(matcher: Any, kind: str | None = None) -> bool:
    """Tell whether every value surely fits, or every value of the JSON type `kind`."""
    return is_operators(matcher) and all(OPERATORS[key].always_holds(matcher[key], kind) for key in matcher)


def asks_nothing_of_key(matcher: Any) -> bool:
    return may_be_absent(matcher) and always_holds(matcher)


def never_holds(matcher: Any, kind: str | None = None) -> bool:
    """Tell whether surely no value fits, or no value of the JSON type `kind`."""
    if not is_operators(matcher):
        parts = matcher.values() if isinstance(matcher, dict) else matcher if type(matcher) is list else ()
        return kind not in (None, json_type(matcher)) or any(map(never_holds, parts))
    lows, highs = zip(*(OPERATORS[key].bounds(matcher[key]) for key in matcher), strict=True)
    return max(lows) > min(highs) or any(OPERATORS[key].never_holds(matcher[key], kind) for key in matcher)


def holds_for_any_amount(matcher: Any, whole: bool = True) -> bool:
    """Tell whether every number from 0 up fits, by trying those around each number in the matcher."""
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
    """Tell whether a search for the regex succeeds in every text.

    One that fits the empty text fits at one end of any text, unless it looks around or has both anchors.
    """
    if not all(patterns.search(regex, text) for text in ("", "a", " \n1!\n")):
        return False
    if re.fullmatch(r"(\(\?\w+\))?\^(\.|\[\\s\\S\])\*\??\$", regex):
        return True
    looks_around = re.search(r"\(\?<?[=!]|\\[bB]", regex)
    at_both_ends = re.search(r"(?<!\[)\^|\\A", regex) and re.search(r"\$|\\[Zz]", regex)
    return not (looks_around or at_both_ends)
