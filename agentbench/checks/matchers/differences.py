"""Says where a value departs from a matcher. Runs only after a failure."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any

from agentbench.checks.matchers.fitting import fit, fit_operator, is_operators, matches, parsed, type_names
from agentbench.checks.matchers.json_schema import violations
from agentbench.checks.pairing import best_pairing
from agentbench.errors import KeyPath, dotted
from agentbench.values import ABSENT, WIDTH, equal, json_type, plural, show, type_word

Difference = tuple[KeyPath, str]
MAX_LINES = 8

_WORDING = {
    "$contains": "to contain",
    "$icontains": "to contain (in any case)",
    "$iequals": "(in any case)",
    "$gt": "more than",
    "$gte": "at least",
    "$lt": "less than",
    "$lte": "at most",
    "$approx": "about",
    "$tolerance": "give or take",
    "$one_of": "one of",
    "$unordered": "(in any order)",
}


def differences(matcher: Any, value: Any, path: KeyPath = ()) -> Iterator[Difference]:
    if matches(matcher, value):
        return
    if value is ABSENT:
        yield path, f"expected {describe(matcher)}, but it is absent"
    elif is_operators(matcher):
        for key in matcher:
            if fit_operator(key, matcher, value) is not True:
                yield from _operator(key, matcher, value, path)
    elif isinstance(matcher, dict) and isinstance(value, dict):
        yield from _entries(matcher, value, path)
        yield from (
            ((*path, k), f"not expected, got {show(v)}") for k, v in value.items() if k not in matcher
        )
    elif isinstance(matcher, list) and isinstance(value, list):
        yield from _items(matcher, value, path)
    else:
        yield path, unequal(matcher, value)


def lines(found: Iterable[Difference]) -> str:
    """The differences as a table, to follow a sentence."""
    rows = [(_label(path), text) for path, text in islice(found, MAX_LINES + 1)]
    width = max((len(label) for label, _ in rows[:MAX_LINES]), default=0)
    table = [f"{label:<{width}}   {text}" if width else text for label, text in rows[:MAX_LINES]]
    return "".join(f"\n  {line}" for line in table + ["…"] * (len(rows) > MAX_LINES))


def describe(matcher: Any) -> str:
    """What a matcher asks for, to follow "expected"."""
    if not is_operators(matcher):
        return show(matcher)
    return " and ".join(_asks(key, operand) for key, operand in matcher.items()).replace(
        " and give", ", give"
    )


def _asks(key: str, operand: Any) -> str:
    worded: dict[str, Callable[[], str]] = {
        "$eq": lambda: show(operand),
        "$any": lambda: "any value",
        "$optional": lambda: describe(operand),
        "$not": lambda: f"not {describe(operand)}",
        "$regex": lambda: f"to match /{operand}/",
        "$len": lambda: f"a length of {describe(operand)}",
        "$type": lambda: f"the type {' or '.join(type_names(operand))}",
    }
    if key in worded:
        return worded[key]()
    return f"{_WORDING[key]} {show(operand)}" if key in _WORDING else show({key: operand})


def unequal(wanted: Any, value: Any) -> str:
    if json_type(wanted) != json_type(value):
        return f"expected {_typed(wanted)}, got {_typed(value)}"
    at = 0
    if isinstance(value, str):
        parting = (i for i, (one, other) in enumerate(zip(wanted, value, strict=False)) if one != other)
        at = next(parting, min(len(wanted), len(value)))
    return f"expected {show(wanted, at)}, got {show(value, at)}"


def _typed(value: Any) -> str:
    return "null" if value is None else f"{show(value)} ({type_word(value)})"


def _label(path: KeyPath) -> str:
    return dotted([part if isinstance(part, int) else show(part)[1:-1] for part in path])


def _entries(wanted: dict[str, Any], value: dict[str, Any], path: KeyPath) -> Iterator[Difference]:
    for key, matcher in wanted.items():
        yield from differences(matcher, value.get(key, ABSENT), (*path, key))


def _items(wanted: list[Any], value: list[Any], path: KeyPath) -> Iterator[Difference]:
    pairs = enumerate(zip(wanted, value, strict=False))
    found = (each for i, (matcher, item) in pairs for each in differences(matcher, item, (*path, i)))
    if len(wanted) == len(value):
        yield from found
    elif len(show(wanted)) < WIDTH and len(show(value)) < WIDTH:
        yield path, unequal(wanted, value)
    else:
        yield path, f"expected {plural(len(wanted), 'item')}, got {len(value):,}"
        yield from islice(found, 1)  # past the first, they are only shifted


def _unordered(wanted: list[Any], value: list[Any], path: KeyPath) -> Iterator[Difference]:
    owners = best_pairing([[i for i, item in enumerate(value) if matches(each, item)] for each in wanted])
    served = set(owners.values())
    yield from ((path, f"lacks {describe(each)}") for i, each in enumerate(wanted) if i not in served)
    yield from (((*path, i), f"not expected, got {show(v)}") for i, v in enumerate(value) if i not in owners)


def _literal(wanted: Any, value: Any, path: KeyPath) -> Iterator[Difference]:
    if isinstance(wanted, dict) and isinstance(value, dict) and wanted.keys() == value.keys():
        yield from _entries({key: {"$eq": item} for key, item in wanted.items()}, value, path)
    elif not equal(wanted, value):
        yield path, unequal(wanted, value)


def _operator(key: str, matcher: dict[str, Any], value: Any, path: KeyPath) -> Iterator[Difference]:
    operand = matcher[key]
    if key == "$eq":
        yield from _literal(operand, value, path)
    elif key in ("$all", "$optional"):
        for part in operand if key == "$all" else [operand]:
            yield from differences(part, value, path)
    elif key == "$partial" and isinstance(value, dict):
        yield from _entries(operand, value, path)
    elif key == "$unordered" and isinstance(value, list):
        yield from _unordered(operand, value, path)
    elif key == "$json" and (data := parsed(value)) is not ABSENT:
        yield from differences(operand, data, path)
    elif key == "$schema" and fit_operator(key, matcher, value) is False:
        yield from ((path + at, _clipped(text)) for at, text in violations(operand, value))
    else:
        yield path, _unmet({k: v for k, v in matcher.items() if k in (key, "$tolerance")}, key, value)


def _clipped(text: str) -> str:
    return text if len(text) <= 2 * WIDTH else f"{text[:WIDTH]}…{text[-WIDTH:]}"


def _unmet(matcher: dict[str, Any], key: str, value: Any) -> str:
    if key == "$json":
        return f"expected JSON text, got {_typed(value)}"
    if key != "$approx":
        matcher = {key: matcher[key]}
    start = f"expected {describe(matcher)}, got"
    if fit(matcher, value) is None:
        return f"{start} {_typed(value)}, to which that cannot apply"
    if key == "$len":
        return f"{start} {len(value)}: {show(value)}"
    if key == "$type":
        return f"{start} {_typed(value)}"
    return f"{start} {show(value, _end_of_unwanted(matcher[key], value) if key == '$not' else 0)}"


def _end_of_unwanted(unwanted: Any, value: Any) -> int:
    """Where in a long text the unwanted part ends: the shortest beginning that has it."""
    from bisect import bisect_left

    if not isinstance(value, str) or len(value) <= WIDTH:
        return 0
    return bisect_left(range(len(value)), True, key=lambda end: matches(unwanted, value[:end]))
