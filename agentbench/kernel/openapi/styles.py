"""Writes values in OpenAPI's styles, escaped for the place that they go."""

import json
from typing import Any
from urllib.parse import quote

from agentbench.kernel.openapi.parameters import Style


def value_text(value: Any) -> str:
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        value = int(value)  # JSON Schema takes 4.0 for an integer, and servers do not
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def escape(value: Any) -> str:
    return quote(value_text(value), safe="")


def in_path(name: str, value: Any, style: Style) -> str:
    if style.name == "matrix":
        return "".join(f";{key}={text}" for key, text in in_query(name, value, style))
    items = _items(value, style)
    if style.name == "label":
        return "." + ("." if style.explode else ",").join(items)
    return quote(style.delimiter, safe=",").join(items)


def in_header(value: Any, style: Style) -> str:
    if style.name == "json":
        return json.dumps(value, separators=(",", ":"))
    if isinstance(value, dict):
        glue = "=" if style.explode else ","
        value = [f"{key}{glue}{value_text(item)}" for key, item in value.items()]
    return style.delimiter.join(map(value_text, value if isinstance(value, list) else [value]))


def in_query(name: str, value: Any, style: Style) -> list[tuple[str, str]]:
    """Return escaped names and values. Forms and cookies are written the same way."""
    if value is None:
        return []
    if style.name == "deepObject" and isinstance(value, dict):
        return [pair for key, item in value.items() for pair in in_query(f"{name}[{key}]", item, style)]
    if style.name != "json" and (style.explode or style.name == "deepObject"):
        if isinstance(value, dict):
            return [pair for key, item in value.items() for pair in _repeated(key, item)]
        return _repeated(name, value)
    return [(escape(name), quote(style.delimiter, safe=",").join(_items(value, style)))]


def _repeated(name: str, value: Any) -> list[tuple[str, str]]:
    items = value if isinstance(value, list) else [value]
    return [(escape(name), escape(item)) for item in items if item is not None]


def _items(value: Any, style: Style) -> list[str]:
    if style.name == "json":
        return [escape(in_header(value, style))]
    if isinstance(value, dict):
        glue = "=" if style.explode else quote(style.delimiter, safe=",")
        return [f"{escape(key)}{glue}{escape(item)}" for key, item in value.items()]
    return [escape(item) for item in (value if isinstance(value, list) else [value])]
