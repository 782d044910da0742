"""Holds loaded data, and finds the line in its file for a path of keys."""

from dataclasses import dataclass
from typing import Any

from agentbench.errors import KeyPath, Position

# This maps the id of each list and mapping to the parser's marks of its items, so the data stays plain.
Marks = dict[int, Any]


@dataclass(slots=True)
class Document:
    data: Any
    start: Position
    marks: Marks

    def locate(self, path: KeyPath) -> Position:
        return self.at(path).start

    def at(self, path: KeyPath) -> "Document":
        """Return the part at this path. Missing steps are skipped, since short forms leave some out."""
        data, start = self.data, None
        for step in path:
            if _has(data, step):
                if marks := self.marks.get(id(data)):
                    start = marks[step]
                data = data[step]
        return Document(data, _position(start) if start else self.start, self.marks)

    def reach(self, path: KeyPath) -> int:
        """Count how many steps of the path exist, from its start."""
        data = self.data
        for count, step in enumerate(path):
            if not _has(data, step):
                return count
            data = data[step]
        return len(path)


def _position(mark: Any) -> Position:
    """A mark is the parser's, or the fields of a position if another process has parsed the file."""
    return Position(*mark) if isinstance(mark, tuple) else Position(mark.name, mark.line + 1, mark.column + 1)


def _has(data: object, step: str | int) -> bool:
    if isinstance(data, list):
        return isinstance(step, int) and step < len(data)
    return isinstance(data, dict) and step in data
