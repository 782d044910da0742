"""Makes wrong arguments that a tool would still accept, as far as its schema tells."""

import json
import re
from collections.abc import Iterator
from itertools import islice
from math import inf
from typing import Any

from agentbench.transcript import Tool
from agentbench.values import as_list, equal, has_type, is_number

MAX_LEAVES = 5  # At most this many leaves of one nested argument are changed.
Schema = dict[str, Any]

_SAMPLES = {"integer": 1, "number": 1, "boolean": True, "array": [], "object": {}}


def parameter(tool: Tool, name: str) -> Schema:
    return _part(tool.parameters, name, tool.parameters)


def _part(schema: Schema, key: str | int, root: Schema) -> Schema:
    """Return the schema of a property or an item, following a `$ref` and dropping an "or null"."""
    part = schema.get("items") if isinstance(key, int) else schema.get("properties", {}).get(key)
    if not isinstance(part, dict):
        return {}
    if "anyOf" not in part and "$ref" not in part:
        return part
    options = [each for each in part.get("anyOf", ()) if each != {"type": "null"}]
    if len(options) == 1 and isinstance(options[0], dict):
        part = options[0] | part
    named = root.get("$defs", {}).get(str(part.get("$ref")).rpartition("/")[2])
    return named | part if isinstance(named, dict) else dict(part)


def _fits_schema(schema: Schema, value: Any) -> bool:
    if "enum" in schema:
        return any(equal(value, option) for option in schema["enum"])
    return "type" not in schema or any(has_type(value, name) for name in as_list(schema["type"]))


def other_type(value: Any) -> Any:
    """Return the same value in the type that a careless model would send."""
    if isinstance(value, str):
        return int(value) if re.fullmatch(r"[1-9][0-9]{0,15}", value) else [value]
    if isinstance(value, list) and len(value) == 1 and not isinstance(value[0], list):
        return value[0]
    return json.dumps(value, ensure_ascii=False)


def other_values(value: Any, schema: Schema, root: Schema) -> Iterator[Any]:
    """Yield other values of the same type. In a mapping, each leaf is changed in turn."""
    if isinstance(value, dict):
        changed = (
            value | {key: other}
            for key, item in value.items()
            for other in other_values(item, _part(schema, key, root), root)
        )
        yield from islice(changed, MAX_LEAVES)
    elif isinstance(value, list):
        for other in other_values(value[0], _part(schema, 0, root), root) if value else ():
            yield [other, *value[1:]]
    else:
        yield from islice((other for other in _scalars(value, schema) if not equal(other, value)), 1)


def _scalars(value: Any, schema: Schema) -> list[Any]:
    if "enum" in schema or "const" in schema:
        return list(schema.get("enum", ()))
    if isinstance(value, bool):
        return [not value]
    if is_number(value):
        low, high = schema.get("minimum", -inf), schema.get("maximum", inf)
        return [round(other, 10) for other in (value + 1, value - 1, value / 2) if low <= other <= high]
    if value is None:
        return [sample(schema)]
    if " " not in value and (found := re.search(r"[0-9](?=[^0-9]*$)", value)):
        # It looks like an id or a date.
        return [value[: found.start()] + ("2" if found[0] == "1" else "1") + value[found.end() :]]
    return [] if "pattern" in schema or "format" in schema else ["something else", "another thing"]


def sample(schema: Schema) -> Any:
    if schema.get("enum"):
        return schema["enum"][0]
    return _SAMPLES.get(next(iter(as_list(schema.get("type"))), ""), "something")


def arguments_for(tool: Tool, given: Any) -> dict[str, Any]:
    """Make arguments that the tool would accept, reusing those of another call where they fit."""
    known = tool.parameters.get("properties", {})
    args = {name: sample(parameter(tool, name)) for name in tool.parameters.get("required", ())}
    for name, value in given.items() if isinstance(given, dict) else ():
        if name in known and _fits_schema(parameter(tool, name), value):
            args[name] = value
    return args
