"""Starts the template and the workers on this machine."""

import atexit
import os
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from queue import SimpleQueue
from typing import Any, NoReturn

from agentbench.errors import UsageError
from agentbench.runner.jobs import Entry
from agentbench.runner.workers.connection import Connection, Message
from agentbench.runner.workers.forking import ImportEffects, Libraries
from agentbench.runner.workers.output import output_file
from agentbench.runner.workers.process import SECONDS_TO_TEAR_DOWN, Exit, Listener, Process, end_group, reap
from agentbench.runner.workers.settings import WorkerSettings

_SPAWN = """\
import sys
sys.path[:] = sys.argv[1:]
del sys.argv[1:]
from agentbench.runner.workers.template import main
main({})
"""


class Launcher:
    """Starts the template, asks it to load suites, and has it fork workers or spawns them.

    `say` takes what the user's code prints outside of any case.

    With `may_fork`, the template is a fork of this process, which saves it the time to start Python.
    """

    is_remote = False

    def __init__(
        self,
        settings: WorkerSettings,
        say: Callable[[str], None],
        *,
        may_fork: bool = False,
        path: Sequence[str] | None = None,
        folder: Path | None = None,
    ) -> None:
        self._settings, self._say = settings, say
        self._path, self._folder, self._env = list(path or sys.path), folder or Path.cwd(), dict(os.environ)
        self._loaded: list[list[Path]] = []
        self._preloaded: set[object] = set()
        self._replies: SimpleQueue[Message | Exit] = SimpleQueue()
        self._asking = threading.Lock()
        self.effects = ImportEffects(None, writes_to_file=False)
        # Descriptors reach the template through this socket.
        self._socket, theirs = socket.socketpair()
        with theirs:
            is_safe = may_fork and sys.platform == "linux" and threading.active_count() == 1
            start = self._fork_template if is_safe else self._spawn
            self._template: Process | None = start(self._hear, theirs.fileno())
        self._has_forked = False
        self._is_idle = True  # the template is waiting for a message

    def machines(self) -> int:
        return 1

    def load(self, files: list[Path]) -> list[Entry]:
        """Import the user's code in the template. Raises UsageError with all that is wrong."""
        found, printed, self.effects = self.ask("load", files)
        self._say(printed)
        if isinstance(found, UsageError):
            raise found
        self._loaded.append(files)
        return list(found)

    def load_again(self, files: list[Path]) -> None:
        """Import the code of suites whose entries another launcher has given. Raises UsageError."""
        self.effects = self.ask("load_again", files)
        self._loaded.append(files)

    def start(self, listener: Listener) -> Process:
        """Start a worker, which says `ready` once it can take a job."""
        if self._template and not self.effects.obstacle:
            return self._fork_worker(listener)
        if self._template and not self._has_forked:
            worker, self._template = self._template, None
            worker.listener = listener
        else:
            worker = self._spawn(listener)
            for files in self._loaded:
                worker.send("load_again", files)
        worker.send("work")
        return worker

    def preload(self, libraries: Libraries) -> None:
        """Have the template load what a worker had to, so that the next one starts warm."""
        wanted = {*libraries.modules, *libraries.models}
        if self._template and not self.effects.obstacle and not wanted <= self._preloaded:
            self._preloaded |= wanted
            self.effects = self.ask("preload", libraries)

    def ask(self, *message: object) -> Any:
        """Return the template's reply. Raises UsageError if it refuses or has died."""
        assert self._template
        with self._asking:
            self._is_idle = False
            self._template.send(*message)
            reply = self._replies.get()
            self._is_idle = True
        if isinstance(reply, Exit):
            self._replies.put(reply)
            raise UsageError(f"the process that imports the project ended ({reply.how})", detail=reply.stack)
        if reply[0] == "refusal":
            raise reply[1]
        return reply[1]

    def close(self) -> None:
        """Let the template run its exit handlers."""
        self._socket.close()
        if template := self._template:
            template.stop(is_busy=not self._is_idle)
            try:
                template.ended.wait(SECONDS_TO_TEAR_DOWN)
            finally:
                template.kill()

    def _hear(self, news: Message | Exit) -> None:
        if not isinstance(news, Exit) and news[0] == "output":
            self._say(news[1])
        else:
            self._replies.put(news)

    def _fork_worker(self, listener: Listener) -> Process:
        connection, theirs = _pipes()
        printed = output_file()
        socket.send_fds(self._socket, [b"."], [*theirs, printed.fileno()])
        _close(theirs)
        pid, self._has_forked = self.ask("fork"), True
        return Process(pid, connection, printed, partial(self._reap_fork, pid), listener)

    def _reap_fork(self, pid: int) -> int:
        with suppress(UsageError):
            return int(self.ask("reap", pid))
        return -signal.SIGKILL  # it died with the template

    def _fork_template(self, listener: Listener, descriptor_socket: int) -> Process:
        connection, theirs = _pipes()
        printed = output_file()
        sys.stdout.flush()
        sys.stderr.flush()
        if not (pid := os.fork()):
            _become_template([*theirs, printed.fileno()], connection, descriptor_socket)
        _close(theirs)
        process = Process(pid, connection, printed, partial(reap, pid), listener)
        process.send("settings", self._settings)
        return process

    def _spawn(self, listener: Listener, descriptor_socket: int = -1) -> Process:
        """Start a new Python as a template. Only one that is to fork workers needs the socket."""
        connection, theirs = _pipes()
        printed = output_file()
        passed = [each for each in (*self._settings.terminal, descriptor_socket) if each >= 0]
        child = subprocess.Popen(
            [sys.executable, "-c", _SPAWN.format(descriptor_socket), *self._path],
            cwd=self._folder,
            env=self._env,
            stdin=theirs[0],
            stdout=theirs[1],
            stderr=printed,
            pass_fds=() if sys.platform == "win32" else passed,
            start_new_session=True,  # which keeps the terminal's Ctrl-C away from it
        )
        _close(theirs)
        process = Process(child.pid, connection, printed, partial(_reap_spawned, child), listener)
        process.send("settings", self._settings)
        return process


def _become_template(standard: list[int], parents_end: Connection, descriptor_socket: int) -> NoReturn:
    """Turn a fork of the parent into what `_spawn` would have started."""
    try:
        os.setsid()
        atexit._clear()
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        parents_end.disconnect()
        for number, descriptor in enumerate(standard):
            os.dup2(descriptor, number)
        _close(standard)
        from agentbench.runner.workers.template import main

        main(descriptor_socket)
    finally:
        os._exit(1)


def _pipes() -> tuple[Connection, tuple[int, int]]:
    """Return our end, and the descriptors from which the other process reads and to which it writes."""
    (they_read, we_write), (we_read, they_write) = os.pipe(), os.pipe()
    return Connection(we_read, we_write), (they_read, they_write)


def _reap_spawned(child: "subprocess.Popen[bytes]") -> int:
    end_group(child.pid)
    return child.wait()


def _close(descriptors: Sequence[int]) -> None:
    for descriptor in descriptors:
        os.close(descriptor)
