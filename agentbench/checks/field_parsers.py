"""Lets a plain function validate a field of a Spec."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from pydantic_core import core_schema

from agentbench.specs import Flaw, FlawsError


@dataclass(frozen=True, eq=False)
class ParsedBy:
    """An annotation for a value with short forms, whose flaws must point at what the user wrote."""

    parse: Callable[[Any], Any]
    json_schema: dict[str, Any]

    def __get_pydantic_core_schema__(self, source: Any, handler: Any) -> core_schema.CoreSchema:
        return core_schema.no_info_plain_validator_function(self.parse)

    def __get_pydantic_json_schema__(self, schema: Any, handler: Any) -> dict[str, Any]:
        return dict(self.json_schema)


def refuse(flaws: list[Flaw]) -> None:
    if flaws:
        raise FlawsError(flaws)


def below(key: str | int, flaws: Iterable[Flaw]) -> list[Flaw]:
    return [flaw._replace(path=(key, *flaw.path)) for flaw in flaws]


def one_or_more(item: dict[str, Any]) -> dict[str, Any]:
    return {"anyOf": [item, {"type": "array", "items": item, "minItems": 1}]}
