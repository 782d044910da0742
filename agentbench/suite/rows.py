"""Reads the rows of `each` from a list in the suite, a CSV file or a JSON Lines file, and crosses them."""

import json
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import islice, product
from math import prod
from pathlib import Path
from typing import Any

from agentbench.documents import Document, Reader
from agentbench.errors import Position, UsageError
from agentbench.files import read_text
from agentbench.suite.sheets import read_sheet
from agentbench.transcript import as_text, to_json

Row = dict[str, Any]

MAX_ROWS, MAX_VALUES = 1_000_000, 5_000_000


class CrossedRow(dict[str, Any]):
    """A row of a `product`. It is named after the rows that it is made of."""

    parts: tuple[Row, ...]


def read_rows(each: Document, reader: Reader) -> list[Row]:
    if isinstance(each.data, dict) and each.data.keys() == {"product"}:
        return _product(each.at(("product",)), reader)
    if isinstance(each.data, str):
        path = reader.source_of(each.data) or Path(each.start.file).parent / each.data
        rows = list(islice(_from_file(path, each.start), MAX_ROWS + 1))
    elif isinstance(each.data, list):
        rows = [_mapping(row, each, index) for index, row in enumerate(each.data)]
    else:
        message = "`each` must be a list of rows, a CSV or JSON Lines file, or {product: [ROWS, ROWS]}"
        raise UsageError(message, position=each.start)
    if not rows:
        raise UsageError("`each` has no rows", position=each.start)
    if len(rows) > MAX_ROWS:
        raise UsageError(f"`each` has more than the limit of {MAX_ROWS:,} rows", position=each.start)
    return rows


def _product(sets: Document, reader: Reader) -> list[Row]:
    if not (isinstance(sets.data, list) and sets.data):
        message = "`product` takes a list of sets of rows, such as [users.csv, questions.csv]"
        raise UsageError(message, position=sets.start)
    tables = [read_rows(sets.at((index,)), reader) for index in range(len(sets.data))]
    columns = [set().union(*table) for table in tables]
    counts = Counter(name for names in columns for name in sorted(names - {"id"}))
    if shared := [name for name, count in counts.items() if count > 1]:
        message = f"two sets of rows in this `product` have the column `{shared[0]}`"
        raise UsageError(message, position=sets.start, hint="Rename one of them.")
    size = prod(map(len, tables))
    if size > MAX_ROWS or size * sum(map(len, columns)) > MAX_VALUES:
        limit = f"{MAX_ROWS:,} rows" if size > MAX_ROWS else f"{MAX_VALUES:,} values"
        message = f"this `product` has {size:,} rows, which is more than the limit of {limit}"
        raise UsageError(message, position=sets.start, hint="Cross fewer rows.")
    return [_crossed(parts) for parts in product(*tables)]


def _crossed(parts: tuple[Row, ...]) -> Row:
    row = CrossedRow(item for part in parts for item in part.items())
    row.parts = parts
    if len(ids := [as_text(part["id"]) for part in parts if "id" in part]) > 1:
        row["id"] = ", ".join(ids)
    return row


def _mapping(row: object, each: Document, index: int) -> Row:
    if not isinstance(row, dict):
        raise UsageError("a row must be a mapping, such as {people: 4}", position=each.locate((index,)))
    return row


def _from_file(path: Path, named_at: Position) -> Iterator[Row]:
    if not (read := ROW_READERS.get(path.suffix.lower())):
        hint = "For a list in a YAML or JSON file, write `each: {$file: rows.yaml}`."
        raise UsageError("a file of rows must end in .csv, .tsv or .jsonl", position=named_at, hint=hint)
    try:
        text = read_text(path)
        # Values are counted by their separators, since parsing them is what would use up the memory.
        if sum(map(text.count, ",;\t\n" if read is read_sheet else ",[{\n")) > MAX_VALUES:
            message = f"`each` has more than the limit of {MAX_VALUES:,} values in one file"
            raise UsageError(message, hint="Split its rows among several cases.")
        return read(text, str(path))
    except UsageError as error:
        error.position = error.position or named_at
        raise


def _from_lines(text: str, file: str) -> Iterator[Row]:
    for number, line in enumerate(text.split("\n"), 1):
        try:
            row = to_json(json.loads(line, object_pairs_hook=_unique)) if line.strip() else None
        except (ValueError, RecursionError) as error:
            position = Position(file, number, getattr(error, "colno", 1))
            message = f"this line is not a JSON object: {getattr(error, 'msg', error)}"
            raise UsageError(message, position=position, hint="Each line holds one whole row.") from None
        if isinstance(row, dict):
            yield row
        elif line.strip():
            raise UsageError("this line is not a JSON object", position=Position(file, number))


def _unique(pairs: list[tuple[str, Any]]) -> Row:
    if len(row := dict(pairs)) < len(pairs):
        raise ValueError("it has a key twice")
    return row


# Each takes a file's text and its name.
ROW_READERS: dict[str, Callable[[str, str], Iterator[Row]]] = {
    ".csv": read_sheet,
    ".tsv": read_sheet,
    ".jsonl": _from_lines,
    ".ndjson": _from_lines,
}
