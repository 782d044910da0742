"""A wall clock for each case."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import datetime
from threading import Lock
from typing import Any

_fixed_ns: ContextVar[int | None] = ContextVar("fixed_ns", default=None)
_lock = Lock()
_travels: list[Any] = []  # the one travel, once for each case that needs it


@contextmanager
def fixed_at(moment: str) -> Iterator[None]:
    """Only code in this context sees the moment. Without a zone, it is local time."""
    _fixed_ns.set(round(datetime.fromisoformat(moment).timestamp() * 1_000_000) * 1000)
    with _lock:
        _travels.append(_travels[0] if _travels else _start())
    try:
        yield
    finally:
        with _lock:
            travel = _travels.pop()
            if not _travels:
                travel.stop()


def _start() -> Any:
    """time-machine patches the whole process, so its traveller is made to ask the context."""
    import time_machine

    def time_ns() -> int:
        fixed = _fixed_ns.get()
        return time_machine.escape_hatch.time.time_ns() if fixed is None else fixed

    travel = time_machine.travel(None, tick=True)
    travel.start().time_ns = time_ns  # type: ignore[method-assign]
    return travel


def real_time() -> None:
    """For the rest of this task, which works for the harness."""
    _fixed_ns.set(None)
