"""Lays an operation's parameters and its body's fields out as one flat list of arguments."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from agentbench.kernel.openapi.parameters import Body, Parameter
from agentbench.kernel.openapi.schemas import Schema

Keys = tuple[str, ...]

# An object with any other keyword stays one argument, since its fields alone would lose that rule.
_PLAIN = {"type", "properties", "required", "additionalProperties", "title", "description", "default"}


class ClashError(Exception):
    """Two fields of a body would be one argument."""


@dataclass(frozen=True, slots=True)
class BodyField:
    """A part of the body that is one argument. With no keys, it is the whole body."""

    keys: Keys
    schema: Schema
    optional_depth: int | None  # This many keys lead to the innermost optional part that holds it.

    @property
    def required(self) -> bool:
        return self.optional_depth is None


def name_arguments(
    parameters: list[Parameter], body: Body | None, namespacing: bool
) -> dict[str, Parameter | BodyField]:
    """Name the arguments for the model. If two have one name, the later gets a prefix: `body_id`."""
    wanted: list[tuple[str, str, Parameter | BodyField]] = [(p.name, p.place, p) for p in parameters]
    first: dict[str, BodyField] = {}
    for field in _fields(body) if body else ():
        name = "_".join(field.keys if namespacing else field.keys[-1:]) or "body"
        if first.setdefault(name, field) is not field and not namespacing:
            one, other = ".".join(first[name].keys), ".".join(field.keys)
            raise ClashError(f"the body's fields `{one}` and `{other}` would both be the argument `{name}`")
        wanted.append((name, "body", field))
    taken = {name for name, _, _ in wanted}
    named: dict[str, Parameter | BodyField] = {}
    for name, place, argument in wanted:
        if name in named:
            while name in taken:
                name = f"{place}_{name}"
            taken.add(name)
        named[name] = argument
    return named


def describe(
    arguments: Mapping[str, Parameter | BodyField], body: Body | None, definitions: Schema
) -> Schema:
    """Return the JSON Schema of the tool."""
    fields = {name: field for name, field in arguments.items() if isinstance(field, BodyField)}
    further = body.schema.get("additionalProperties", False) if body and _is_spread(body.schema) else False
    schema: Schema = {
        "type": "object",
        "properties": {name: argument.schema for name, argument in arguments.items()},
        "required": [name for name, given in arguments.items() if given.required and not has_fallback(given)],
        "additionalProperties": further,
    }
    if together := _needed_together(fields):
        schema["dependentRequired"] = together
    return schema | {"$defs": definitions} if definitions else schema


def has_fallback(argument: Parameter | BodyField) -> bool:
    """Tell whether we send the default. For an optional parameter, the server applies it."""
    return (
        isinstance(argument, Parameter) and argument.required and argument.schema.get("default") is not None
    )


def assemble(body: Body, values: Mapping[Keys, Any]) -> Any:
    """Put the fields that the model gave back in their places."""
    if () in values:
        return values[()]
    content: dict[str, Any] = {}
    for keys, value in values.items():
        inner = content
        for key in keys[:-1]:
            inner = inner.setdefault(key, {})
        inner[keys[-1]] = value
    _add_required_objects(content, body.schema)
    return content


def _add_required_objects(content: dict[str, Any], schema: Schema) -> None:
    for name, part in schema.get("properties", {}).items():
        if _is_nested(part) and (name in content or name in schema.get("required", [])):
            _add_required_objects(content.setdefault(name, {}), part)


def _fields(body: Body) -> Iterator[BodyField]:
    depth = None if body.required else 0
    return (
        _spread((), body.schema, depth)
        if _is_spread(body.schema)
        else iter([BodyField((), body.schema, depth)])
    )


def _spread(keys: Keys, schema: Schema, optional_depth: int | None) -> Iterator[BodyField]:
    for name, part in schema["properties"].items():
        depth = optional_depth if name in schema.get("required", []) else len(keys) + 1
        if _is_nested(part):
            yield from _spread((*keys, name), part, depth)
        else:
            yield BodyField((*keys, name), part, depth)


def _is_spread(schema: Schema) -> bool:
    """Tell whether each field of this object can be an argument of its own."""
    properties = schema.get("properties")
    if not properties or not schema.keys() <= _PLAIN:
        return False
    is_object = schema.get("type") in (None, "object", ["object", "null"])
    return is_object and all(name in properties for name in schema.get("required", []))


def _is_nested(schema: Schema) -> bool:
    """Tell whether an inner object becomes several arguments. It must allow no `null` and no other key."""
    closed = schema.get("additionalProperties", False) is False
    return _is_spread(schema) and closed and not isinstance(schema.get("type"), list)


def _needed_together(fields: Mapping[str, BodyField]) -> dict[str, list[str]]:
    """Map each field of an optional object to the fields that become required once it is given."""
    needed: dict[Keys, list[str]] = {}
    for name, field in fields.items():
        if field.optional_depth is not None:
            needed.setdefault(field.keys[: field.optional_depth], []).append(name)
    together = {}
    for name, field in fields.items():
        around = (field.keys[:depth] for depth in range(len(field.keys)))
        if others := [other for keys in around for other in needed.get(keys, []) if other != name]:
            together[name] = others
    return together
