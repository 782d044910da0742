"""Merges the findings and suggestions of all the rows of a case with `each`."""

from collections import Counter
from dataclasses import replace
from typing import Any

from agentbench.mutation.engine import CaseMutations, Survivor, join_suggestions
from agentbench.mutation.suggestions import Suggestion
from agentbench.suite.row_templates import RowTemplates
from agentbench.suite.rows import Row
from agentbench.values import ABSENT


def fold(written: dict[str, Any], rows: list[tuple[Row, CaseMutations]], *, complete: bool) -> None:
    """Keep each finding only in the first row that has it. `complete` says that these are all the rows."""
    shared = _SharedSuggestions(written, rows) if complete else None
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
        found.survivors.append(first._replace(suggestion=suggestion, rows=len(group), all_rows=complete))
    join_suggestions(found for _, found in rows)


class _SharedSuggestions:
    """Finds a templated suggestion that gives each row exactly the one that was verified on that row."""

    def __init__(self, written: dict[str, Any], rows: list[tuple[Row, CaseMutations]]) -> None:
        templates = RowTemplates(written, [row for row, _ in rows])
        self._found: dict[tuple[object, ...], Suggestion] = {}
        for kind in ("suggestion", "fallback"):
            by_place: dict[tuple[object, ...], dict[int, Suggestion]] = {}
            for index, (_, found) in enumerate(rows):
                for own in filter(None, (getattr(survivor, kind) for survivor in found.survivors)):
                    by_place.setdefault((own.path, own.key), {})[index] = own
            for place, owns in by_place.items():
                if len(owns) == len(rows) and _is_written_out(written, owns[0].path):
                    value = templates.template([own.value for own in owns.values()])
                    if value is not ABSENT:
                        self._found[kind, *place] = replace(owns[0], value=value)

    def suggestion(self, survivors: list[Survivor]) -> Suggestion | None:
        for kind in ("suggestion", "fallback"):
            owns = [getattr(survivor, kind) for survivor in survivors]
            if all(owns) and (found := self._found.get((kind, owns[0].path, owns[0].key))):
                return found
        return None


def _is_written_out(written: Any, path: tuple[Any, ...]) -> bool:
    """Tell whether the path exists in the file, since nothing can be pasted into an expression's result."""
    if isinstance(written, str):
        return False
    return not path or _is_written_out(written[path[0]], path[1:])
