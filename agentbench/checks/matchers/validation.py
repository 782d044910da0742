"""Finds what is wrong with a matcher before anything runs."""

from typing import Any

from agentbench.checks.matchers import trivial
from agentbench.checks.matchers.base import (
    OPERATORS,
    PLAIN_TYPES,
    TEXT,
    is_operators,
    key_flaw,
    lacks_dollars,
    literal_flaws,
    matcher_hint,
    role_of,
)
from agentbench.errors import KeyPath, did_you_mean
from agentbench.specs import QUOTES_HINT, Flaw, ParsedBy, refuse
from agentbench.transcript import MAX_DEPTH
from agentbench.values import TYPE_PHRASES, is_finite, is_number, json_type, show, show_typed

MATCHER_SCHEMA = {"description": "A value to equal, or a mapping of `$` keys such as `$contains`."}

_LITERAL = "For a mapping whose own keys start with `$`, use `$eq`."
_SEVERAL_TEXTS = "For several texts, write a `$contains` for each, in a list under `$all` or `$one_of`."


def matcher_flaws(matcher: Any, path: KeyPath = (), keyed: bool = False) -> list[Flaw]:
    """Validate a matcher. `keyed` says that it stands for a key, which may be absent."""
    if type(matcher) in PLAIN_TYPES:
        return []
    if not isinstance(matcher, dict | list) or len(path) > MAX_DEPTH:
        return literal_flaws(matcher, path)
    if isinstance(matcher, list):
        return [flaw for i, item in enumerate(matcher) for flaw in matcher_flaws(item, (*path, i))]
    marked = [key for key in matcher if type(key) is str and key[:1] == "$"]
    if not marked:
        return entry_flaws(matcher, path)
    if len(marked) < len(matcher):
        plain = next(key for key in matcher if key not in marked)
        hint = f"Put the plain keys under `$partial`. {_LITERAL}"
        return [Flaw((*path, marked[0]), f"`{marked[0]}` cannot stand beside the plain key `{plain}`", hint)]
    return [flaw for key in marked for flaw in _operator_flaws(key, matcher, (*path, key), keyed)]


def entry_flaws(matcher: dict[Any, Any], path: KeyPath) -> list[Flaw]:
    flaws = []
    for key, item in matcher.items():
        if type(key) is not str:
            flaws.append(key_flaw(key, path))
        elif type(item) not in PLAIN_TYPES:
            flaws += matcher_flaws(item, (*path, key), keyed=True)
    return flaws


def _operator_flaws(key: str, matcher: dict[str, Any], path: KeyPath, keyed: bool) -> list[Flaw]:
    if not OPERATORS.knows(key):
        return [Flaw(path, f"unknown matcher `{key}`", _unknown_hint(key))]
    operator, operand = OPERATORS[key], matcher[key]
    if operator.takes and not operator.takes.accepts(operand):
        got = "nothing" if operand is None else show_typed(operand)
        hint = QUOTES_HINT if operator.takes is TEXT and is_number(operand) else ""
        return [Flaw(path, f"`{key}` takes {operator.takes.phrase}, not {got}", hint)]
    if operator.needs_content and not operand and type(operand) in (str, list):
        return [Flaw(path, f"`{key}` is empty, so it checks nothing")]
    if operator.modifies and operator.modifies not in matcher:
        return [Flaw(path, f"`{key}` needs `{operator.modifies}` beside it")]
    return operator.placement_flaws(matcher, path, keyed) or operator.flaws(operand, path, keyed)


def _unknown_hint(key: str) -> str:
    """Suggest an operator. For a negation, the closest name would be that of its opposite."""
    if key.startswith("$not") or key in ("$ne", "$neq", "$nin"):
        return "Put what must not hold under `$not`, as in `{$not: {$contains: sorry}}`."
    return did_you_mean(key, OPERATORS)


def amount_flaws(matcher: Any, path: KeyPath, whole: bool = True) -> list[Flaw]:
    """Validate a matcher of a length, a count or a cost. The path must end in its key."""
    if not isinstance(matcher, dict) and not (is_finite(matcher) and matcher >= 0):
        return [Flaw(path, f"`{path[-1]}` takes a number from 0 up, or a matcher, not {show(matcher)}")]
    flaws = matcher_flaws(matcher, path) or _shape_flaws(matcher, path, str(path[-1]), "number")
    if not flaws and trivial.holds_for_any_amount(matcher, whole):
        return [Flaw(path, f"every number fits this `{path[-1]}`, so it cannot fail")]
    return flaws


def subject_flaws(matcher: Any, key: str, kind: str) -> list[Flaw]:
    """Validate a matcher that is a whole check of a value, which is always there and has the type `kind`."""
    if matcher is None:
        return [Flaw((), f"`{key}` is empty", "Say what to expect, or remove the key.")]
    flaws = matcher_flaws(matcher) or _shape_flaws(matcher, (), key, kind)
    if not flaws and trivial.always_holds(matcher, kind):
        return [Flaw((), f"everything fits this `{key}`, so it cannot fail")]
    return flaws


def _shape_flaws(matcher: Any, path: KeyPath, key: str, kind: str) -> list[Flaw]:
    """Find the lists and plain mappings that stand for a value of the type `kind`, and can never equal it."""
    if not is_operators(matcher):
        if not isinstance(matcher, dict | list) or json_type(matcher) == kind:
            return []
        hint = matcher_hint(matcher)
        if kind == "string" and not lacks_dollars(matcher):
            hint += " To match text that holds JSON, use `$json`."
        return [Flaw(path, f"`{key}` is {TYPE_PHRASES[kind]}, which never equals {show(matcher)}", hint)]
    flaws = []
    for name, operand in matcher.items():
        if (role := role_of(name)) == "not":
            flaws += _shape_flaws(operand, (*path, name), key, kind)
        elif role in ("any", "all"):
            for index, part in enumerate(operand):
                flaws += _shape_flaws(part, (*path, name, index), key, kind)
        elif role == "item" and kind == "string" and not isinstance(operand, str):
            hint = QUOTES_HINT if type(operand) not in (list, dict) else _SEVERAL_TEXTS
            flaws.append(Flaw((*path, name), f"`{key}` is text, which cannot contain {show(operand)}", hint))
    return flaws


def matcher_of(key: str, kind: str) -> ParsedBy:
    """Return the marker for a key that matches a value of the JSON type `kind`, but is no check."""

    def parse(matcher: Any) -> Any:
        refuse(matcher_flaws(matcher) or _shape_flaws(matcher, (), key, kind))
        return matcher

    return ParsedBy(parse, MATCHER_SCHEMA)
