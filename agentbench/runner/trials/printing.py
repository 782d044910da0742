"""Keeps what a case prints with that case, however many run at once."""

import sys
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from agentbench.redaction import Redactor

MAX_CHARACTERS = 100_000


class Printed:
    """The end of what was printed."""

    def __init__(self) -> None:
        self._pieces: deque[str] = deque()
        self._length = 0

    def add(self, text: str) -> None:
        self._pieces.append(text)
        self._length += len(text)
        while self._length - len(self._pieces[0]) > MAX_CHARACTERS:
            self._length -= len(self._pieces.popleft())

    def take(self) -> str:
        """What was printed since the last time."""
        text, self._pieces, self._length = str(self), deque(), 0
        return text

    def __str__(self) -> str:
        text = "".join(list(self._pieces))
        return text if len(text) <= MAX_CHARACTERS else "…" + text[-MAX_CHARACTERS:]


printed: ContextVar[Printed | None] = ContextVar("printed", default=None)


class _Switch:
    """Stands in for a stream, or for its binary buffer."""

    def __init__(self, stream: Any, redactor: Redactor) -> None:
        self._stream, self._redactor = stream, redactor

    def write(self, data: str | bytes) -> int:
        if (sink := printed.get()) is None:  # such as the traceback of a case's thread or task
            self._stream.write(self._redactor.data(data))
        else:
            sink.add(data if isinstance(data, str) else bytes(data).decode(errors="replace"))
        return len(data)

    def writelines(self, lines: Iterable[str | bytes]) -> None:
        for line in lines:
            self.write(line)

    def isatty(self) -> bool:
        return printed.get() is None and bool(self._stream.isatty())

    def close(self) -> None:
        """The run still needs it. A wrapper that a tool puts around `buffer` closes it when it goes."""

    def detach(self) -> "_Switch":
        return self.buffer

    @property
    def buffer(self) -> "_Switch":
        return _Switch(self._stream.buffer, self._redactor)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


@contextmanager
def into(sink: Printed) -> Iterator[None]:
    token = printed.set(sink)
    try:
        yield
    finally:
        printed.reset(token)


@contextmanager
def switching(redactor: Redactor) -> Iterator[None]:
    streams = sys.stdout, sys.stderr
    sys.stdout, sys.stderr = (_Switch(stream, redactor) for stream in streams)
    try:
        yield
    finally:
        sys.stdout, sys.stderr = streams
