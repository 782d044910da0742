"""Judges calls exactly as the Berkeley Function Calling Leaderboard does. Imported suites use this."""

import re
from collections.abc import Callable
from typing import Any

from agentbench.checks import Failure, matches
from agentbench.checks.call_failures import call_lines
from agentbench.checks.pairing import best_pairing
from agentbench.transcript import Call, Transcript

TYPES: dict[str, type] = {
    **dict.fromkeys(("string", "any"), str),
    **dict.fromkeys(("array", "tuple"), list),
    "integer": int,
    "float": float,
    "boolean": bool,
    "dict": dict,
}
_IGNORED = re.compile(r"[ ,./\-_*^]")


def fits(wanted: dict[str, list[Any]], value: Any) -> bool:
    """Match one parameter for `$bfcl`, which takes a type and allowed values: `{array of float: [[1.0]]}`."""
    ((kind, allowed),) = wanted.items()
    outer_name, _, item_name = kind.partition(" of ")
    outer, item = TYPES[outer_name], TYPES[item_name] if item_name else None
    if outer is float and type(value) is int:
        value = float(value) if abs(value) < 1e308 else value
    answered = _first_type(allowed)
    if type(value) not in (outer, answered):
        return False
    if item and type(value) is list and not any(_items_fit(value, item, option) for option in allowed):
        return False
    if answered not in (None, outer):  # BFCL takes such an answer for a variable's name
        return value in allowed
    if outer is dict:
        return any(_dict_fits(value, option) for option in allowed)
    if outer is list:
        return any(_list_fits(value, [] if option == "" else option, item is dict) for option in allowed)
    return normalised(value) in map(normalised, allowed)


def normalised(value: Any) -> Any:
    return _IGNORED.sub("", value).lower().replace("'", '"') if isinstance(value, str) else value


def _first_type(allowed: list[Any]) -> type | None:
    return next((type(option) for option in allowed if option != ""), None)


def _items_fit(items: list[Any], item: type, option: Any) -> bool:
    return not isinstance(option, list) or all(type(each) in (item, _first_type(option)) for each in items)


def _list_fits(items: list[Any], option: Any, of_dicts: bool) -> bool:
    if not isinstance(option, list) or len(items) != len(option):
        return False
    if of_dicts:
        return all(map(_dict_fits, items, option))
    return list(map(normalised, items)) == list(map(normalised, option))


def _dict_fits(value: Any, option: Any) -> bool:
    if not (isinstance(value, dict) and isinstance(option, dict) and value.keys() <= option.keys()):
        return False
    lists = {key: allowed if isinstance(allowed, list) else [allowed] for key, allowed in option.items()}
    return all(
        normalised(value[key]) in map(normalised, allowed) if key in value else "" in allowed
        for key, allowed in lists.items()
    )


def no_call(transcript: Transcript) -> Failure | None:
    """Check an irrelevance case. A call with malformed arguments counts as no call."""
    if calls := _decoded(transcript):
        return Failure(
            "extra_call", f"No function suits the question, but the model called:{call_lines(calls)}"
        )
    return None


def some_call(transcript: Transcript) -> Failure | None:
    """Check a relevance case, in which any call will do."""
    if _decoded(transcript):
        return None
    if calls := transcript.calls:
        return Failure("wrong_argument", f"No call has arguments that are a JSON object:{call_lines(calls)}")
    return Failure("missing_call", "A function suits the question, but none was called.")


def _decoded(transcript: Transcript) -> list[Call]:
    return [call for call in transcript.calls if isinstance(call.args, dict)]


def first_fit(*expected: tuple[str, Any]) -> Callable[[Transcript], Failure | None]:
    """Return a check that pairs as BFCL does: each expected call keeps the first free call that fits.

    If no pairing works, that is for the case's `calls` to say.
    """

    def check(transcript: Transcript) -> Failure | None:
        calls, taken = transcript.calls, set[int]()
        edges = [
            [index for index, call in enumerate(calls) if call.name == name and matches(args, call.args)]
            for name, args in expected
        ]
        if not len(best_pairing(edges)) == len(expected) == len(calls):
            return None
        for number, fitting in enumerate(edges, 1):
            if not (free := [index for index in fitting if index not in taken]):
                return Failure(
                    "wrong_order",
                    f"No call is left for expected call {number}, as an earlier one took each that fits:"
                    f"{call_lines(calls[index] for index in fitting)}\n"
                    "  BFCL gives each the first call that fits. In another order these calls would pass.",
                )
            taken.add(free[0])
        return None

    return check
