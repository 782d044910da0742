"""What is wrong with a matcher, found before anything runs."""

from collections.abc import Callable
from math import inf
from typing import Annotated, Any

from agentbench import patterns
from agentbench.checks.field_parsers import ParsedBy, refuse
from agentbench.checks.matchers import trivial
from agentbench.checks.matchers.fitting import is_operator, operators, type_names
from agentbench.checks.matchers.json_schema import schema_flaws
from agentbench.errors import KeyPath, did_you_mean
from agentbench.specs import Flaw
from agentbench.values import TYPE_PHRASES, is_number, show, type_word

MAX_DEPTH = 100
MATCHER_SCHEMA = {"description": "A value to equal, or a mapping of `$` keys such as `$contains`."}

_PLAIN = (str, int, bool, type(None))
_QUOTES = "If it is meant as text, put it in quotes."
_LITERAL = "For a mapping whose own keys start with `$`, use `$eq`."


def matcher_flaws(matcher: Any, path: KeyPath = (), keyed: bool = False) -> list[Flaw]:
    """`keyed` says that the matcher stands for a key, which may be absent."""
    if type(matcher) in _PLAIN:
        return []
    if not isinstance(matcher, dict | list) or len(path) > MAX_DEPTH:
        return _literal(matcher, path)
    if isinstance(matcher, list):
        return [flaw for i, item in enumerate(matcher) for flaw in matcher_flaws(item, (*path, i))]
    marked = [key for key in matcher if type(key) is str and key[:1] == "$"]
    if not marked:
        return _entries(matcher, path)
    if len(marked) < len(matcher):
        plain = next(key for key in matcher if key not in marked)
        hint = f"Put the plain keys under `$partial`. {_LITERAL}"
        return [Flaw((*path, marked[0]), f"`{marked[0]}` cannot stand beside the plain key `{plain}`", hint)]
    return [flaw for key in marked for flaw in _operator(key, matcher, (*path, key), keyed)]


def _entries(matcher: dict[Any, Any], path: KeyPath) -> list[Flaw]:
    flaws = []
    for key, item in matcher.items():
        if type(key) is not str:
            flaws.append(Flaw((*path, key), f"the key {show(key)} must be text", _QUOTES))
        elif type(item) not in _PLAIN:
            flaws += matcher_flaws(item, (*path, key), keyed=True)
    return flaws


def _literal(value: Any, path: KeyPath) -> list[Flaw]:
    if len(path) > MAX_DEPTH:
        return [Flaw(path, f"this is nested more than {MAX_DEPTH} levels deep")]
    if isinstance(value, list):
        return [flaw for i, item in enumerate(value) for flaw in _literal(item, (*path, i))]
    if isinstance(value, dict):
        keys = _entries(dict.fromkeys(value), path)
        return keys or [flaw for key, item in value.items() for flaw in _literal(item, (*path, key))]
    if type(value) in _PLAIN or _is_finite(value):
        return []
    return [Flaw(path, f"`{value}` is not a JSON value", _QUOTES)]


def _is_finite(value: Any) -> bool:
    return is_number(value) and abs(value) != inf


def _operator(key: str, matcher: dict[str, Any], path: KeyPath, keyed: bool) -> list[Flaw]:
    operand = matcher[key]
    if not is_operator(key):
        return [Flaw(path, f"unknown matcher `{key}`", did_you_mean(key, operators()))]
    if key in _OPERANDS and not _OPERANDS[key][1](operand):
        got = "nothing" if operand is None else f"{show(operand)} ({type_word(operand)})"
        hint = _QUOTES if _OPERANDS[key] is _TEXT and is_number(operand) else ""
        return [Flaw(path, f"`{key}` takes {_OPERANDS[key][0]}, not {got}", hint)]
    if key in _NEED_CONTENT and not operand and type(operand) in (str, list):
        return [Flaw(path, f"`{key}` is empty, so it checks nothing")]
    if problem := _misplaced(key, matcher, keyed):
        return [Flaw(path, *problem)]
    if key in ("$one_of", "$all"):
        return [flaw for i, each in enumerate(operand) for flaw in matcher_flaws(each, (*path, i), keyed)]
    return _INSIDE.get(key, _literal)(operand, path)


def _misplaced(key: str, matcher: dict[str, Any], keyed: bool) -> tuple[str, str] | None:
    if key == "$tolerance" and "$approx" not in matcher:
        return "`$tolerance` needs `$approx` beside it", ""
    if key == "$optional" and not keyed:
        return "`$optional` says that a key may be absent, and there is no key here", ""
    if key == "$optional" and len(matcher) > 1:
        return "`$optional` stands alone", "Put the other matchers inside it: `{$optional: {$gt: 0}}`."
    return None


def _partial(entries: dict[str, Any], path: KeyPath) -> list[Flaw]:
    hint = "Put it beside `$partial`, or under one of its keys."
    return _entries(entries, path) or [
        Flaw((*path, key), f"`$partial` takes keys, and `{key}` is a matcher", hint)
        for key in entries
        if key[:1] == "$" and is_operator(key)
    ]


def _regex(regex: str, path: KeyPath) -> list[Flaw]:
    try:
        patterns.compiled(regex)
    except ValueError as error:
        return [Flaw(path, str(error))]
    if trivial.fits_any_text(regex):
        hint = "It is searched for anywhere, and the empty text fits it."
        return [Flaw(path, f"`{regex}` fits every text, so it cannot fail", hint)]
    return []


def _type(operand: Any, path: KeyPath) -> list[Flaw]:
    listed = f"Choose from: {', '.join(TYPE_PHRASES)}."
    return [
        Flaw(path, f"unknown type `{name}`", listed)
        for name in type_names(operand)
        if name not in TYPE_PHRASES
    ]


def _schema(schema: dict[str, Any], path: KeyPath) -> list[Flaw]:
    return _literal(schema, path) or [flaw._replace(path=path + flaw.path) for flaw in schema_flaws(schema)]


def amount_flaws(matcher: Any, path: KeyPath, whole: bool = True) -> list[Flaw]:
    """For a matcher of a length, a count or a cost. The path ends in its key."""
    if not isinstance(matcher, dict) and not (_is_finite(matcher) and matcher >= 0):
        return [Flaw(path, f"`{path[-1]}` takes a number from 0 up, or a matcher, not {show(matcher)}")]
    flaws = matcher_flaws(matcher, path)
    if not flaws and trivial.holds_for_any_amount(matcher, whole):
        return [Flaw(path, f"every number fits this `{path[-1]}`, so it cannot fail")]
    return flaws


def subject_flaws(matcher: Any, key: str, kind: str) -> list[Flaw]:
    """For a matcher that is a whole check, on a value that is always there and of that JSON type."""
    if matcher is None:
        return [Flaw((), f"`{key}` is empty", "Say what to expect, or remove the key.")]
    flaws = matcher_flaws(matcher)
    if not flaws and trivial.always_holds(matcher, kind):
        return [Flaw((), f"everything fits this `{key}`, so it cannot fail")]
    return flaws


_Operand = tuple[str, Callable[[Any], bool]]
_TEXT: _Operand = "text", lambda operand: isinstance(operand, str)
_OPERANDS: dict[str, _Operand] = {
    "$any": ("`true`", lambda operand: operand is True),
    "$tolerance": ("a number from 0 up", lambda operand: _is_finite(operand) and operand >= 0),
    **dict.fromkeys(("$icontains", "$iequals", "$regex"), _TEXT),
    **dict.fromkeys(("$gt", "$gte", "$lt", "$lte", "$approx"), ("a number", _is_finite)),
    **dict.fromkeys(("$one_of", "$all", "$unordered"), ("a list", lambda it: isinstance(it, list))),
    **dict.fromkeys(("$partial", "$schema"), ("a mapping", lambda it: isinstance(it, dict))),
}
_NEED_CONTENT = {"$contains", "$icontains", "$regex", "$one_of", "$all", "$type"}
_INSIDE: dict[str, Callable[[Any, KeyPath], list[Flaw]]] = {
    **dict.fromkeys(("$optional", "$not", "$contains", "$unordered", "$json"), matcher_flaws),
    "$partial": _partial,
    "$len": amount_flaws,
    "$regex": _regex,
    "$type": _type,
    "$schema": _schema,
}


def _matcher(matcher: Any) -> Any:
    refuse(matcher_flaws(matcher))
    return matcher


Matcher = Annotated[Any, ParsedBy(_matcher, MATCHER_SCHEMA)]
