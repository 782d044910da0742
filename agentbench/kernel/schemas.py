"""Makes pydantic's JSON Schemas fit for a model: short, and whole for servers that ignore `$ref`."""

from typing import Any

from pydantic import TypeAdapter
from pydantic.json_schema import GenerateJsonSchema
from pydantic_core.core_schema import DecimalSchema

from agentbench.transcript import to_json

_NOISE = {"title", "discriminator", "$defs"}
_HOLDS_SCHEMAS = {"items", "prefixItems", "additionalProperties", "propertyNames", "anyOf", "oneOf", "allOf"}
_HOLDS_NAMED_SCHEMAS = {"properties", "patternProperties"}


class _VersionIndependentSchema(GenerateJsonSchema):
    """Leaves out what differs between versions of pydantic, and so would make cassettes stale."""

    def decimal_schema(self, schema: DecimalSchema) -> dict[str, Any]:
        return {"anyOf": [super().decimal_schema(schema)["anyOf"][0], {"type": "string"}]}

    def encode_default(self, dft: Any) -> Any:
        return to_json(dft) if isinstance(dft, set | frozenset) else super().encode_default(dft)


def tidy_schema(adapter: TypeAdapter[Any]) -> dict[str, Any]:
    """Return the schema without titles, and with every definition inlined unless it refers to itself."""
    root = adapter.json_schema(schema_generator=_VersionIndependentSchema)
    kept: dict[str, Any] = {}

    def tidy(schema: Any, inside: tuple[str, ...]) -> Any:
        if isinstance(schema, list):
            return [tidy(member, inside) for member in schema]
        if not isinstance(schema, dict):
            return schema
        result = {key: value for key, value in schema.items() if key not in _NOISE}
        for key in [key for key in result if key in _HOLDS_SCHEMAS]:
            result[key] = tidy(result[key], inside)
        for key in [key for key in result if key in _HOLDS_NAMED_SCHEMAS]:
            result[key] = {name: tidy(member, inside) for name, member in result[key].items()}
        name = result.get("$ref", "").removeprefix("#/$defs/")
        if name in inside:
            kept[name] = None
        elif name in root.get("$defs", ()) and name not in kept:
            definition = tidy(root["$defs"][name], (*inside, name))
            if name in kept:
                kept[name] = definition
            else:
                del result["$ref"]
                return definition | result
        return result

    tidied: dict[str, Any] = tidy(root, ())
    return {**tidied, "$defs": kept} if kept else tidied
