"""A worker's process, as its parent sees it."""

import os
import signal
import subprocess
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue
from threading import Thread
from typing import Protocol

from agentbench.refs import FIRST_PATH

Hear = Callable[[bytes | str], None]  # each line that a worker writes; at last, as text, how it ended

_START = "import sys; sys.path[:] = sys.argv[1:]; from agentbench.runner.workers.worker import main; main()"
_SECONDS_TO_TEAR_DOWN = 8


class Lost(str):
    """An ending that is the site's fault, and no case's."""


class Link(Protocol):
    """The way to one worker. No method blocks."""

    def send(self, line: bytes) -> None: ...

    def dismiss(self) -> None:
        """It tears down what it is running, and ends."""

    def kill(self) -> None: ...


class Site(Protocol):
    """Where workers run."""

    suites: list[str]  # as a worker finds them
    is_remote: bool

    def seats(self) -> Sequence[str]:
        """A name for each worker that there is room for just now."""

    def start(self, seat: str, hear: Hear) -> Link: ...

    def close(self) -> None: ...


class ThisMachine:
    is_remote = False

    def __init__(self, suites: list[Path], workers: int) -> None:
        self.suites, self._workers = [str(suite) for suite in suites], workers

    def seats(self) -> Sequence[str]:
        return [f"worker {number + 1}" for number in range(self._workers)]

    def start(self, seat: str, hear: Hear) -> Link:
        return Process(FIRST_PATH, None, hear)

    def close(self) -> None:
        pass


class Process:
    """On Linux it ends with the thread that started it. Its own session keeps the terminal's Ctrl-C away."""

    def __init__(self, path: Sequence[str], folder: Path | None, hear: Hear) -> None:
        self._child = subprocess.Popen(
            [sys.executable, "-c", _START, *path],
            cwd=folder,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,
        )
        self._outbox: SimpleQueue[bytes] = SimpleQueue()
        _in_the_background(self._write)
        _in_the_background(lambda: self._read(hear))
        _in_the_background(self._sweep)

    def send(self, line: bytes) -> None:
        self._outbox.put(line)

    def dismiss(self) -> None:
        self._outbox.put(b"")
        _in_the_background(lambda: self._kill_after(_SECONDS_TO_TEAR_DOWN))

    def kill(self) -> None:
        self._child.terminate()  # at which it says where it stands
        _in_the_background(lambda: self._kill_after(0.5))

    def _kill_after(self, seconds: float) -> None:
        with suppress(subprocess.TimeoutExpired):
            self._child.wait(seconds)
        self._child.kill()

    def _write(self) -> None:
        assert self._child.stdin
        with suppress(OSError), self._child.stdin as pipe:
            while line := self._outbox.get():
                pipe.write(line)
                pipe.flush()

    def _read(self, hear: Hear) -> None:
        assert self._child.stdout
        with self._child.stdout as pipe:
            for line in pipe:
                hear(line)
        self._kill_after(1)
        code = self._child.wait()
        hear(f"exit code {code}" if code >= 0 else signal.strsignal(-code) or f"signal {-code}")

    def _sweep(self) -> None:
        """What a dead worker has started has nobody else to end it, and may hold its pipe open."""
        self._child.wait()
        self._outbox.put(b"")
        if sys.platform != "win32":
            with suppress(OSError):
                os.killpg(self._child.pid, signal.SIGKILL)


def _in_the_background(work: Callable[[], None]) -> None:
    Thread(target=work, name="agentbench-link", daemon=True).start()
