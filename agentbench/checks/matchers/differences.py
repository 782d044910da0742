"""Says where a value differs from a matcher. This runs only after a failure."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from agentbench.checks.matchers.base import (
    OPERATORS,
    Difference,
    is_operators,
    lacks_dollars,
    matcher_hint,
    with_options,
)
from agentbench.checks.matchers.fitting import fit, matches
from agentbench.errors import KeyPath, dotted
from agentbench.values import ABSENT, WIDTH, json_type, plural, show, show_typed

MAX_LINES = 8


def differences(matcher: Any, value: Any, path: KeyPath = ()) -> Iterator[Difference]:
    if matches(matcher, value):
        return
    if value is ABSENT:
        yield path, f"expected {describe(matcher)}, but it is absent"
    elif is_operators(matcher):
        for key in matcher:
            yield from _operator_differences(key, with_options(key, matcher), value, path)
    elif isinstance(matcher, dict) and isinstance(value, dict):
        yield from entry_differences(matcher, value, path)
        yield from (
            ((*path, k), f"not expected, got {show(v)}") for k, v in value.items() if k not in matcher
        )
    elif isinstance(matcher, list) and isinstance(value, list):
        yield from _item_differences(matcher, value, path)
    elif lacks_dollars(matcher):
        yield path, f"{unequal(matcher, value)}. {matcher_hint(matcher)}"
    else:
        yield path, unequal(matcher, value)


def lines(found: Iterable[Difference]) -> str:
    """Lay the differences out as a table that follows a sentence."""
    rows = [(_label(path), text) for path, text in islice(found, MAX_LINES + 1)]
    width = max((len(label) for label, _ in rows[:MAX_LINES]), default=0)
    table = [f"{label:<{width}}   {text}" if width else text for label, text in rows[:MAX_LINES]]
    return "".join(f"\n  {line}" for line in table + ["…"] * (len(rows) > MAX_LINES))


def describe(matcher: Any) -> str:
    """Say what a matcher asks for, to follow "expected"."""
    if not is_operators(matcher):
        return show(matcher)
    text = ""
    for key, operand in matcher.items():
        if text:
            text += ", " if OPERATORS[key].modifies else " and "
        text += OPERATORS[key].describe(operand) or show({key: operand})
    return text


def unequal(wanted: Any, value: Any) -> str:
    """Show both values, and of long texts the place where they first differ."""
    if json_type(wanted) != json_type(value):
        return f"expected {show_typed(wanted)}, got {show_typed(value)}"
    at = 0
    if isinstance(value, str):
        differing = (i for i, (one, other) in enumerate(zip(wanted, value, strict=False)) if one != other)
        at = next(differing, min(len(wanted), len(value)))
    return f"expected {show(wanted, at)}, got {show(value, at)}"


def entry_differences(wanted: dict[str, Any], value: dict[str, Any], path: KeyPath) -> Iterator[Difference]:
    for key, matcher in wanted.items():
        yield from differences(matcher, value.get(key, ABSENT), (*path, key))


def _item_differences(wanted: list[Any], value: list[Any], path: KeyPath) -> Iterator[Difference]:
    pairs = enumerate(zip(wanted, value, strict=False))
    found = (each for i, (matcher, item) in pairs for each in differences(matcher, item, (*path, i)))
    if len(wanted) == len(value):
        yield from found
    elif len(show(wanted)) < WIDTH and len(show(value)) < WIDTH:
        yield path, unequal(wanted, value)
    else:
        yield path, f"expected {plural(len(wanted), 'item')}, got {len(value):,}"
        yield from islice(found, 1)  # The later items differ only because they are shifted.


def _operator_differences(
    key: str, matcher: dict[str, Any], value: Any, path: KeyPath
) -> Iterable[Difference]:
    if found := fit(matcher, value):
        return ()
    operator, operand = OPERATORS[key], matcher[key]
    if (detailed := operator.differences(operand, value, path)) is not None:
        return detailed
    if found is None:
        text = f"expected {describe(matcher)}, got {show_typed(value)}, to which that cannot apply"
        return [(path, f"{text}. {matcher_hint(operand)}" if lacks_dollars(operand) else text)]
    return [(path, f"expected {describe(matcher)}, got {operator.show_value(operand, value)}")]


def _label(path: KeyPath) -> str:
    return dotted([part if isinstance(part, int) else show(part)[1:-1] for part in path])
