"""Merges the findings and suggestions of all the rows of a case with `each`."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from agentbench.mutation.engine import CaseMutations, Survivor
from agentbench.mutation.suggestions import Suggestion
from agentbench.suite.each import variables
from agentbench.suite.rows import Row
from agentbench.templates import TemplateError, render
from agentbench.transcript import as_text
from agentbench.values import ABSENT, equal, is_number

_SAMPLES = 5  # Cells are looked for in the text of this many rows.
_CONVERSIONS = ("", " | int", " | float", " == 'true'", " | string")


def fold(written: dict[str, Any], rows: list[tuple[Row, CaseMutations]], *, complete: bool) -> None:
    """Keep each finding only in the first row that has it. `complete` says that these are all the rows."""
    shared = _RowTemplates(written, rows) if complete else None
    alike: dict[tuple[object, ...], list[tuple[CaseMutations, Survivor]]] = {}
    for _, found in rows:
        seen: Counter[object] = Counter()
        for survivor in found.survivors:
            seen[kind := (survivor.intended, survivor.turn)] += 1
            alike.setdefault((*kind, seen[kind]), []).append((found, survivor))
        found.survivors = []
    for group in alike.values():
        found, first = group[0]
        suggestion = shared.suggestion([survivor for _, survivor in group]) if shared else None
        found.survivors.append(replace(first, suggestion=suggestion, rows=len(group), all_rows=complete))


class _RowTemplates:
    """Finds a templated suggestion that gives each row exactly the one that was verified on that row."""

    def __init__(self, written: dict[str, Any], rows: list[tuple[Row, CaseMutations]]) -> None:
        self._rows = [row for row, _ in rows]
        self._columns = [name for name in self._rows[0] if name.isidentifier()]
        of_columns = [f"{{{{ {name}{how} }}}}" for how in _CONVERSIONS for name in self._columns]
        self._expressions = [*dict.fromkeys(_expressions_in(written)), *of_columns]
        self._found: dict[tuple[object, ...], Suggestion] = {}
        for kind in ("suggestion", "fallback"):
            by_place: dict[tuple[object, ...], dict[int, Suggestion]] = {}
            for index, (_, found) in enumerate(rows):
                for own in filter(None, (getattr(survivor, kind) for survivor in found.survivors)):
                    by_place.setdefault((own.path, own.key), {})[index] = own
            for place, owns in by_place.items():
                if len(owns) == len(rows) and _is_written_out(written, owns[0].path):
                    value = self._template([own.value for own in owns.values()])
                    if value is not ABSENT:
                        self._found[kind, *place] = replace(owns[0], value=value)

    def suggestion(self, survivors: list[Survivor]) -> Suggestion | None:
        for kind in ("suggestion", "fallback"):
            owns = [getattr(survivor, kind) for survivor in survivors]
            if all(owns) and (found := self._found.get((kind, owns[0].path, owns[0].key))):
                return found
        return None

    def _template(self, values: list[Any]) -> Any:
        """Return a template that gives each row its value, or ABSENT if there is none."""
        first = values[0]
        if all(equal(first, value) for value in values) and "{{" not in repr(first):
            return first
        if isinstance(first, dict | list) and all(_keys_of(value) == _keys_of(first) for value in values):
            parts = {key: self._template([value[key] for value in values]) for key in _keys_of(first)}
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


def _is_written_out(written: Any, path: tuple[Any, ...]) -> bool:
    """Tell whether the path exists in the file, since nothing can be pasted into an expression's result."""
    if isinstance(written, str):
        return False
    return not path or _is_written_out(written[path[0]], path[1:])
