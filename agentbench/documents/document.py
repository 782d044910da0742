"""Holds loaded data, and finds the line in its file for a path of keys."""

from typing import Any, NamedTuple

from agentbench.errors import KeyPath, Position

Place = tuple[str, int, int]  # These are the fields of a Position, which would be slower to build.
# This maps the id of each list and mapping to the places of its items, so that the data stays plain.
Marks = dict[int, Any]


class Document(NamedTuple):
    """A file's data, or a part of it, with the position at which it starts."""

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
        return Document(data, Position(*start) if start else self.start, self.marks)

    def under(self, key: str) -> "Document":
        """Return a mapping that holds this document under the key."""
        data = {key: self.data}
        self.marks.pop(id(data), None)  # A mapping that was dropped, such as a `$file`, may have had this id.
        return Document(data, self.start, self.marks)

    def reach(self, path: KeyPath) -> int:
        """Count how many steps of the path exist, from its start."""
        data = self.data
        for count, step in enumerate(path):
            if not _has(data, step):
                return count
            data = data[step]
        return len(path)


def _has(data: object, step: str | int) -> bool:
    if isinstance(data, list):
        return isinstance(step, int) and step < len(data)
    return isinstance(data, dict) and step in data
