"""Keeps what a case prints with that case, however many run at once."""

import sys
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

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

    def __str__(self) -> str:
        text = "".join(list(self._pieces))
        return text if len(text) <= MAX_CHARACTERS else "…" + text[-MAX_CHARACTERS:]


printed: ContextVar[Printed | None] = ContextVar("printed", default=None)


class _Switch:
    """Stands in for a stream, or for its binary buffer."""

    def __init__(self, stream: Any) -> None:
        self._stream = stream

    def write(self, data: str | bytes) -> int:
        if (sink := printed.get()) is None:
            return self._stream.write(data)  # type: ignore[no-any-return]
        sink.add(data if isinstance(data, str) else bytes(data).decode(errors="replace"))
        return len(data)

    def writelines(self, lines: Iterable[str | bytes]) -> None:
        for line in lines:
            self.write(line)

    def isatty(self) -> bool:
        return printed.get() is None and bool(self._stream.isatty())

    @property
    def buffer(self) -> "_Switch":
        return _Switch(self._stream.buffer)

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
def switching() -> Iterator[None]:
    streams = sys.stdout, sys.stderr
    sys.stdout, sys.stderr = map(_Switch, streams)
    try:
        yield
    finally:
        sys.stdout, sys.stderr = streams
