"""Turns the lists of allowed values in a BFCL answer into matchers."""

from itertools import combinations
from typing import Any

from agentbench.importers.bfcl_rules import fits, normalised

Expected = tuple[str, dict[str, Any]]  # It holds a function's name, and the matcher of its arguments.


def arguments(
    allowed: dict[str, list[Any]], kinds: dict[str, str], required: list[str]
) -> tuple[dict[str, Any], list[str]]:
    """Return the matcher of a call's arguments, and any reasons why nothing can fit it."""
    matcher: dict[str, Any] = {}
    faults = []
    for name in dict.fromkeys([*allowed, *required]):
        options = allowed.get(name, [])
        wanted = {kinds[name]: options} if name in kinds else {"any": []}
        if "" in options and name not in required:
            if name in kinds:
                matcher[name] = {"$optional": {"$bfcl": wanted}}
            continue
        matcher[name] = {"$bfcl": wanted}
        if name not in allowed:
            faults.append(f"`{name}` is required, and the answer does not have it")
        elif name not in kinds:
            faults.append(f"the answer wants `{name}`, which the function does not have")
        elif not any(fits(wanted, option) or fits(wanted, _example(option)) for option in options):
            faults.append(f"the answer allows no value for `{name}`")
    return matcher, faults


def _example(option: Any) -> Any:
    """Return a value that a model could send for this option. An empty text also stands for an empty list."""
    if option == "":
        return []
    return list(map(_first_allowed, option)) if isinstance(option, list) else _first_allowed(option)


def _first_allowed(option: Any) -> Any:
    """Pick the first allowed value for each key of a mapping in an answer."""
    if not isinstance(option, dict):
        return option
    return {key: each[0] if each and isinstance(each, list) else each for key, each in option.items()}


def may_compete(expected: list[Expected]) -> bool:
    """Tell whether one call might fit two different expected calls, so that the way of pairing matters."""
    return any(
        one_name == other_name
        and repr(one) != repr(other)
        and not any(_are_distinct(one.get(k), other.get(k)) for k in one | other)
        for (one_name, one), (other_name, other) in combinations(expected, 2)
    )


def _are_distinct(one: Any, other: Any) -> bool:
    """Tell whether the matchers of one parameter surely keep two expected calls apart."""
    if all(matcher is None or "$optional" in matcher for matcher in (one, other)):
        return False
    if one is None or other is None:
        return True
    ours, theirs = (next(iter(each.get("$optional", each)["$bfcl"].values())) for each in (one, other))
    return not any(_may_be_equal(a, b) for a in ours for b in theirs)


def _may_be_equal(one: Any, other: Any) -> bool:
    """Tell whether BFCL might take two values as equal. Return True when in doubt."""
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(_may_be_equal, one, other))
    if isinstance(one, dict) and isinstance(other, dict):
        return True
    return bool((normalised(one) or None) == (normalised(other) or None))
