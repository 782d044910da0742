"""Finds the names and keys that a matcher spells out, so that a typo in one can be reported."""

from collections.abc import Iterator
from typing import Any

from agentbench.checks.matchers.base import is_operators, role_of
from agentbench.errors import KeyPath


def names_in(matcher: Any, is_list: bool = False, path: KeyPath = ()) -> Iterator[tuple[KeyPath, str]]:
    """Yield the whole names in a matcher of a name or, with `is_list`, of a list of names."""
    if isinstance(matcher, str):
        yield path, matcher
    elif isinstance(matcher, list):
        for index, item in enumerate(matcher):
            yield from names_in(item, False, (*path, index))
    elif is_operators(matcher):
        for key, operand in matcher.items():
            role = role_of(key)
            if role in ("any", "all") and isinstance(operand, list):
                for index, part in enumerate(operand):
                    yield from names_in(part, is_list, (*path, key, index))
            elif role in ("value", "not", "items"):
                yield from names_in(operand, is_list, (*path, key))
            elif role == "item" and is_list:
                yield from names_in(operand, False, (*path, key))


def entries_in(matcher: Any, path: KeyPath) -> Iterator[tuple[KeyPath, Any]]:
    """Yield the path and the matcher of each key that a matcher of a mapping asks for."""
    if is_operators(matcher):
        for key, operand in matcher.items():
            if role_of(key) in ("entries", "value") and isinstance(operand, dict):
                yield from (((*path, key, name), part) for name, part in operand.items())
            elif role_of(key) in ("any", "all"):
                for index, part in enumerate(operand):
                    yield from entries_in(part, (*path, key, index))
    elif isinstance(matcher, dict):
        yield from (((*path, name), part) for name, part in matcher.items())
