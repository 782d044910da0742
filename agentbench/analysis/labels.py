"""Reads the labels that `calibrate` compares a judge with."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from agentbench.errors import UsageError
from agentbench.files import read_text, shown
from agentbench.suite.rows import ROW_READERS
from agentbench.transcript import as_text

_NEEDED = ("case", "name", "met")
_COLUMNS = "Give it the columns `case`, `name` and `met`."
_NARROWING = ("suite", "model", "variant", "trial")
_ANSWERS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


class Label(NamedTuple):
    case: str
    name: str
    met: bool
    only: dict[str, str]  # These further columns say which of the case's results is meant.
    place: str  # This names the label in an error.


def read_labels(path: Path) -> list[Label]:
    labels = list(_labels(path))
    if not labels:
        raise UsageError(f"{shown(path)} holds no label", hint=_COLUMNS)
    return labels


def plain(value: Any) -> str:
    """Write a name as it is compared, since a spreadsheet does not show its spaces."""
    return "" if value is None else " ".join(as_text(value).split())


def _labels(path: Path) -> Iterator[Label]:
    if not (read := ROW_READERS.get(path.suffix.lower())):
        raise UsageError("a file of labels must end in .csv, .tsv or .jsonl")
    for number, written in enumerate(read(read_text(path), str(path)), 1):
        row = {plain(column).lower(): plain(value) for column, value in written.items()}
        place = f"label {number:,} of {shown(path)}"
        if len(row) < len(written):
            raise UsageError(f"{place} has a column twice")
        for column in _NEEDED:
            if not row.get(column):
                hint = "Fill it in, or remove the row." if column in row else _COLUMNS
                raise UsageError(f"{place} has no `{column}`", hint=hint)
        if (met := _ANSWERS.get(row["met"].lower())) is None:
            raise UsageError(f"{place} has `{row['met']}` as `met`", hint="Write true or false.")
        yield Label(
            row["case"], row["name"], met, {key: row[key] for key in _NARROWING if row.get(key)}, place
        )
