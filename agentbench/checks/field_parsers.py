"""Lets a plain function validate a field of a Spec."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from pydantic_core import core_schema

from agentbench.errors import KeyPath
from agentbench.specs import Flaw, FlawsError


class FieldParser:
    """Parses a field in place of pydantic, so that flaws point at what the user wrote."""

    json_schema: Mapping[str, Any]
    parse: Callable[[Any], Any]

    def __get_pydantic_core_schema__(self, source: Any, handler: Any) -> core_schema.CoreSchema:
        return core_schema.no_info_plain_validator_function(self.parse)

    def __get_pydantic_json_schema__(self, schema: Any, handler: Any) -> dict[str, Any]:
        return dict(self.json_schema)


class ParsedBy(FieldParser):
    """Parses a field with a plain function."""

    def __init__(self, parse: Callable[[Any], Any], json_schema: Mapping[str, Any]) -> None:
        self.parse, self.json_schema = parse, json_schema


def refuse(flaws: list[Flaw]) -> None:
    if flaws:
        raise FlawsError(flaws)


def below(path: KeyPath, flaws: Iterable[Flaw]) -> list[Flaw]:
    """Put `path` before the path of each flaw."""
    return [flaw._replace(path=path + flaw.path) for flaw in flaws]


def one_or_more(item: dict[str, Any]) -> dict[str, Any]:
    return {"anyOf": [item, {"type": "array", "items": item, "minItems": 1}]}
