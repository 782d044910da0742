"""Reads the rows of a CSV file, as spreadsheets save it."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from math import isclose
from typing import NamedTuple

from agentbench.errors import Position, UsageError

_TOTAL = r"(?i)((grand |sub-? ?)?total[es]?|sum|summe|gesamt|totaal|合計|合计|总计|итого)\s*:?"
_FIRST_LINES = 10  # A title takes fewer than these.


class _Record(NamedTuple):
    line: int
    cells: list[str]

    @property
    def filled(self) -> list[str]:
        return [cell.strip() for cell in self.cells if cell.strip()]


def read_sheet(text: str, file: str) -> Iterator[dict[str, str]]:
    """Yield each row by its columns' names, without a title above them or a row of totals below."""
    records = _without_title(list(_records(text, file)))
    if not records:
        return
    header, *rows = records
    names = [name.strip() for name in header.cells]
    if twice := [name for name, count in Counter(names).items() if name and count > 1]:
        raise UsageError(f"duplicate column `{twice[0]}`", position=Position(file, header.line))
    rows = [row for row in rows if row.cells != header.cells]  # Files that were joined repeat the header.
    if len(rows) > 1 and _is_totals(rows[-1], rows[:-1], file):
        rows.pop()
    width = max((index + 1 for index, name in enumerate(names) if name), default=0)
    for line, cells in rows:
        nameless = any(cell and not "".join(names[index : index + 1]) for index, cell in enumerate(cells))
        if nameless or len(cells) < width:
            raise UsageError(
                f"this row's {len(cells)} cells do not fit the columns {', '.join(filter(None, names))}",
                position=Position(file, line),
                hint="The first row names the columns. A cell that holds the separator needs quotes.",
            )
        yield {name: cell for name, cell in zip(names, cells, strict=False) if name}


def _without_title(records: list[_Record]) -> list[_Record]:
    """Drop leading rows of one cell, if a wider table follows."""
    start = next((index for index, row in enumerate(records[:_FIRST_LINES]) if len(row.filled) > 1), 0)
    table = records[start:]
    return table if start and len(table) > 1 and all(len(row.cells) > 1 for row in table) else records


def _is_totals(last: _Record, above: list[_Record], file: str) -> bool:
    """Tell whether the row is labelled as a total, and holds only the sums of the columns above."""
    label, *others = last.filled
    if not (re.fullmatch(_TOTAL, label) and all(_number(cell) is not None for cell in others)):
        return False
    if len(last.cells) == 1 or any(row.filled[0] == label for row in above):
        return False
    sums = [
        isclose(total, sum(_number("".join(row.cells[index : index + 1])) or 0 for row in above))
        for index, cell in enumerate(last.cells)
        if (total := _number(cell)) is not None
    ]
    if not any(sums):
        raise UsageError(
            f"the last row starts with `{label}`, but holds no sum: is it a row of totals, or a case?",
            position=Position(file, last.line),
            hint="Remove it, or move it up if it is a case.",
        )
    return True


def _number(cell: str) -> float | None:
    found = re.fullmatch(r"[$€£¥]? ?(-?\d[\d.,' ]*?)([.,]\d{1,2}|\.\d{4,})? ?[$€£¥%]?", cell.strip())
    return float(re.sub(r"[.,' ]", "", found[1]) + (found[2] or "").replace(",", ".")) if found else None


def _records(text: str, file: str) -> Iterator[_Record]:
    """Yield the rows that are not blank. The separator is a comma, semicolon or tab."""
    csv.field_size_limit(max(len(text), csv.field_size_limit()))
    lines = (f"{line}\n" for line in text.split("\n"))
    reader = csv.reader(lines, delimiter=_separator(text), skipinitialspace=True, strict=True)
    line = 1
    try:
        for cells in reader:
            if any(cell.strip() for cell in cells) and cells != ["sep=", ""]:
                yield _Record(line, cells)
            line = reader.line_num + 1
    except csv.Error as error:
        hint = 'Close each quote, and write a quote inside a cell twice: "".'
        raise UsageError(
            f"this is not valid CSV: {error}", position=Position(file, line), hint=hint
        ) from None


def _separator(text: str) -> str:
    """Choose the first line's separator. If it has none, it may be a title, so all the next lines decide."""
    first, *rest = [line for line in text.split("\n", _FIRST_LINES)[:_FIRST_LINES] if line.strip()] or [""]
    if not any(map(first.count, ",;\t")):
        return next((mark for mark in "\t;" if len(rest) > 1 and mark in rest[-2] and mark in rest[-1]), ",")
    return max(",;\t", key=first.count)
