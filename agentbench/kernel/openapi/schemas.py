"""Turns the schemas of every OpenAPI version into JSON Schema 2020-12 that stands alone."""

import re
from collections.abc import Callable
from functools import reduce
from typing import Any

from agentbench.errors import KeyPath
from agentbench.kernel.openapi.nodes import ApiNode, UnusableError
from agentbench.values import TYPE_PHRASES

Schema = dict[str, Any]

MAX_SCHEMAS = 20_000  # in one operation
# A model reads a schema best in place. Past these, a `$ref` goes to `$defs`, where it is written only once.
_INLINE_SCHEMAS = 1_000
_INLINE_DEPTH = 8


_NOTES = ("title", "description", "default", "format", "readOnly", "nullable")
_NUMBERS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf")
_COUNTS = ("minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties")
_KEPT: dict[str, tuple[type, ...]] = {
    **dict.fromkeys(_NUMBERS, (int, float)),
    **dict.fromkeys(_COUNTS, (int,)),
    **dict.fromkeys(("title", "description", "format", "pattern"), (str,)),
    **dict.fromkeys(("uniqueItems", "readOnly", "nullable"), (bool,)),
    "enum": (list,),
}
_SINGLE_CHOICES, _LISTED_CHOICES = ("not", "if", "then", "else"), ("anyOf", "oneOf")
_SINGLE_MEMBERS = ("items", "contains", "additionalProperties", "propertyNames")
_NAMED_MEMBERS = ("properties", "patternProperties")
# The keywords that hold other schemas. Most schemas have none of them.
_NESTING = {"$ref", "allOf", "prefixItems"}.union(
    _SINGLE_CHOICES, _LISTED_CHOICES, _SINGLE_MEMBERS, _NAMED_MEMBERS
)


class Schemas:
    """Converts the schemas of one operation, which share their `$defs`."""

    def __init__(self) -> None:
        self._count = 0
        self._names: dict[KeyPath, str] = {}
        self._targets: dict[str, ApiNode] = {}
        self._open: list[KeyPath] = []  # the `$ref`s that are being written in place

    def convert(self, node: ApiNode) -> Schema:
        return _finished(self._gather(node, ()))

    def definitions(self) -> dict[str, Schema]:
        """Return the definitions that the schemas converted so far refer to."""
        done: dict[str, Schema] = {}
        while waiting := [name for name in self._targets if name not in done]:
            done |= {name: _finished(self._inline(self._targets[name], ())) for name in waiting}
        return done

    def _gather(self, node: ApiNode, applied: tuple[KeyPath, ...]) -> Schema:
        """Merge `$ref` and `allOf` into the schema. `applied` has the `$ref`s that led to this value."""
        self._count += 1
        if self._count > MAX_SCHEMAS:
            raise UnusableError(node, f"its arguments take more than {MAX_SCHEMAS:,} schemas")
        if isinstance(node.value, bool):
            return {} if node.value else {"not": {}}
        if not node.read(dict, {}).keys() & _NESTING:
            return _constraints(node)
        parts = [self._referred(node.target(), applied)] if node["$ref"] else []
        parts += [self._gather(part, applied) for part in node["allOf"]]
        own = _constraints(node) | self._choices(node, applied) | self._members(node)
        return reduce(_merged, [*parts, own])

    def _referred(self, target: ApiNode, applied: tuple[KeyPath, ...]) -> Schema:
        if target.path in applied:  # Pet is one of Cat and Dog, and Cat is all of Pet: that adds nothing
            return {}
        crowded = self._count > _INLINE_SCHEMAS or len(self._open) > _INLINE_DEPTH
        # Only a property or an item goes to `$defs`. A circle of other `$ref`s would hang a validator.
        if len(self._open) > len(applied) and (crowded or target.path in self._open):
            return {"$ref": f"#/$defs/{self._name(target)}"}
        return self._inline(target, applied)

    def _inline(self, target: ApiNode, applied: tuple[KeyPath, ...]) -> Schema:
        self._open.append(target.path)
        schema = self._gather(target, (*applied, target.path))
        self._open.pop()
        return schema

    def _name(self, target: ApiNode) -> str:
        if target.path not in self._names:
            name = re.sub(r"\W", "_", str(target.path[-1]) if target.path else "root", flags=re.ASCII)
            while name in self._targets:
                name += "_"
            self._names[target.path], self._targets[name] = name, target
        return self._names[target.path]

    def _choices(self, node: ApiNode, applied: tuple[KeyPath, ...]) -> Schema:
        def convert(part: ApiNode) -> Schema:
            return _finished(self._gather(part, applied))

        schema: Schema = {key: convert(node[key]) for key in _SINGLE_CHOICES if node[key]}
        schema |= {key: list(map(convert, node[key])) for key in _LISTED_CHOICES if node[key].value}
        if node["discriminator"] and "oneOf" in schema:  # A field tells them apart, so they may overlap.
            schema["anyOf"] = schema.pop("oneOf")
        return schema

    def _members(self, node: ApiNode) -> Schema:
        def single(part: ApiNode) -> Schema | bool:
            return part.value if isinstance(part.value, bool) else self.convert(part)

        def listed(parts: ApiNode) -> list[Schema]:
            return [self.convert(part) for part in parts]

        def named(parts: ApiNode) -> Schema:
            return {name: self.convert(part) for name, part in parts.items()}

        readers: dict[str, Callable[[ApiNode], Any]] = {
            **dict.fromkeys(_NAMED_MEMBERS, named),
            **dict.fromkeys(_SINGLE_MEMBERS, single),
            "prefixItems": listed,
        }
        return {key: readers[key](part) for key, part in node.items() if key in readers and part}


def _constraints(node: ApiNode) -> Schema:
    """Return the keywords that hold no schema, without OpenAPI's own (`xml`, `example`, `x-…`)."""
    given = {key: value for key, value in node.read(dict, {}).items() if value is not None}
    if "x-nullable" in given:
        given["nullable"] = given["x-nullable"]
    for bound, exclusive in (("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum")):
        if isinstance(given.get(exclusive), bool) and given.pop(exclusive) and bound in given:
            given[exclusive] = given.pop(bound)  # before 3.1, it is a flag on the bound
    schema = _type(node["type"]) | {key: given[key] for key in given if key in _KEPT}
    for key, value in schema.items():
        if key in _KEPT and (type(value) not in _KEPT[key] or (key == "multipleOf" and value <= 0)):
            raise node[key].fault(f"cannot be {value!r:.60}")
    schema |= {key: value for key, value in node.read(dict, {}).items() if key in ("const", "default")}
    if isinstance(given.get("required"), list):  # on a Swagger 2.0 parameter, it is a flag
        schema["required"] = list(dict.fromkeys(name.read(str) for name in node["required"]))
    if "pattern" in schema and not _compiles(schema["pattern"]):
        del schema["pattern"]  # such as \p{L}, which is left to the server
    return schema


def _type(node: ApiNode) -> Schema:
    if node.value == "file":
        return {"type": "string", "format": "binary"}
    for name in node.value if isinstance(node.value, list) else [node.value]:
        if node and name not in list(TYPE_PHRASES):
            raise node.fault(f"cannot be {name!r:.60}; the types are {', '.join(TYPE_PHRASES)}")
    return {"type": node.value} if node.value else {}


def _compiles(pattern: str) -> bool:
    try:
        re.compile(pattern)
    except (re.error, OverflowError):
        return False
    return True


def _merged(first: Schema, second: Schema) -> Schema:
    """Merge two schemas. The second one's notes win; constraints that differ stay in an `allOf`."""
    both, apart = dict(first), {}
    for key, value in second.items():
        if key not in both or key in _NOTES:
            both[key] = value
        elif key == "properties":
            merged = {name: _merged(first[key].get(name, {}), part) for name, part in value.items()}
            both[key] = first[key] | merged
        elif key in ("required", "allOf"):
            both[key] = first[key] + [item for item in value if item not in first[key]]
        elif value != both[key]:
            apart[key] = value
    apart.pop("additionalProperties", None)  # on its own, it would count every property as a further one
    return both | {"allOf": [*both.get("allOf", []), apart]} if apart else both


def _finished(schema: Schema) -> Schema:
    """Apply `readOnly` and `nullable`, which can be done only once all parts of the schema are merged."""
    if read_only := {name for name, part in schema.get("properties", {}).items() if part.get("readOnly")}:
        schema["properties"] = {n: part for n, part in schema["properties"].items() if n not in read_only}
        schema["required"] = [name for name in schema.get("required", []) if name not in read_only]
    if not schema.pop("nullable", False):
        return schema
    if schema.keys() & {"$ref", "allOf", "anyOf", "oneOf", "const"}:
        notes = {key: schema.pop(key) for key in _NOTES if key in schema}
        return {**notes, "anyOf": [schema, {"type": "null"}]}
    if isinstance(schema.get("type"), str) and schema["type"] != "null":
        schema["type"] = [schema["type"], "null"]
    if None not in schema.get("enum", [None]):
        schema["enum"] = [*schema["enum"], None]
    return schema
