"""Carries a parsed file, with its positions, from one process to another."""

import marshal
from collections.abc import Iterator
from typing import Any, NoReturn

from agentbench.documents.builder import DataBuilder, Parsed
from agentbench.documents.document import Marks
from agentbench.errors import AgentbenchError


def pack(text: str, name: str) -> bytes:
    """Parse a file. Raises if it has a problem or includes another, since only a `Reader` handles those."""
    marks: Marks = {}
    problems: list[AgentbenchError] = []
    parsed = DataBuilder(text, name, marks, problems, _refuse_include).build()
    if problems:
        raise problems[0]
    return marshal.dumps((tuple(parsed), list(_places(parsed.value, marks, name))))


def unpack(packed: bytes, marks: Marks) -> Parsed:
    """Return the parsed file, and add its positions to `marks`."""
    parsed, places = marshal.loads(packed)
    marks.update({id(container): own for container, own in places})
    return Parsed(*parsed)


def _places(value: Any, marks: Marks, name: str) -> Iterator[tuple[Any, Any]]:
    """Yield each list and mapping once, with the file, line and column of each of its items."""
    waiting = [value]
    for container in waiting:
        if own := marks.pop(id(container), None):
            is_list = isinstance(container, list)
            pairs = enumerate(own) if is_list else own.items()
            yield container, {key: (name, mark.line + 1, mark.column + 1) for key, mark in pairs}
            waiting += container if is_list else container.values()


def _refuse_include(*_: object) -> NoReturn:
    raise AgentbenchError("this file includes another")
