"""Builds the JSON Schema of a suite, for editors and for the reference."""

import ast
import inspect
from itertools import pairwise
from types import UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from agentbench.specs import Bounds, Spec, keys_of
from agentbench.suite.spec import SuiteSpec
from agentbench.values import SCHEMA_TYPES

Schema = dict[str, Any]

_KEYWORDS = {"ge": "minimum", "gt": "exclusiveMinimum", "le": "maximum"}
_LENGTH_KEYWORDS = {"string": "minLength", "array": "minItems", "object": "minProperties"}
_FILE_OR_EXPRESSION = {
    "anyOf": [
        {"type": "object", "properties": {"$file": {"type": "string"}}, "required": ["$file"]},
        {"type": "string", "pattern": r"^\{\{.*\}\}$"},
    ]
}


def json_schema(spec: type[Spec] = SuiteSpec) -> Schema:
    """Return the format of a suite, or of a part of one. Any value may also be a `$file` or an expression."""
    definitions = _Definitions(Later=_FILE_OR_EXPRESSION)
    schema = definitions.of_spec(spec)
    # A case may change just a part of its suite's group.
    definitions.get("GroupSpec", {}).pop("required", None)
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "agentbench suite",
        **schema,
        "$defs": definitions,
    }


class _Definitions(dict[str, Schema]):
    """Translates annotations into schemas, and collects that of each Spec by its name."""

    def of_spec(self, spec: type[Spec]) -> Schema:
        descriptions, properties = _descriptions(spec), {}
        for key, kind in keys_of(spec).items():
            properties[key] = {"description": descriptions[key], **_or_later(self._of_type(kind))}
            if not isinstance(default := getattr(spec, key, None), Spec | None):
                properties[key]["default"] = default
        return {
            "description": spec.__doc__,
            "type": "object",
            "properties": properties,
            "required": [key for key in properties if not hasattr(spec, key)],
            # `<<: {$file: …}` leaves one of these keys, depending on whether the YAML reader merges.
            "patternProperties": {r"^(<<|\$file)$": {"description": "Adds the keys of a file."}},
            "additionalProperties": False,
        }

    def _of_type(self, kind: Any) -> Schema:
        origin, members = get_origin(kind), get_args(kind)
        if isinstance(kind, dict):
            return kind
        if origin is Annotated:
            return self._of_marked(*members)
        if origin in (Union, UnionType):
            return {"anyOf": [self._of_type(member) for member in members]}
        if origin is Literal:
            return {"enum": list(members)}
        if origin is list:
            return {"type": "array", "items": _or_later(self._of_type(members[0]))}
        if origin is dict:
            return {"type": "object", "additionalProperties": _or_later(self._of_type(members[1]))}
        if kind is Any:
            return {}
        if not issubclass(kind, Spec):
            return {"type": SCHEMA_TYPES[kind]}
        if kind.__name__ not in self:
            self[kind.__name__] = {}  # A spec may hold itself.
            self[kind.__name__] = self.of_spec(kind)
        return {"$ref": f"#/$defs/{kind.__name__}"}

    def _of_marked(self, kind: Any, *markers: Any) -> Schema:
        written = [each.written_as for each in markers if getattr(each, "written_as", None)]
        schema = self._of_type(written[-1] if written else kind)
        for marker in markers:
            if isinstance(marker, Bounds):
                schema = _limited(schema, marker)
        return schema


def _limited(schema: Schema, marker: Bounds) -> Schema:
    if "anyOf" in schema:
        return {"anyOf": [_limited(option, marker) for option in schema["anyOf"]]}
    kind = schema.get("type", "")
    keywords = {"min_length": _LENGTH_KEYWORDS[kind]} if kind in _LENGTH_KEYWORDS else _KEYWORDS
    return schema | {keywords[name]: limit for name, limit in marker.limits.items() if name in keywords}


def _or_later(schema: Schema) -> Schema:
    return {"anyOf": [schema, {"$ref": "#/$defs/Later"}]}


def _descriptions(spec: type[Spec]) -> dict[str, str]:
    """Read the docstring under each key, in the class and in its bases."""
    found = {}
    for owner in reversed(spec.__mro__[:-1]):
        [definition] = ast.parse(inspect.getsource(owner)).body
        assert isinstance(definition, ast.ClassDef)
        for pair in pairwise(definition.body):
            match pair:
                case ast.AnnAssign(target=ast.Name(id=key)), ast.Expr(value=ast.Constant(value=str(text))):
                    found[key] = " ".join(text.split())
    return found
