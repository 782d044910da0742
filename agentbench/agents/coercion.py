"""Works out the arguments that a tool got, so that `"500"` does not slip past a `never` of 500."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from functools import cache
from typing import Any

from agentbench.values import SCHEMA_TYPES, as_list

_SCALARS = {"integer": "int", "number": "float", "boolean": "bool"}  # with their names in pydantic
_MAX_DEPTH = 20


def as_received(value: Any, schema: Any, root: Any = None, depth: int = 0) -> Any:
    """Add the schema's defaults, and convert scalars as pydantic does for all the frameworks."""
    if not isinstance(schema, dict) or depth > _MAX_DEPTH:
        return value
    if type(value) in (str, int, float, bool) and SCHEMA_TYPES[type(value)] == schema.get("type"):
        return value
    root = root or schema
    options = [schema, _defined(schema, root), *as_list(schema.get("anyOf"))]
    kinds = [kind for option in options if isinstance(option, dict) for kind in as_list(option.get("type"))]
    if isinstance(value, str) and "string" in kinds:
        return value
    for option in options[1:]:
        value = as_received(value, option, root, depth + 1)
    if isinstance(value, list):
        return [as_received(item, schema.get("items"), root, depth + 1) for item in value]
    if isinstance(value, dict) and isinstance(fields := schema.get("properties"), dict):
        defaults = {key: f["default"] for key, f in fields.items() if isinstance(f, dict) and "default" in f}
        return defaults | {key: as_received(v, fields.get(key), root, depth + 1) for key, v in value.items()}
    for kind in _SCALARS:
        if kind in as_list(schema.get("type")) and isinstance(value, str | int):
            with suppress(ValueError):
                return _validator(kind).validate_python(value)
    return value


def packed_arguments(arguments: Mapping[str, Any], names: Collection[str]) -> dict[str, Any] | None:
    """Return the mapping or model in which a function takes all of a tool's arguments, if it does so."""
    if not arguments.keys().isdisjoint(names):
        return None
    mappings = (value for value in arguments.values() if isinstance(value, dict))
    return next((value for value in mappings if not value.keys().isdisjoint(names)), None)


def _defined(schema: dict[str, Any], root: dict[str, Any]) -> Any:
    definitions = root.get("$defs")
    return isinstance(definitions, dict) and definitions.get(str(schema.get("$ref")).removeprefix("#/$defs/"))


@cache
def _validator(kind: str) -> Any:
    from pydantic_core import SchemaValidator

    return SchemaValidator({"type": _SCALARS[kind]})
