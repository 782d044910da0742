"""Defines the operators that look inside mappings, lists and JSON text."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from agentbench.checks.matchers.base import LIST, MAPPING, OPERATORS, Difference, Fit, Operator
from agentbench.checks.matchers.differences import describe, differences, entry_differences
from agentbench.checks.matchers.fitting import any_of, fit, fit_entries, matches
from agentbench.checks.matchers.logic import Nesting
from agentbench.checks.matchers.trivial import asks_nothing_of_key, never_holds
from agentbench.checks.matchers.validation import amount_flaws, entry_flaws
from agentbench.checks.pairing import best_pairing
from agentbench.errors import KeyPath
from agentbench.specs import Flaw
from agentbench.values import ABSENT, show, show_typed


class Partial(Operator):
    takes = MAPPING
    role = "entries"

    def fit(self, operand: Any, value: Any, wide: bool) -> Fit:
        return fit_entries(operand, value, wide) if isinstance(value, dict) else None

    def flaws(self, operand: Any, path: KeyPath, keyed: bool) -> list[Flaw]:
        hint = "Put it beside `$partial`, or under one of its keys."
        return entry_flaws(operand, path) or [
            Flaw((*path, key), f"`$partial` takes keys, and `{key}` is a matcher", hint)
            for key in operand
            if key[:1] == "$" and OPERATORS.knows(key)
        ]

    def always_holds(self, operand: Any, kind: str | None) -> bool:
        return kind == "object" and all(map(asks_nothing_of_key, operand.values()))

    def never_holds(self, operand: Any, kind: str | None) -> bool:
        return any(map(never_holds, operand.values()))

    def differences(self, operand: Any, value: Any, path: KeyPath) -> Iterable[Difference] | None:
        return entry_differences(operand, value, path) if isinstance(value, dict) else None


class Contains(Nesting):
    needs_content = True
    role = "item"
    wording = "to contain"

    def fit(self, operand: Any, value: Any, wide: bool) -> Fit:
        if isinstance(value, list):
            return any_of(fit(operand, item, wide) for item in value)
        return operand in value if isinstance(value, str) and isinstance(operand, str) else None


class HasLength(Operator):
    def fit(self, operand: Any, value: Any, wide: bool) -> Fit:
        return fit(operand, len(value)) if isinstance(value, str | list | dict) else None

    def flaws(self, operand: Any, path: KeyPath, keyed: bool) -> list[Flaw]:
        return amount_flaws(operand, path)

    def describe(self, operand: Any) -> str:
        return f"a length of {describe(operand)}"

    def show_value(self, operand: Any, value: Any) -> str:
        return f"{len(value)}: {show(value)}"


class Unordered(Nesting):
    takes = LIST
    role = "items"
    wording = "(in any order)"

    def fit(self, operand: Any, value: Any, wide: bool) -> Fit:
        if not isinstance(value, list):
            return None
        if len(value) != len(operand):
            return False
        fits = []
        for each in operand:
            fits.append([fit(each, item, wide) for item in value])
            if any_of(fits[-1]) is False:
                return False

        def pairs(*accepted: Fit) -> bool:
            edges = [[i for i, found in enumerate(row) if found in accepted] for row in fits]
            return len(best_pairing(edges)) == len(operand)

        return pairs(True) or (None if pairs(True, None) else False)

    def differences(self, operand: Any, value: Any, path: KeyPath) -> Iterable[Difference] | None:
        return _unpaired_items(operand, value, path) if isinstance(value, list) else None


def _unpaired_items(wanted: list[Any], value: list[Any], path: KeyPath) -> Iterator[Difference]:
    owners = best_pairing([[i for i, item in enumerate(value) if matches(each, item)] for each in wanted])
    paired = set(owners.values())
    yield from ((path, f"lacks {describe(each)}") for i, each in enumerate(wanted) if i not in paired)
    yield from (((*path, i), f"not expected, got {show(v)}") for i, v in enumerate(value) if i not in owners)


class JsonText(Nesting):
    def fit(self, operand: Any, value: Any, wide: bool) -> Fit:
        data = parsed_json(value)
        return None if data is ABSENT else fit(operand, data, wide)

    def differences(self, operand: Any, value: Any, path: KeyPath) -> Iterable[Difference]:
        if (data := parsed_json(value)) is ABSENT:
            return [(path, f"expected JSON text, got {show_typed(value)}")]
        return differences(operand, data, path)


def parsed_json(text: Any) -> Any:
    """Parse JSON text, or return ABSENT for anything else."""
    if not isinstance(text, str):
        return ABSENT
    try:
        return json.loads(text, parse_constant=int)  # `int` refuses NaN and Infinity, which are not JSON.
    except (ValueError, RecursionError):
        return ABSENT
