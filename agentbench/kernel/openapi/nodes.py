"""Walks an OpenAPI document, and keeps each value's path for error messages."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, TypeVar
from urllib.parse import unquote

from agentbench.errors import KeyPath, subject_at
from agentbench.values import TYPE_PHRASES, json_type

T = TypeVar("T")


class UnusableError(Exception):
    """A part of the document is broken, or asks for what cannot be sent."""

    def __init__(self, node: "ApiNode", reason: str) -> None:
        super().__init__(reason)
        self.path = node.path


@dataclass(slots=True)  # A frozen one is slow to make, and a large document takes a million.
class ApiNode:
    """A value in the document. One that is absent is `None`."""

    value: Any
    path: KeyPath
    root: Any

    def __getitem__(self, key: str) -> "ApiNode":
        return self._child(key, self.read(dict, {}).get(key))

    def __bool__(self) -> bool:
        return self.value is not None

    def __iter__(self) -> Iterator["ApiNode"]:
        return (self._child(index, item) for index, item in enumerate(self.read(list, [])))

    def items(self) -> list[tuple[str, "ApiNode"]]:
        return [(key, self._child(key, item)) for key, item in self.read(dict, {}).items()]

    def read(self, kind: type[T], default: T | None = None) -> T:
        """Return the value. It must be of this kind, and be there unless it has a default."""
        if isinstance(self.value, kind):
            return self.value
        if self.value is None and default is not None:
            return default
        raise self.fault("is missing" if self.value is None else f"must be {TYPE_PHRASES[json_type(kind())]}")

    def fault(self, complaint: str) -> UnusableError:
        return UnusableError(self, f"{subject_at(self.path, 'the document')} {complaint}")

    def target(self) -> "ApiNode":
        """Return the node that this `$ref` points to. Other files and URLs are refused."""
        place = self["$ref"]
        reference = place.read(str)
        if not reference.startswith("#"):
            shown = reference.partition("?")[0]
            raise place.fault(f"points outside the document, at {shown}; bundle the document into one file")
        anchor, *keys = unquote(reference[1:]).split("/")
        node = ApiNode(None if anchor else self.root, (), self.root)
        for key in keys:
            node = node._step(key.replace("~1", "/").replace("~0", "~"))
        if not node:
            raise place.fault(f"points at {reference}, which is not in the document")
        return node

    def resolved(self) -> "ApiNode":
        """Return the node itself, or the end of its chain of `$ref`s."""
        node, seen = self, set()
        while node["$ref"]:
            if node.path in seen:
                raise self["$ref"].fault("leads round in a circle")
            seen.add(node.path)
            node = node.target()
        return node

    def _step(self, key: str) -> "ApiNode":
        if isinstance(self.value, list):
            return next((item for item in self if str(item.path[-1]) == key), self._child(key, None))
        return self._child(key, self.value.get(key) if isinstance(self.value, dict) else None)

    def _child(self, key: str | int, value: Any) -> "ApiNode":
        return ApiNode(value, (*self.path, key), self.root)
