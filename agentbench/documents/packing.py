"""Carries a parsed file, with its positions, from one process to another."""

import marshal
from typing import NoReturn

from agentbench.documents.builder import DataBuilder, Parsed
from agentbench.documents.document import Marks
from agentbench.errors import AgentbenchError


def pack(text: str, name: str) -> bytes:
    """Parse a file. Raises if it has a problem or includes another, since only a `Reader` handles those."""
    marks: Marks = {}
    problems: list[AgentbenchError] = []
    builder = DataBuilder(text, name, marks, problems, _refuse_include)
    parsed = builder.build()
    if problems:
        raise problems[0]
    return marshal.dumps((tuple(parsed), builder.containers, list(marks.values())))


def unpack(packed: bytes, marks: Marks) -> Parsed:
    """Return the parsed file, and add its positions to `marks`."""
    parsed, containers, places = marshal.loads(packed)
    marks.update(zip(map(id, containers), places, strict=True))
    return Parsed(*parsed)


def _refuse_include(*_: object) -> NoReturn:
    raise AgentbenchError("this file includes another")
