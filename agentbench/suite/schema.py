"""Builds the JSON Schema of a suite, for editors and for the reference."""

import ast
import inspect
from functools import cache
from itertools import pairwise
from typing import Any

from pydantic.json_schema import GenerateJsonSchema
from pydantic_core.core_schema import ModelSchema

from agentbench.specs import Spec
from agentbench.suite.spec import SuiteSpec


def json_schema() -> dict[str, Any]:
    """Return the suite format. Any value may also be a `$file` or an expression."""
    schema = SuiteSpec.model_json_schema(schema_generator=_DescribedSchema)
    definitions = schema["$defs"]
    del definitions["GroupSpec"]["required"]  # A case may change just a part of its suite's group.
    for model in [schema, *definitions.values()]:
        for key, field in model["properties"].items():
            notes = {note: field.pop(note) for note in ("title", "description", "default") if note in field}
            model["properties"][key] = notes | _or_file_or_expression(field)
        # `<<: {$file: …}` leaves one of these keys, depending on whether the YAML reader merges.
        model["patternProperties"] = {r"^(<<|\$file)$": {"description": "Adds the keys of a file."}}
    definitions["Later"] = {
        "anyOf": [
            {"type": "object", "properties": {"$file": {"type": "string"}}, "required": ["$file"]},
            {"type": "string", "pattern": r"^\{\{.*\}\}$"},
        ]
    }
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema, "title": "agentbench suite"}


class _DescribedSchema(GenerateJsonSchema):
    """Describes each key by the docstring under it.

    Pydantic's `use_attribute_docstrings` would do the same, but would parse the source at every start.
    """

    def model_schema(self, schema: ModelSchema) -> dict[str, Any]:
        found, spec = super().model_schema(schema), schema["cls"]
        for owner in reversed([base for base in spec.__mro__ if issubclass(base, Spec)]):
            for name, text in _field_docstrings(owner).items():
                found["properties"][spec.model_fields[name].alias or name]["description"] = text
        return found


@cache
def _field_docstrings(spec: type) -> dict[str, str]:
    [definition] = ast.parse(inspect.getsource(spec)).body
    assert isinstance(definition, ast.ClassDef)
    found = {}
    for pair in pairwise(definition.body):
        match pair:
            case ast.AnnAssign(target=ast.Name(id=name)), ast.Expr(value=ast.Constant(value=str(text))):
                found[name] = " ".join(text.split())
    return found


def _or_file_or_expression(schema: dict[str, Any]) -> dict[str, Any]:
    for option in schema.get("anyOf", [schema]):
        for inner in ("items", "additionalProperties"):
            if isinstance(option.get(inner), dict):
                option[inner] = _or_file_or_expression(option[inner])
    return {"anyOf": [schema, {"$ref": "#/$defs/Later"}]}
