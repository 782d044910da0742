"""Defines the markers that may follow a key's type in `Annotated`, and the types that many keys share."""

from collections.abc import Callable
from typing import Annotated, Any

from agentbench.values import as_list

Function = Callable[[Any], Any]  # It returns the value to keep, or raises ValueError or FlawsError.


class Marker:
    """The base of the markers."""

    written_as: object = (
        None  # If users write something other than the key's type, this is its type or schema.
    )


class WrittenAs(Marker):
    """Tells editors what a key holds that is validated later."""

    def __init__(self, written_as: object) -> None:
        self.written_as = written_as


class Before(Marker):
    """Runs a function before the type is checked, such as one that expands a short form."""

    def __init__(self, function: Function, written_as: object = None) -> None:
        self.function, self.written_as = function, written_as


class After(Marker):
    """Runs a function once the type has been checked."""

    def __init__(self, function: Function) -> None:
        self.function = function


class FieldParser(Marker):
    """The base of markers whose `parse` takes the place of all other validation."""

    parse: Function


class ParsedBy(FieldParser):
    """Parses a key with a plain function."""

    def __init__(self, parse: Function, written_as: object) -> None:
        self.parse, self.written_as = parse, written_as


class Bounds(Marker):
    """Limits a number or a length, with pydantic's keywords: `ge`, `gt`, `le` and `min_length`."""

    def __init__(self, **limits: float) -> None:
        self.limits = limits


def one_or_more(item: dict[str, Any]) -> dict[str, Any]:
    """Return the JSON Schema of one such item, or a list of them."""
    return {"anyOf": [item, {"type": "array", "items": item, "minItems": 1}]}


def _whole_number_as_text(value: object) -> object:
    return str(value) if type(value) is int else value


NOT_EMPTY = Bounds(min_length=1)
# `user: 4` is a fine answer to "how many?". Other numbers lose their spelling in YAML, so they need quotes.
Text = Annotated[str, Before(_whole_number_as_text, str | int)]
Name = Annotated[str, NOT_EMPTY]
Names = Annotated[list[Name], Before(as_list, Name | list[Name])]
