"""A child process that answers line for line, and that does not outlive its case."""

import os
import signal
import subprocess
import sys
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue
from threading import Event, Thread
from typing import IO, Any, Self

from agentbench.errors import CaseError

MAX_LINE_BYTES = 16 * 2**20
_KEPT_LINES, _KEPT_WIDTH = 20, 500
_SECONDS_TO_EXIT = 1.0


class AgentProcess:
    """`parse` gives the answer in a line of its output, or None. All else that it writes is printed."""

    def __init__(
        self, command: list[str], folder: Path, env: Mapping[str, str], parse: Callable[[str], Any]
    ) -> None:
        pipe = subprocess.PIPE
        self._child = subprocess.Popen(
            command, cwd=folder, env=env, stdin=pipe, stdout=pipe, stderr=pipe, start_new_session=True
        )
        self._watchdog = _watchdog(self._child.pid)
        self._parse = parse
        self._heard: SimpleQueue[Any] = SimpleQueue()  # numbered answers, and then the error that ends them
        self._lines: deque[str] = deque(maxlen=_KEPT_LINES)
        self._exited = Event()
        self._asked = self._answered = 0
        self._readers = [_started(self._read_output), _started(self._read_errors)]
        self._waiter = _started(self._wait)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        assert self._child.stdin
        try:
            if not failure:  # it may have files to flush
                with suppress(OSError):
                    self._child.stdin.close()
                self._exited.wait(_SECONDS_TO_EXIT)
        finally:
            if not self._exited.is_set():
                self._kill()
        self._waiter.join()
        with suppress(OSError):
            self._child.stdin.close()
        if not failure:
            self._check_in_step()

    def ask(self, line: str) -> Any:
        assert self._child.stdin
        self._check_in_step()
        self._asked += 1
        with suppress(OSError):  # it has exited, as the waiter will say
            self._child.stdin.write(f"{line}\n".encode())
            self._child.stdin.flush()
        while not isinstance(heard := self._heard.get(), CaseError):
            number, answer = heard
            if number == self._asked:  # any other is late, for a turn of a chat that was stopped
                return answer
        self._heard.put(heard)  # it is the end of later turns too
        raise heard

    def last_lines(self) -> str:
        return "\n".join(list(self._lines))

    def _check_in_step(self) -> None:
        if self._answered > self._asked:
            message = "the agent's process wrote more than one reply to a message"
            raise CaseError("crash", message, hint="Write one line with `reply` for each line that it reads.")

    def _read_output(self) -> None:
        assert self._child.stdout
        with self._child.stdout as stream:
            while line := stream.readline(MAX_LINE_BYTES + 1):
                if len(line) > MAX_LINE_BYTES:
                    message = f"the agent's process wrote a line of more than {MAX_LINE_BYTES // 2**20} MB"
                    self._heard.put(CaseError("crash", message))
                    return
                text = line.decode("utf-8-sig", errors="replace")
                if (answer := self._parse(text)) is None:
                    self._print(text)
                else:
                    self._answered += 1
                    self._heard.put((self._answered, answer))

    def _read_errors(self) -> None:
        stream: IO[bytes] | None = self._child.stderr
        assert stream
        with stream:
            while line := stream.readline(2**16):
                self._print(line.decode(errors="replace"))

    def _print(self, text: str) -> None:
        sys.stderr.write(text)  # which, in a case's thread, is kept with that case
        if text.strip():
            self._lines.append(text.rstrip()[:_KEPT_WIDTH])

    def _wait(self) -> None:
        code = self._child.wait()
        self._kill()  # its own children would keep the pipes open
        self._exited.set()
        if self._watchdog:
            with self._watchdog:
                self._watchdog.kill()
        for reader in self._readers:
            reader.join(_SECONDS_TO_EXIT)
        how = f"exited with code {code}" if code >= 0 else f"was ended by signal {-code}"
        hint = "" if code else 'It must answer each line that it reads with a line {"reply": "…"}.'
        message = f"the agent's process {how} before it replied"
        self._heard.put(CaseError("crash", message, detail=self.last_lines(), hint=hint))

    def _kill(self) -> None:
        with suppress(ProcessLookupError, PermissionError):
            if sys.platform == "win32":
                self._child.kill()
            else:
                os.killpg(self._child.pid, signal.SIGKILL)


def _started(work: Callable[[], None]) -> Thread:
    thread = Thread(target=work, daemon=True)
    thread.start()
    return thread


def _watchdog(group: int) -> "subprocess.Popen[bytes] | None":
    """If we are killed, none of our code runs, but this shell's input ends."""
    if sys.platform == "win32":
        return None
    command = ["/bin/sh", "-c", f"read _; kill -s KILL -- -{group}"]
    quiet = subprocess.DEVNULL
    return subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, start_new_session=True
    )
