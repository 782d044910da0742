"""Finds the expressions that give each row of `each` a value of its own."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from agentbench.suite.each import variables
from agentbench.suite.rows import Row
from agentbench.templates import TemplateError, render
from agentbench.transcript import as_text
from agentbench.values import ABSENT, equal, is_number

_SAMPLES = 5  # Cells are looked for in the text of this many rows.
_CONVERSIONS = ("", " | int", " | float", " == 'true'", " | string", " | fromjson")


class RowTemplates:
    """Tries the expressions that the case has as it is `written`, and then the columns."""

    def __init__(self, written: dict[str, Any], rows: list[Row]) -> None:
        self._rows = rows
        self._columns = [name for name in self._rows[0] if name.isidentifier()]
        of_columns = [f"{{{{ {name}{how} }}}}" for how in _CONVERSIONS for name in self._columns]
        self._expressions = [*dict.fromkeys(_expressions_in(written)), *of_columns]

    def template(self, values: list[Any]) -> Any:
        """Return a template that gives each row its value, or ABSENT if there is none."""
        first = values[0]
        if all(equal(first, value) for value in values) and "{{" not in repr(first):
            return first
        if isinstance(first, dict | list) and all(_keys_of(value) == _keys_of(first) for value in values):
            parts = {key: self.template([value[key] for value in values]) for key in _keys_of(first)}
            if ABSENT not in parts.values() and not any("{{" in str(key) for key in parts):
                return parts if isinstance(first, dict) else list(parts.values())
        for candidate in [*self._expressions, *self._texts(values)]:
            with suppress(TemplateError):
                if all(map(equal, (render(candidate, variables(row)) for row in self._rows), values)):
                    return candidate
        return ABSENT

    def _texts(self, values: list[Any]) -> Iterator[str]:
        """Yield some rows' text, with an expression in place of each cell that every row's text holds."""
        if not all(isinstance(value, str) for value in values):
            return
        cells = {name: [_text(row.get(name)) for row in self._rows] for name in self._columns}
        held = [
            n for n, own in cells.items() if len(set(own)) > 1 and all(map(str.__contains__, values, own))
        ]
        for index in range(0, len(values), len(values) // _SAMPLES + 1):
            fills = {cells[name][index]: f"{{{{ {name} }}}}" for name in held} | {"{{": "{{ '{{' }}"}
            pattern = "|".join(map(re.escape, sorted(filter(None, fills), key=len, reverse=True)))
            yield "".join(fills.get(part, part) for part in re.split(f"({pattern})", values[index]) if part)


def _text(cell: Any) -> str:
    return as_text(cell) if isinstance(cell, str) or is_number(cell) else ""


def _keys_of(value: Any) -> Any:
    return value.keys() if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else None


def _expressions_in(value: Any) -> Iterator[str]:
    if isinstance(value, str) and "{{" in value:
        yield value
    for key in _keys_of(value) or ():
        if key not in ("each", "name"):
            yield from _expressions_in(value[key])
