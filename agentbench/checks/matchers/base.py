"""Defines what a `$` operator provides, and finds an operator by its key."""

from collections.abc import Callable, Iterable
from functools import cache
from math import inf
from typing import Any, Literal, NamedTuple

from agentbench import extensions
from agentbench.errors import CaseError, KeyPath
from agentbench.specs import QUOTES_HINT, Flaw
from agentbench.transcript import MAX_DEPTH
from agentbench.values import is_finite, show

# None means that the matcher cannot apply to the value. Negation keeps it, so it never becomes a pass.
Fit = bool | None
Difference = tuple[KeyPath, str]

# What an operand is to the value, for code that looks inside matchers: the value itself or its type;
# a matcher that it must not fit; matchers of which it fits any or all; or matchers of its parts.
Role = Literal["value", "type", "not", "any", "all", "item", "items", "entries", "other"]

PLAIN_TYPES = (str, int, bool, type(None))
# These operators' names are seldom keys of real data, unlike `type` or `all`.
_TELLING_NAMES = {"eq", "not", "one_of", "contains", "icontains", "iequals", "regex", "len"}
_TELLING_NAMES |= {"gt", "gte", "lt", "lte", "approx", "tolerance", "unordered"}


class Operand(NamedTuple):
    """Says which operands an operator takes."""

    phrase: str
    accepts: Callable[[Any], bool]


TEXT = Operand("text", lambda operand: isinstance(operand, str))
NUMBER = Operand("a number", is_finite)
LIST = Operand("a list", lambda operand: isinstance(operand, list))
MAPPING = Operand("a mapping", lambda operand: isinstance(operand, dict))


class Operator:
    """Holds all that is known about one `$` key. A subclass must define `fit`, and may leave the rest."""

    takes: Operand | None = None
    needs_content = False  # An empty text or list as its operand would check nothing.
    wording = ""  # These words stand between "expected" and the operand.
    role: Role = "other"
    modifies = ""  # It is only an option of the operator with this key.

    def fit(self, operand: Any, value: Any, wide: bool) -> Fit:
        """Match a value. With `wide`, nested mappings allow further keys."""
        raise NotImplementedError

    def configured(self, matcher: dict[str, Any]) -> "Operator":
        """Return the operator with the options that stand beside it in this matcher."""
        return self

    def allows_absent(self, operand: Any) -> bool:
        """Tell whether a key that is not there fits."""
        return False

    def placement_flaws(self, matcher: dict[str, Any], path: KeyPath, keyed: bool) -> list[Flaw]:
        """Say why the operator cannot stand in this matcher."""
        return []

    def flaws(self, operand: Any, path: KeyPath, keyed: bool) -> list[Flaw]:
        """Validate an operand that `takes` has accepted."""
        return literal_flaws(operand, path)

    def always_holds(self, operand: Any, kind: str | None) -> bool:
        """Tell whether every value surely fits, or every value of the JSON type `kind`."""
        return False

    def never_holds(self, operand: Any, kind: str | None) -> bool:
        """Tell whether surely no value fits, or no value of the JSON type `kind`."""
        return False

    def bounds(self, operand: Any) -> tuple[float, float]:
        """Return the range outside which no number fits."""
        return -inf, inf

    def describe(self, operand: Any) -> str:
        """Say what it asks for, to follow "expected". Return "" to show the matcher as it is written."""
        return self.wording and f"{self.wording} {show(operand)}"

    def show_value(self, operand: Any, value: Any) -> str:
        """Show a value that does not fit, to follow "got"."""
        return show(value)

    def differences(self, operand: Any, value: Any, path: KeyPath) -> Iterable[Difference] | None:
        """List where a value does not fit. Return None for one line of "expected …, got …"."""
        return None


class _Installed(Operator):
    """Calls a function that another package provides."""

    def __init__(self, key: str, load: Callable[[], Any]) -> None:
        self._key, self._load = key, cache(load)

    def fit(self, operand: Any, value: Any, wide: bool) -> Fit:
        try:
            found = self._load()(operand, value)
        except Exception as error:
            raise CaseError("setup", f"the matcher `{self._key}` raised {error!r}") from error
        if found is None or isinstance(found, bool):
            return found
        hint = "Return True, False or None."
        raise CaseError("setup", f"the matcher `{self._key}` returned {found!r}", hint=hint)


class _Registry(dict[str, Operator]):
    """Looks among the installed packages only for a key that is not built in, since that is slow."""

    def __missing__(self, key: str) -> Operator:
        if not self.knows(key):
            raise KeyError(key)
        return self[key]

    def knows(self, key: str) -> bool:
        if key not in self:
            for name, entry in extensions.installed("matcher").items():
                installed = "$" + name.removeprefix("$")
                self.setdefault(installed, _Installed(installed, entry.load))
        return key in self


OPERATORS = _Registry()  # The package's `__init__` lists the built-in ones.


def is_operators(matcher: Any) -> bool:
    """Tell whether this is a mapping of `$` keys. The first key decides, since validation refuses a mix."""
    if isinstance(matcher, dict):
        for key in matcher:
            return bool(key[:1] == "$")
    return False


def lacks_dollars(matcher: Any) -> bool:
    """Tell whether this looks like a matcher whose `$` was forgotten, such as `{contains: refund}`."""
    return isinstance(matcher, dict) and bool(matcher) and matcher.keys() <= _TELLING_NAMES


def matcher_hint(written: Any) -> str:
    """Suggest the matcher that a list or a plain mapping may have been meant to be."""
    if isinstance(written, list):
        return "For any of these, write `{$one_of: […]}`."
    if not isinstance(written, dict) or is_operators(written):
        return ""
    example = next((f"`${key}`" for key in written if f"${key}" in OPERATORS), "`$contains` or `$gt`")
    return f"A matcher's keys start with `$`, as in {example}."


def role_of(key: str) -> Role:
    return OPERATORS[key].role if key in OPERATORS else "other"


def with_options(key: str, matcher: dict[str, Any]) -> dict[str, Any]:
    """Return the matcher of just this operator and its options."""
    return {name: operand for name, operand in matcher.items() if key in (name, OPERATORS[name].modifies)}


def literal_flaws(value: Any, path: KeyPath) -> list[Flaw]:
    """Find what keeps a value from being JSON."""
    if len(path) > MAX_DEPTH:
        return [Flaw(path, f"this is nested more than {MAX_DEPTH} levels deep")]
    if isinstance(value, list):
        return [flaw for i, item in enumerate(value) for flaw in literal_flaws(item, (*path, i))]
    if isinstance(value, dict):
        keys = [key_flaw(key, path) for key in value if type(key) is not str]
        return keys or [flaw for key, item in value.items() for flaw in literal_flaws(item, (*path, key))]
    if type(value) in PLAIN_TYPES or is_finite(value):
        return []
    return [Flaw(path, f"`{value}` is not a JSON value", QUOTES_HINT)]


def key_flaw(key: Any, path: KeyPath) -> Flaw:
    return Flaw((*path, key), f"the key {show(key)} must be text", QUOTES_HINT)
