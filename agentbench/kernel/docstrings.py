"""Reads descriptions and types from Google, NumPy and Sphinx docstrings."""

import datetime
import re
import typing
from textwrap import indent
from typing import Any, NamedTuple

# The parser is slow to import, so it is loaded only for a docstring that lists parameters.
_LISTS_PARAMETERS = r"(?m)^\s*((Args|Arguments|Parameters|Params):?\s*$|[:@](param|arg))"
# People often list parameters flush with their heading, or with bullets. The parser wants them indented.
_FLUSH_LIST = r"(?m)^((?:Args|Arguments|Parameters|Params|Returns|Raises):\n+)(\S.*(?:\n(?!\w+:$).+)*)"
_WORDS = {
    **{name: getattr(typing, name) for name in typing.__all__},
    **{name: getattr(datetime, name) for name in ("date", "datetime", "time", "timedelta")},
    **dict.fromkeys(["string", "strings", "text"], str),
    **dict.fromkeys(["integer", "integers", "ints"], int),
    **dict.fromkeys(["number", "numbers", "floats"], float),
    "boolean": bool,
    "array": list,
}
_SPELLINGS = [
    (r",\s*(optional|required|default).*|:\w+:|[`~]", ""),
    (r"^\{(.*)\}$", r"Literal[\1]"),
    (r"\b(list|set|array) of ([\w.]+)", r"\1[\2]"),
    (r" or ", " | "),
]


class Documented(NamedTuple):
    """What a docstring says about a parameter."""

    description: str = ""
    type_name: str = ""


def read(docstring: str) -> tuple[str, dict[str, Documented]]:
    """Return the function's description, and its parameters by name."""
    if not re.search(_LISTS_PARAMETERS, docstring):
        return docstring, {}
    from docstring_parser import parse

    indented = re.sub(_FLUSH_LIST, lambda found: found[1] + indent(found[2], "    "), docstring)
    parsed = parse(f"\n{indented}")  # the parser would take a first line as unindented
    parameters = {
        name.strip("-* `"): Documented(" ".join((found.description or "").split()), found.type_name or "")
        for found in parsed.params
        for name in found.arg_name.split(",")
    }
    return ((parsed.description or "").strip() if parameters else docstring), parameters


def type_named(text: str, namespace: dict[str, Any]) -> Any:
    """Return the type that a docstring names. Other words, such as `array_like`, allow anything."""
    for spelling, meaning in _SPELLINGS:
        text = re.sub(spelling, meaning, text)
    if not text or "(" in text:  # `eval` must not call anything.
        return Any
    types = {name: value for name, value in namespace.items() if isinstance(value, type)}
    try:
        meant = eval(text, {**namespace, **_WORDS, **types})
        if meant not in (str, int, float, bool):
            from pydantic import TypeAdapter

            TypeAdapter(meant).json_schema()
    except Exception:
        return Any
    return meant
