"""Writes checks into the files that hold the cases."""

import json
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from agentbench.documents import Document, parse
from agentbench.documents.rewriting import rewritten
from agentbench.errors import KeyPath, Position, UsageError
from agentbench.files import shown, write_whole
from agentbench.redaction import PLACEHOLDER
from agentbench.signals import Signal, deferred_signals


@dataclass(frozen=True, slots=True)
class CaseEdit:
    position: Position  # This is where the case starts.
    name: Any  # This is its `name` as the file has it.
    values: dict[KeyPath, Any]  # These are the new values, by their paths in the case.


@dataclass(slots=True)
class Edited:
    texts: dict[Path, tuple[str, str]] = field(default_factory=dict)  # Each file, before and after.
    cases: int = 0
    refused: list[tuple[CaseEdit, str]] = field(default_factory=list)  # Each comes with the reason.


class _CannotEditError(Exception):
    pass


def edit_cases(edits: Iterable[CaseEdit]) -> Edited:
    """Make the edits that can be made. Each file is written whole, and Ctrl-C waits until all are."""
    by_file: dict[Path, list[CaseEdit]] = {}
    for edit in edits:
        by_file.setdefault(Path(edit.position.file).resolve(), []).append(edit)
    edited = Edited()
    for file, own in by_file.items():
        if not (os.access(file, os.W_OK) and os.access(file.parent, os.W_OK)):
            raise UsageError(f"cannot write {shown(file)}", hint="No suite was changed.")
        _plan(file, own, edited)
    signals: list[Signal] = []
    with deferred_signals(signals.append):
        for file, (_, text) in edited.texts.items():
            write_whole(file, text, mode=file.stat().st_mode)
    for signal in signals:
        signal()
    return edited


def _plan(file: Path, edits: list[CaseEdit], edited: Edited) -> None:
    before = file.read_bytes().decode()
    document = parse(before, str(file))
    places, repeated = dict(_case_paths(document, ())), _repeated(document.data)
    data, made = json.loads(json.dumps(document.data)), []  # In this copy no two places share a value.
    for edit in edits:
        try:
            place = places.get((edit.position.line, edit.position.column))
            _require_editable(document, place, edit, repeated)
        except _CannotEditError as error:
            edited.refused.append((edit, str(error)))
            continue
        made.append(edit)
        for path, value in edit.values.items():
            _put(data, (*(place or ()), *path), value)
    if made and (after := rewritten(before, document.data, data, str(file))):
        edited.texts[file] = before, after
        edited.cases += len(made)
    else:
        edited.refused += [(edit, "its file cannot be edited without changing more") for edit in made]


def _case_paths(part: Document, path: KeyPath) -> Iterator[tuple[tuple[int, int], KeyPath]]:
    """Yield the line, the column and the path of each case in a suite, or in a file that lists cases."""
    if isinstance(part.data, list):
        for index in range(len(part.data)):
            yield from _case_paths(part.at((index,)), (*path, index))
    elif path:
        yield (part.start.line, part.start.column), path
    elif isinstance(part.data, dict) and "cases" in part.data:
        yield from _case_paths(part.at(("cases",)), ("cases",))


def _repeated(data: Any) -> set[int]:
    """Return the ids of the lists and mappings that an alias repeats."""
    seen, repeated, waiting = set(), set(), [data]
    for value in waiting:
        if isinstance(value, dict | list):
            if id(value) in seen:
                repeated.add(id(value))
            else:
                seen.add(id(value))
                waiting += value.values() if isinstance(value, dict) else value
    return repeated


def _require_editable(document: Document, place: KeyPath | None, edit: CaseEdit, repeated: set[int]) -> None:
    case = None if place is None else document.at(place).data
    for path, value in edit.values.items():
        if PLACEHOLDER.search(written := json.dumps(value)) or '"$file":' in written:
            raise _CannotEditError("the check would hold a secret or a `$file`")
        for reach in range(len(path) + 1):
            part = Document(case, document.start, {})
            old = part.at(path[:reach]).data if part.reach(path) >= reach else None
            if isinstance(old, dict) and "$file" in old:
                raise _CannotEditError("that part of it comes from a `$file`")
            if isinstance(old, str) and "{{" in old:
                raise _CannotEditError("that part of it comes from an expression")
            if id(old) in repeated:
                raise _CannotEditError("an alias shares that part of it with another place")
    if not isinstance(case, dict) or case.get("name") != edit.name:
        raise _CannotEditError("its file was edited meanwhile")


def _put(data: Any, path: KeyPath, value: Any) -> None:
    for step in path[:-1]:
        if isinstance(data, dict) and data.get(step) is None:
            data[step] = {}
        data = data[step]
    data[path[-1]] = value
