"""Names the types of JSON values, compares them, and shows them in messages."""

import json
from contextlib import suppress
from enum import Enum
from math import inf
from typing import Any, Final


class Absent(Enum):
    """Tells a key that is not there from `null`."""

    ABSENT = "absent"


ABSENT: Final = Absent.ABSENT
WIDTH = 80  # A message shows at most this many characters of one value.

SCHEMA_TYPES: dict[type, str] = {
    str: "string",
    int: "integer",
    float: "number",
    bool: "boolean",
    type(None): "null",
    list: "array",
    dict: "object",
}
# JSON Schema's types, and how a message asks for a value of each.
TYPE_PHRASES = {
    "string": "text",
    "number": "a number",
    "integer": "a whole number",
    "boolean": "true or false",
    "null": "null",
    "array": "a list",
    "object": "a mapping",
}


def json_type(value: object) -> str:
    """Return JSON's name for the value's type. A whole number is a `number` too."""
    return "number" if type(value) is int else SCHEMA_TYPES.get(type(value)) or type(value).__name__


def type_word(value: object) -> str:
    """Name the value's type in one word, as in `got "4" (text)`."""
    name = json_type(value)
    return name if name == "boolean" else TYPE_PHRASES.get(name, name).removeprefix("a ")


def has_type(value: Any, name: str) -> bool:
    if name == "integer":
        return is_number(value) and value % 1 == 0
    return json_type(value) == name


def is_number(value: Any) -> bool:
    """Tell whether this is a number. NaN is not, since it would fail every bound and so pass a `$not`."""
    return type(value) in (int, float) and value == value


def is_finite(value: Any) -> bool:
    return is_number(value) and abs(value) != inf


def equal(one: Any, other: Any) -> bool:
    """Compare as Python does, except that `true` is not `1` at any depth."""
    if one != other:
        return False
    if isinstance(one, dict):
        return all(equal(item, other[key]) for key, item in one.items())
    if isinstance(one, list):
        return all(map(equal, one, other))
    return (type(one) is bool) == (type(other) is bool)


def spells(one: Any, other: Any) -> bool:
    """Tell whether `one` equals `other` only once the text in it is read: "4" as 4, or "A1 " as "A1"."""
    if isinstance(one, str):
        return bool(other) and one.strip() == other if isinstance(other, str) else _text_spells(one, other)
    if isinstance(one, dict) and isinstance(other, dict) and one.keys() == other.keys():
        one, other = list(one.values()), [other[key] for key in one]
    if not (isinstance(one, list) and isinstance(other, list) and len(one) == len(other)):
        return False
    return all(equal(a, b) or spells(a, b) for a, b in zip(one, other, strict=True))


def _text_spells(text: str, value: Any) -> bool:
    if isinstance(value, bool):
        return text.strip().lower() in (("true", "yes", "on") if value else ("false", "no", "off"))
    if not is_number(value):
        with suppress(ValueError, RecursionError):
            return value is not None and equal(json.loads(text), value)
        return False
    # A spreadsheet may write 1,234.5 or 1.234,5 or $1 234.
    text = "".join(text.split()).strip("$€£¥")
    for spelling in (text.replace(",", ""), text.replace(".", "").replace(",", ".") if "," in text else ""):
        with suppress(ValueError):
            if value == (float(spelling) if "." in spelling or type(value) is float else int(spelling)):
                return True
    return False


def as_list(value: Any) -> list[Any]:
    """Wrap a value in a list, unless it is one."""
    return value if isinstance(value, list) else [value]


def show(value: object, around: int = 0) -> str:
    """Write the value on one short line. Of a long text, show the part near the index `around`."""
    if isinstance(value, str):
        start = max(0, min(around - WIDTH // 3, len(value) - WIDTH))
        part = value[start : start + WIDTH]
        return _dump("…" * (start > 0) + part + "…" * (start + WIDTH < len(value)))
    text = _dump(value)
    return text if len(text) <= WIDTH else text[: WIDTH - 1] + "…"


def show_typed(value: object) -> str:
    """Show a value with its type, as in `"4" (text)`."""
    return "null" if value is None else f"{show(value)} ({type_word(value)})"


def _dump(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)


def plural(number: float, noun: str) -> str:
    return f"{number:,.12g} {noun}{'' if number == 1 else 's'}"


def sum_if_known(total: Any, more: float | None) -> Any:
    """Add two numbers. If either is unknown, so is their sum."""
    return None if total is None or more is None else total + more
