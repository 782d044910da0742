"""Writes what an agent did as checks, so that a suite reads it as data and never as its own syntax."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from agentbench.transcript import Call, Tool

# A real model words its reply anew each time, so the wording is not checked.
ANY_REPLY = {"$regex": r"\S"}


def name_of(tool: Call | Tool, tools: Sequence[Tool]) -> str:
    """Return the shortest name by which a check can tell this tool from the others."""
    name, plugin = tool.name, tool.plugin
    is_shared = plugin and any(each.name == name and each.plugin != plugin for each in tools)
    return f"{plugin}.{name}" if is_shared else name


def call_pattern(name: str, args: Any) -> dict[str, Any]:
    """Write the pattern of a call whose arguments fit the matcher `args`."""
    return {name: args} if isinstance(args, dict) else {"call": name, "args": args}


def literal(value: Any) -> Any:
    """Return a matcher of exactly this value, even if its keys start with `$`."""
    if isinstance(value, list):
        return [literal(item) for item in value]
    if not isinstance(value, dict):
        return value
    if any(key.startswith("$") for key in value):
        return {"$eq": value} if writable(value) else {"$schema": _schema_for(value)}
    return {key: literal(item) for key, item in value.items()}


def writable(value: Any) -> bool:
    """Tell whether a suite can hold this value. The key `$file` is always read as an include."""
    return "$file" not in _keys_in(value)


def _keys_in(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        yield from value
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _keys_in(item)


def _schema_for(value: Any) -> dict[str, Any]:
    if writable(value):
        return {"const": value}
    if isinstance(value, list):
        items = [_schema_for(item) for item in value]
        return {"type": "array", "prefixItems": items, "minItems": len(items), "maxItems": len(items)}
    properties = {f"^{re.escape(key)}$": _schema_for(item) for key, item in value.items()}
    return {
        "type": "object",
        "required": list(value),
        "maxProperties": len(value),
        "patternProperties": properties,
    }
