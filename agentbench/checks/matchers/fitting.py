"""Whether a value fits a matcher. A matcher stays the plain data that the user wrote."""

import json
import operator
import unicodedata
from collections.abc import Callable, Iterable
from functools import cache, partial
from math import inf
from typing import Any

from agentbench import extensions, patterns
from agentbench.checks.matchers.json_schema import fits_schema
from agentbench.checks.pairing import best_pairing
from agentbench.errors import CaseError
from agentbench.values import ABSENT, as_list, equal, has_type, is_number

# None says that the matcher cannot apply to the value. It survives negation, so it never yields a pass.
Fit = bool | None


def matches(matcher: Any, value: Any) -> bool:
    """True only if the matcher applies to the value and holds."""
    return fit(matcher, value) is True


def fit(matcher: Any, value: Any, wide: bool = False) -> Fit:
    """With `wide`, mappings allow further keys."""
    if value is ABSENT:
        return may_be_absent(matcher)
    if isinstance(matcher, dict):
        if is_operators(matcher):
            return all_of(fit_operator(key, matcher, value, wide) for key in matcher)
        if not isinstance(value, dict) or not (wide or value.keys() <= matcher.keys()):
            return False
        return _partial(matcher, value, wide)
    if isinstance(matcher, list):
        if not isinstance(value, list) or len(value) != len(matcher):
            return False
        return all_of(fit(wanted, item, wide) for wanted, item in zip(matcher, value, strict=True))
    return bool(matcher == value) and (type(matcher) is bool) == (type(value) is bool)


def fit_operator(key: str, matcher: dict[str, Any], value: Any, wide: bool = False) -> Fit:
    if nesting := _NESTING.get(key):
        return nesting(matcher[key], value, wide)
    if key == "$approx":
        return _approx(matcher[key], matcher.get("$tolerance"), value)
    if key == "$tolerance":
        return True
    if key not in MATCHERS:
        _load_plugins()
    return MATCHERS[key](matcher[key], value)


def is_operators(matcher: Any) -> bool:
    """Whether this is a mapping of `$` keys. Validation has refused a mixed one."""
    if isinstance(matcher, dict):
        for key in matcher:
            return bool(key[:1] == "$")
    return False


def may_be_absent(matcher: Any) -> bool:
    return is_operators(matcher) and all(
        key == "$optional"
        or (key == "$one_of" and any(map(may_be_absent, operand)))
        or (key == "$all" and all(map(may_be_absent, operand)))
        for key, operand in matcher.items()
    )


def is_operator(key: str) -> bool:
    if key in _NESTING or key in MATCHERS or key in _APPROX:
        return True
    _load_plugins()
    return key in MATCHERS


def operators() -> list[str]:
    return [*MATCHERS, *_NESTING, *_APPROX]


def all_of(fits: Iterable[Fit]) -> Fit:
    found: Fit = True
    for each in fits:
        if each is False:
            return False
        if each is None:
            found = None
    return found


def any_of(fits: Iterable[Fit]) -> Fit:
    return _negated(all_of(map(_negated, fits)))


def _negated(found: Fit) -> Fit:
    return None if found is None else not found


def _partial(wanted: dict[str, Any], value: Any, wide: bool) -> Fit:
    if not isinstance(value, dict):
        return None
    found: Fit = True
    for key, item in wanted.items():  # `all_of`, unrolled: pairing spends its time here
        if (each := fit(item, value.get(key, ABSENT), wide)) is False:
            return False
        found = found and each
    return found


def _contains(wanted: Any, value: Any, wide: bool) -> Fit:
    if isinstance(value, list):
        return any_of(fit(wanted, item, wide) for item in value)
    return wanted in value if isinstance(value, str) and isinstance(wanted, str) else None


def _unordered(wanted: list[Any], value: Any, wide: bool) -> Fit:
    if not isinstance(value, list):
        return None
    if len(value) != len(wanted):
        return False
    fits = [[fit(each, item, wide) for item in value] for each in wanted]

    def pairs(*accepted: Fit) -> bool:
        edges = [[i for i, found in enumerate(row) if found in accepted] for row in fits]
        return len(best_pairing(edges)) == len(wanted)

    return pairs(True) or (None if pairs(True, None) else False)


def parsed(text: Any) -> Any:
    """What a JSON text says; ABSENT for anything else."""
    try:
        return json.loads(text, parse_constant=int)  # `int` refuses NaN and Infinity, which are not JSON
    except (TypeError, ValueError, RecursionError):
        return ABSENT


def _json(wanted: Any, value: Any, wide: bool) -> Fit:
    data = parsed(value)
    return None if data is ABSENT else fit(wanted, data, wide)


def _approx(wanted: float, tolerance: float | None, value: Any) -> Fit:
    from fractions import Fraction

    if not is_number(value):
        return None
    if abs(value) == inf:
        return False
    # Numbers count as they are written: in floats, 1.1 is further than 0.1 from 1.
    centre = Fraction(str(wanted))
    reach = max(abs(centre) / 10**6, Fraction(1, 10**12)) if tolerance is None else Fraction(str(tolerance))
    return abs(Fraction(str(value)) - centre) <= reach


def _folded(text: str) -> str:
    return unicodedata.normalize("NFC", unicodedata.normalize("NFD", text).casefold())


def _iequals(wanted: str, value: Any) -> Fit:
    return _folded(wanted) == _folded(value) if isinstance(value, str) else None


def _icontains(wanted: str, value: Any) -> Fit:
    if isinstance(value, list):
        return any_of(_iequals(wanted, item) for item in value)
    return _folded(wanted) in _folded(value) if isinstance(value, str) else None


def _regex(pattern: str, value: Any) -> Fit:
    return patterns.search(pattern, value) is not None if isinstance(value, str) else None


def _compare(holds: Callable[[Any, Any], bool], bound: float, value: Any) -> Fit:
    return holds(value, bound) if is_number(value) else None


def type_names(operand: Any) -> list[Any]:
    return ["null" if name is None else name for name in as_list(operand)]


MATCHERS: dict[str, Callable[[Any, Any], Fit]] = {
    "$eq": equal,
    "$any": lambda _, value: True,
    "$icontains": _icontains,
    "$iequals": _iequals,
    "$regex": _regex,
    "$gt": partial(_compare, operator.gt),
    "$gte": partial(_compare, operator.ge),
    "$lt": partial(_compare, operator.lt),
    "$lte": partial(_compare, operator.le),
    "$type": lambda names, value: any(has_type(value, name) for name in type_names(names)),
    "$schema": fits_schema,
}
_APPROX = ("$approx", "$tolerance")
_NESTING: dict[str, Callable[[Any, Any, bool], Fit]] = {
    "$partial": _partial,
    "$optional": fit,
    "$one_of": lambda options, value, wide: any_of(fit(each, value, wide) for each in options),
    "$all": lambda parts, value, wide: all_of(fit(each, value, wide) for each in parts),
    # Widening what is negated would make a forbidding pattern catch less.
    "$not": lambda inner, value, wide: _negated(fit(inner, value)),
    "$contains": _contains,
    "$len": lambda size, value, wide: fit(size, len(value)) if isinstance(value, str | list | dict) else None,
    "$unordered": _unordered,
    "$json": _json,
}


@cache
def _load_plugins() -> None:
    for name, entry in extensions.installed("matcher").items():
        key = "$" + name.removeprefix("$")
        MATCHERS.setdefault(key, partial(_ask_plugin, key, cache(entry.load)))


def _ask_plugin(key: str, load: Callable[[], Any], operand: Any, value: Any) -> Fit:
    try:
        found = load()(operand, value)
    except Exception as error:
        raise CaseError("setup", f"the matcher `{key}` raised {error!r}") from error
    if found is None or isinstance(found, bool):
        return found
    raise CaseError("setup", f"the matcher `{key}` returned {found!r}", hint="Return True, False or None.")
