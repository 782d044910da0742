"""Lays a cassette's JSON out, with short values on one line."""

import json
from typing import Any

_WIDTH = 120
_LEEWAY = 40  # A value this close to the width is laid out as it was, so that one more word moves no lines.
_one_line = json.JSONEncoder(ensure_ascii=False).encode

_Place = tuple[int, ...]  # This is a value's position in its parent, and so on from the top.


class Line(dict[str, Any]):
    """A mapping that stays on one line, however long."""


def indented(document: Any, old_text: str = "") -> str:
    return _indented(document, (0,), _splits_in(old_text))


def _indented(value: Any, place: _Place, splits: dict[_Place, bool]) -> str:
    line, margin = _one_line(value), "  " * (len(place) - 1)
    excess = len(margin) + len(line) - _WIDTH
    is_split = splits.get(place, excess > 0) if abs(excess) <= _LEEWAY else excess > 0
    if not is_split or isinstance(value, Line) or not isinstance(value, dict | list):
        return line
    items = value if isinstance(value, list) else value.values()
    rows, brackets = [_indented(item, (*place, n), splits) for n, item in enumerate(items)], "[]"
    if isinstance(value, dict):
        keys = (key if isinstance(key, str) else _one_line(key) for key in value)
        rows, brackets = [f"{_one_line(key)}: {row}" for key, row in zip(keys, rows, strict=True)], "{}"
    inner = margin + "  "
    return f"{brackets[0]}\n{inner}" + f",\n{inner}".join(rows) + f"\n{margin}{brackets[1]}"


def _splits_in(text: str) -> dict[_Place, bool]:
    """Tell for each value that starts a line whether it takes several."""
    splits, place = {}, [-1]
    for line in filter(None, map(str.strip, text.split("\n"))):
        if line[0] in "]}":
            place = place[:-1] or [-1]
        else:
            place[-1] += 1
            splits[tuple(place)] = is_split = line[-1] in "[{"
            place += [-1] * is_split
    return splits
