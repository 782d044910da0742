"""Gives a scalar without quotes its value by YAML 1.2's core schema, except that `01234` stays text."""

import re
from math import isfinite

_WORDS = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
}
_NUMBER = re.compile(
    r"(?P<whole>[-+]?(?:0|[1-9][0-9]*)|0o[0-7]+|0x[0-9a-fA-F]+)"
    r"|[-+]?(?:\.[0-9]+|(?:0|[1-9][0-9]*)(?:\.[0-9]*)?)(?:[eE][-+]?[0-9]+)?"
    r"|(?P<unreal>[-+]?\.(?:inf|Inf|INF)|\.(?:nan|NaN|NAN))"
)
_LONGEST_NUMBER = 1000


def resolve(text: str) -> object:
    """Return the value of a scalar without quotes. Raises ValueError for a number that JSON cannot hold."""
    if text in _WORDS:
        return _WORDS[text]
    if text[0] > "9" or not (number := _NUMBER.fullmatch(text)):
        return text
    if number["unreal"] or len(text) > _LONGEST_NUMBER or not (number["whole"] or isfinite(float(text))):
        raise ValueError(f"`{text[:20]}` is not a number that JSON can hold")
    return int(text, 0) if number["whole"] else float(text)
