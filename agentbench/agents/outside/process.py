"""A child process that ends with ours, however ours ends, and whose last output is kept."""

import os
import shutil
import signal
import subprocess
import sys
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from threading import Event, Thread
from typing import IO

from agentbench.errors import KeyPath, UsageError
from agentbench.suite import Case

SECONDS_TO_EXIT = 1.0
_KEPT_LINES, _KEPT_WIDTH = 20, 500
_SECONDS_FOR_WATCHDOG = 3.0

# A shell ends the process's group when it reads a line, or when its input ends because we were killed.
# Where there is a /proc, it also finds the descendants that have left the group.
_WATCHDOG = """
family() {
  echo $1
  for file in /proc/[0-9]*/stat; do
    read -r line <$file && set -- $1 ${line##*) } && [ "$3" = $1 ] && family ${line%% *}
  done
}
read signal
pids=$(family $1)
if [ "$signal" = TERM ]; then kill -s TERM -- -$1; read signal; fi
kill -s KILL -- -$1 $pids
"""


def find_program(program: str, case: Case, path: KeyPath) -> str:
    """Return the absolute path of the program that the command at this path starts with."""
    is_path = Path(program).name != program
    found = shutil.which(case.folder(path).resolve() / program if is_path else program)
    # Our own environment has programs such as `uvicorn`, also if it was not activated.
    if not (found := found or shutil.which(Path(sys.executable).parent / program)):
        hint = "Write the command as a list of words, and a program beside the suite as `./name`."
        raise UsageError(f"there is no program `{program}` to run", position=case.locate(path), hint=hint)
    return str(Path(found).absolute())


class ChildProcess:
    """Runs a command in a process group of its own. What it writes is printed, and so kept with the case."""

    def __init__(self, command: list[str], folder: Path, env: Mapping[str, str]) -> None:
        pipe = subprocess.PIPE
        self._child = subprocess.Popen(
            command, cwd=folder, env=env, stdin=pipe, stdout=pipe, stderr=pipe, start_new_session=True
        )
        self._watchdog = _watchdog(self._child.pid)
        self._is_being_ended = self._is_quiet = False
        self._lines: deque[str] = deque(maxlen=_KEPT_LINES)
        self.exited = Event()  # set once its last output has been read
        self._readers = [
            _started(self._read_output, self._child.stdout),
            _started(self._print_lines, self._child.stderr),
        ]
        _started(self._wait)

    @property
    def ending(self) -> str:
        """A clause that says how the process has ended."""
        code = self._child.returncode
        return f"exited with code {code}" if code >= 0 else f"was ended by signal {-code}"

    def last_lines(self) -> str:
        return "\n".join(list(self._lines))

    def terminate(self) -> None:
        """Ask its group to end, and kill it after a second. What it writes meanwhile is not printed."""
        self._is_quiet = True
        try:
            self._tell_watchdog("TERM")
            self.exited.wait(SECONDS_TO_EXIT)
        finally:
            self.kill()

    def kill(self) -> None:
        self._tell_watchdog("KILL")
        if not (self._watchdog and self.exited.wait(_SECONDS_FOR_WATCHDOG)):
            self._kill_group()
            self.exited.wait()
        self.close_input()

    def close_input(self) -> None:
        assert self._child.stdin
        with suppress(OSError):
            self._child.stdin.close()

    def _read_output(self, stream: IO[bytes]) -> None:
        self._print_lines(stream)

    def _on_exit(self) -> None:
        """Let a subclass act once the process has ended."""

    def _print_lines(self, stream: IO[bytes]) -> None:
        with stream:
            while line := stream.readline(2**16):
                self._print(line.decode(errors="replace"))

    def _print(self, text: str) -> None:
        if not self._is_quiet:
            sys.stderr.write(text)
        if text.strip():
            self._lines.append(text.rstrip()[:_KEPT_WIDTH])

    def _wait(self) -> None:
        self._child.wait()
        self._kill_group()  # Its children would keep the pipes open.
        if self._watchdog:
            with self._watchdog:
                if self._is_being_ended:
                    self._tell_watchdog("KILL")
                else:
                    self._watchdog.kill()
        for reader in self._readers:
            reader.join(SECONDS_TO_EXIT)
        self._on_exit()
        self.exited.set()

    def _tell_watchdog(self, signal_name: str) -> None:
        self._is_being_ended = True
        if self._watchdog and self._watchdog.stdin:
            with suppress(OSError, ValueError):  # It has ended already.
                self._watchdog.stdin.write(f"{signal_name}\n".encode())

    def _kill_group(self) -> None:
        with suppress(ProcessLookupError, PermissionError):
            if sys.platform == "win32":
                self._child.kill()
            else:
                os.killpg(self._child.pid, signal.SIGKILL)


def _started(work: Callable[..., None], *arguments: object) -> Thread:
    thread = Thread(target=work, args=arguments, name="agentbench-child", daemon=True)
    thread.start()
    return thread


def _watchdog(group: int) -> "subprocess.Popen[bytes] | None":
    if sys.platform == "win32":
        return None
    command, quiet = ["/bin/sh", "-c", _WATCHDOG, "watchdog", str(group)], subprocess.DEVNULL
    return subprocess.Popen(
        command, bufsize=0, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, start_new_session=True
    )
