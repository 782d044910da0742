"""Writes checks as people do: a list item to a line. PyYAML's emitter costs more than a case's mutants."""

import json
import re
from typing import Any

_PLAIN = re.compile(r"[$A-Za-z_][A-Za-z0-9_.-]*( [A-Za-z0-9_.-]+)*")
_RESERVED = {"true", "false", "null", "yes", "no", "on", "off"}
_UNPRINTABLE = re.compile("[\x7f-\x9f\u2028\u2029\ud800-\udfff\ufeff\ufffe\uffff]")
_BLOCKS = ("expect", "calls")


def to_yaml(data: dict[str, Any], indent: str = "") -> str:
    rows = []
    for key, value in data.items():
        if key in _BLOCKS and isinstance(value, dict):
            rows.append(f"{indent}{key}:\n{to_yaml(value, indent + '  ')}")
        elif isinstance(value, list) and any(isinstance(item, dict) for item in value):
            rows.append(f"{indent}{key}:\n" + "".join(f"{indent}  - {_item(item)}\n" for item in value))
        else:
            rows.append(f"{indent}{key}: {_flow(value)}\n")
    return "".join(rows)


def _item(value: Any) -> str:
    return _flow(value)[1:-1] if isinstance(value, dict) and len(value) == 1 else _flow(value)


def _flow(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_flow(key)}: {_flow(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_flow, value)) + "]"
    if not isinstance(value, str):
        return re.sub(r"^(-?\d+)e", r"\1.0e", json.dumps(value))
    if _PLAIN.fullmatch(value) and value.lower() not in _RESERVED:
        return value
    if "\\" in value and value.isprintable():
        return "'" + value.replace("'", "''") + "'"
    return _UNPRINTABLE.sub(lambda found: f"\\u{ord(found[0]):04x}", json.dumps(value, ensure_ascii=False))
