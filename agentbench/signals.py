"""Handles Ctrl-C and SIGTERM, which both end a run in good order."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

Signal = Callable[[], object]  # Calling it runs the handler that was put off.


class Terminated(KeyboardInterrupt):
    """SIGTERM, which ends a run as Ctrl-C does."""


def raise_terminated(*_: object) -> None:
    raise Terminated


def exit_code_of(interruption: KeyboardInterrupt) -> int:
    return 143 if isinstance(interruption, Terminated) else 130


@contextmanager
def deferred_signals(defer: Callable[[Signal], None]) -> Iterator[None]:
    """Hand both signals to `defer` during the block, so that neither breaks into saving a result."""
    is_main = threading.current_thread() is threading.main_thread()
    handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM) if is_main}
    ours = {number: handler for number, handler in handlers.items() if callable(handler)}
    for number in ours:
        signal.signal(
            number, lambda number, frame: defer(partial(ours[signal.Signals(number)], number, frame))
        )
    try:
        yield
    finally:
        for number, handler in ours.items():
            signal.signal(number, handler)
