"""A template's or a worker's process, as the parent sees it."""

import os
import re
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from queue import Empty, SimpleQueue
from threading import Event, Thread
from traceback import FrameSummary
from typing import IO

from agentbench.errors import CaseError
from agentbench.redaction import Redactor
from agentbench.refs import format_frames, is_users
from agentbench.runner.workers import output
from agentbench.runner.workers.connection import Connection, Message

# Windows has neither, so a late case there is killed at once.
AT_DEADLINE: int | None = getattr(signal, "SIGUSR1", None)
BEFORE_KILL: int | None = getattr(signal, "SIGUSR2", None)  # at which `faulthandler` prints the stacks

SECONDS_TO_TEAR_DOWN = 5.0
_SECONDS_TO_PRINT_STACKS = 0.5
_SECONDS_BETWEEN_TRIMS = 0.5
# While a worker has so many jobs, its results are fetched in batches. Each wake-up would slow it.
_MANY_JOBS, _PAUSE = 16, 0.003
_FRAME = r'File "(.*)", line (\d+) in (.*)'


@dataclass(frozen=True, slots=True)
class Exit:
    """Says how a process ended."""

    how: str
    stack: str = ""  # the user's frames, if it crashed or was killed
    printed: str = ""  # not redacted, and so only for one that ran none of the user's code
    is_lost: bool = False  # its machine failed, which is no fault of a case


Listener = Callable[[Message | Exit], None]


def timed_out(seconds: float, detail: str) -> CaseError:
    message = f"the case timed out: it was still running after {seconds:g} s"
    return CaseError(
        "timeout", message, detail=detail, hint="If it needs longer, raise `timeout` or `--timeout`."
    )


def end_group(pid: int) -> None:
    """Kill the process, and all that it has started."""
    with suppress(OSError):
        os.kill(pid, signal.SIGTERM) if sys.platform == "win32" else os.killpg(pid, signal.SIGKILL)


def reap(pid: int) -> int:
    """End a forked child's group, and return the child's exit code."""
    end_group(pid)
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])


class Process:
    """Talks to a child process without blocking. `reap` ends its group and returns its exit code."""

    def __init__(
        self,
        pid: int,
        connection: Connection,
        printed: IO[bytes],
        reap: Callable[[], int],
        listener: Listener,
    ) -> None:
        self.listener, self.ended = listener, Event()
        self._pid, self._connection, self._printed, self._reap = pid, connection, printed, reap
        self._outbox: SimpleQueue[Message | None] = SimpleQueue()
        self._jobs_sent = 0
        self._is_gone = False  # so its id may be another process's by now
        for work in (self._write, self._read):
            Thread(target=work, name="agentbench-process", daemon=True).start()

    def send(self, *message: object) -> None:
        self._jobs_sent += len(message) - 1 if message[0] == "jobs" else 0
        self._outbox.put(message)

    def interrupt(self) -> None:
        """Tell it that its trial is past the deadline."""
        self._signal(AT_DEADLINE)

    def stop(self, *, is_busy: bool) -> None:
        """Have it end, once it has torn down the trial that it is running."""
        self._outbox.put(None)
        if is_busy:
            self._signal(signal.SIGTERM)

    def kill(self, *, with_stacks: bool = False) -> None:
        if with_stacks and BEFORE_KILL:
            self._signal(BEFORE_KILL)
            Thread(target=self._kill_soon, name="agentbench-process", daemon=True).start()
        elif not self._is_gone:
            end_group(self._pid)

    def _kill_soon(self) -> None:
        self.ended.wait(_SECONDS_TO_PRINT_STACKS)
        self.kill()

    def _signal(self, number: int | None) -> None:
        if number and not self._is_gone:
            with suppress(OSError):
                os.kill(self._pid, number)

    def _write(self) -> None:
        while True:
            try:
                message = self._outbox.get(timeout=_SECONDS_BETWEEN_TRIMS)
            except Empty:
                with suppress(OSError, ValueError):
                    output.trim(self._printed.fileno())
                continue
            if message is None:
                self._connection.stop_writing()
                return
            self._connection.send(*message)

    def _read(self) -> None:
        try:
            jobs_done = 0
            for message in self._connection:
                self.listener(message)
                jobs_done += message[1] if message[0] == "returned" else message[0] == "done"
                self._connection.pipe.pause = _PAUSE if self._jobs_sent - jobs_done > _MANY_JOBS else 0
        finally:
            self._is_gone = True
            self._outbox.put(None)
            self._connection.stop_reading()
            code = self._reap()
            with self._printed:
                printed = output.take(self._printed.fileno()) if code else ""
            how = f"exit code {code}" if code >= 0 else signal.strsignal(-code) or f"signal {-code}"
            self.listener(Exit(how, _users_stack(printed), printed))
            self.ended.set()


def _users_stack(printed: str) -> str:
    """Find the user's frames in what `faulthandler` has written of each thread."""
    threads = printed.split("(most recent call first):")[1:]
    stacks = (re.findall(_FRAME, thread) for thread in reversed(threads))  # the main thread comes last
    for stack in stacks:
        if text := format_frames([FrameSummary(file, int(line), name) for file, line, name in stack[::-1]]):
            return _without_keys(text, {file for file, _, _ in stack if is_users(file)})
    return ""


def _without_keys(text: str, sources: set[str]) -> str:
    """Redact the keys that stand in these source files. Only the process that died knew of them."""
    redactor = Redactor({})
    for file in map(Path, sources):
        with suppress(OSError):
            redactor.learn_file(file.name, file.read_text("utf-8", "replace"))
    return redactor.text(text)
