"""Defines the operators that test one value: its equality, type, text or size."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from math import inf
from typing import Any

from agentbench import patterns
from agentbench.checks.matchers.base import NUMBER, TEXT, Difference, Fit, Operand, Operator
from agentbench.checks.matchers.differences import entry_differences, unequal
from agentbench.checks.matchers.fitting import any_of
from agentbench.checks.matchers.trivial import fits_any_text
from agentbench.errors import KeyPath
from agentbench.specs import Flaw
from agentbench.values import (
    TYPE_PHRASES,
    as_list,
    equal,
    has_type,
    is_finite,
    is_number,
    json_type,
    show,
    show_typed,
    spells,
)

# Models write curly quotes, and hyphens and spaces that do not break, where people type the plain ones.
_AS_TYPED = str.maketrans("\u2018\u2019\u201c\u201d\u2010\u2011\u00a0\u202f", "''\"\"--  ")
# These regexes are valid, but do not match what their writer meant, so a `$not` of one would always hold.
_MISTAKES = {
    "\b": "In double quotes, YAML reads `\\b` as a backspace. Use single quotes.",
    r"(?<!\\)\\\\[dsw][+*{]": "Outside of double quotes, write one backslash where this has two.",
    r"^/.+/(g?im?|ig|g?mi|igm)$": "Leave out the slashes. To ignore letter case, start with `(?i)`.",
}


class Equals(Operator):
    role = "value"

    def fit(self, operand: Any, value: Any, wide: bool) -> Fit:
        if equal(operand, value):
            return True
        return None if spells(operand, value) or (wide and spells(value, operand)) else False

    def never_holds(self, operand: Any, kind: str | None) -> bool:
        return kind not in (None, json_type(operand))

    def describe(self, operand: Any) -> str:
        return show(operand)

    def differences(self, operand: Any, value: Any, path: KeyPath) -> Iterable[Difference]:
        if isinstance(operand, dict) and isinstance(value, dict) and operand.keys() == value.keys():
            return entry_differences({key: {"$eq": item} for key, item in operand.items()}, value, path)
        return [(path, unequal(operand, value))]


class HasType(Operator):
    needs_content = True
    role = "type"

    def fit(self, operand: Any, value: Any, wide: bool) -> Fit:
        return any(has_type(value, name) for name in _type_names(operand))

    def flaws(self, operand: Any, path: KeyPath, keyed: bool) -> list[Flaw]:
        known = list(TYPE_PHRASES)
        hint = f"Choose from: {', '.join(known)}."
        return [
            Flaw(path, f"unknown type `{name}`", hint) for name in _type_names(operand) if name not in known
        ]

    def always_holds(self, operand: Any, kind: str | None) -> bool:
        return kind in _type_names(operand)

    def never_holds(self, operand: Any, kind: str | None) -> bool:
        return kind is not None and kind not in _type_names(operand)

    def describe(self, operand: Any) -> str:
        return f"the type {' or '.join(_type_names(operand))}"

    def show_value(self, operand: Any, value: Any) -> str:
        return show_typed(value)


def _type_names(operand: Any) -> list[Any]:
    return ["null" if name is None else name for name in as_list(operand)]


class EqualsInAnyCase(Operator):
    takes = TEXT
    wording = "(in any case)"

    def fit(self, operand: Any, value: Any, wide: bool) -> Fit:
        return _equal_folded(operand, value)


class ContainsInAnyCase(Operator):
    takes = TEXT
    needs_content = True
    wording = "to contain (in any case)"

    def fit(self, operand: Any, value: Any, wide: bool) -> Fit:
        if isinstance(value, list):
            return any_of(_equal_folded(operand, item) for item in value)
        return _folded(operand) in _folded(value) if isinstance(value, str) else None


def _equal_folded(wanted: str, value: Any) -> Fit:
    return _folded(wanted) == _folded(value) if isinstance(value, str) else None


def _folded(text: str) -> str:
    return unicodedata.normalize("NFC", unicodedata.normalize("NFD", text).casefold()).translate(_AS_TYPED)


class MatchesRegex(Operator):
    takes = TEXT
    needs_content = True

    def fit(self, operand: Any, value: Any, wide: bool) -> Fit:
        return patterns.search(operand, value) is not None if isinstance(value, str) else None

    def flaws(self, operand: Any, path: KeyPath, keyed: bool) -> list[Flaw]:
        try:
            patterns.compiled(operand)
        except ValueError as error:
            return [Flaw(path, str(error))]
        if hint := next((hint for mistake, hint in _MISTAKES.items() if re.search(mistake, operand)), ""):
            return [Flaw(path, "this regular expression does not match what it seems to", hint)]
        if fits_any_text(operand):
            hint = "It is searched for anywhere, and the empty text fits it."
            return [Flaw(path, f"`{operand}` fits every text, so it cannot fail", hint)]
        return []

    def describe(self, operand: Any) -> str:
        return f"to match /{operand}/"


class _Bound(Operator):
    takes = NUMBER

    def __init__(self, compare: Callable[[Any, Any], bool], wording: str) -> None:
        self._compare, self.wording = compare, wording

    def fit(self, operand: Any, value: Any, wide: bool) -> Fit:
        return self._compare(value, operand) if is_number(value) else None


class LowerBound(_Bound):
    def bounds(self, operand: Any) -> tuple[float, float]:
        return operand, inf


class UpperBound(_Bound):
    def bounds(self, operand: Any) -> tuple[float, float]:
        return -inf, operand


class Approx(Operator):
    takes = NUMBER
    wording = "about"

    def __init__(self, tolerance: float | None = None) -> None:
        self._tolerance = tolerance

    def configured(self, matcher: dict[str, Any]) -> Operator:
        return Approx(matcher.get("$tolerance"))

    def fit(self, operand: Any, value: Any, wide: bool) -> Fit:
        from fractions import Fraction

        if not is_number(value):
            return None
        if abs(value) == inf:
            return False
        # Numbers are compared as they are written, since in floats 1.1 is further than 0.1 from 1.
        centre = Fraction(str(operand))
        default = max(abs(centre) / 10**6, Fraction(1, 10**12))
        tolerance = default if self._tolerance is None else Fraction(str(self._tolerance))
        return abs(Fraction(str(value)) - centre) <= tolerance


class Tolerance(Operator):
    takes = Operand("a number from 0 up", lambda operand: is_finite(operand) and operand >= 0)
    wording = "give or take"
    modifies = "$approx"

    def fit(self, operand: Any, value: Any, wide: bool) -> Fit:
        return True
