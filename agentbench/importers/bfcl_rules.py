"""The Berkeley Function Calling Leaderboard's verdicts, oddities included. Imported suites run these."""

import re
from collections.abc import Callable
from typing import Any

from agentbench.checks import matches
from agentbench.transcript import Transcript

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
    """The matcher `$bfcl`. It takes one parameter's type and allowed values: `{array of float: [[1.0]]}`."""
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


def no_call(transcript: Transcript) -> None:
    """For the irrelevance categories, where a call with malformed arguments counts as none."""
    if names := _decoded(transcript):
        raise AssertionError(f"no function suits the question, but the model called {', '.join(names)}")


def some_call(transcript: Transcript) -> None:
    """For the relevance category."""
    if not _decoded(transcript):
        raise AssertionError("a function suits the question, but there was no call with readable arguments")


def _decoded(transcript: Transcript) -> list[str]:
    return [call.name for call in transcript.calls if isinstance(call.args, dict)]


def first_fit(*expected: tuple[str, Any]) -> Callable[[Transcript], None]:
    """A check that pairs as BFCL does: each expected call takes the first free one that fits it, for good."""

    def check(transcript: Transcript) -> None:
        free = transcript.calls
        for number, (name, args) in enumerate(expected, 1):
            taken = next((call for call in free if call.name == name and matches(args, call.args)), None)
            if taken is None:
                raise AssertionError(
                    f"no call is left for expected call {number}, {name}: "
                    "BFCL gives each the first call that fits, and never tries another pairing"
                )
            free = [call for call in free if call is not taken]

    return check
