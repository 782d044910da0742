"""A call's arguments: text that a model wrote, which should be JSON but may be anything."""

import json
from functools import lru_cache
from math import isfinite
from typing import Any

from agentbench.wire.bodies import compact_json

MAX_NESTING = 100


def finite(text: str) -> float:
    if not isfinite(number := float(text)):
        raise ValueError(f"{text[:20]} is not a JSON number")
    return number


_decode = json.JSONDecoder(parse_float=finite, parse_constant=finite).decode
_sorted_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), sort_keys=True).encode


def parse_arguments(text: str) -> Any:
    """Parse JSON text, taking empty text for `{}`. Raise ValueError for what is not JSON."""
    if not text or text.isspace():
        return {}
    try:
        value = _decode(text)
        if len(text) <= 2 * MAX_NESTING or _nesting(value) <= MAX_NESTING:
            return value
    except RecursionError:
        pass
    raise ValueError(f"nested more than {MAX_NESTING} levels deep")


def arguments_of(text: str) -> Any:
    """Parse a call's arguments, or return their text if it is not JSON."""
    try:
        return parse_arguments(text)
    except ValueError:
        return text


def _nesting(value: Any) -> int:
    depth, level = 0, [value]
    while level := [item for item in level if isinstance(item, dict | list)]:
        level = [child for item in level for child in (item.values() if isinstance(item, dict) else item)]
        depth += 1
    return depth


def is_object(text: str) -> bool:
    """Say whether the text is one whole JSON object."""
    try:
        return text.rstrip().endswith("}") and isinstance(parse_arguments(text), dict)
    except ValueError:
        return False


def compact_text(arguments: Any) -> str:
    """Return arguments as JSON text, since some servers send the object itself."""
    return arguments if isinstance(arguments, str) else "" if arguments is None else compact_json(arguments)


@lru_cache(maxsize=1024)  # each request repeats the calls of the one before
def normalized(text: str) -> str:
    """Rewrite JSON text so that spacing, escapes and key order make no difference."""
    try:
        return _sorted_json(parse_arguments(text))
    except ValueError:
        return text
