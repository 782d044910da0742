"""Starts the runs of `--watch`: warm, as forks of a process that holds the libraries, or else cold."""

import os
import signal
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar

from agentbench.runner.warm import LOG_VARIABLE, OUTDATED
from agentbench.runner.warm.run_log import LogFile, RunLog
from agentbench.runner.workers.connection import Connection
from agentbench.runner.workers.forking import START_METHOD
from agentbench.runner.workers.process import end_group
from agentbench.signals import Terminated

_WARM_PROCESS = "from agentbench.cli.watch.warm_process import main; main()"
_PATIENCE_SECONDS = 5.0

T = TypeVar("T")


class _StuckError(Exception):
    """The run was still importing the project long after an edit."""


class Runs:
    """Runs the command again and again.

    `was_edited` is asked while a run imports the project, so that an edit ends an import that hangs.
    """

    def __init__(self, was_edited: Callable[[], bool], *, may_fork: bool) -> None:
        self._was_edited = was_edited
        self._may_fork = may_fork and sys.platform == "linux" and os.environ.get(START_METHOD) != "spawn"
        self._folder = TemporaryDirectory(prefix="agentbench-")
        self._log = LogFile(Path(self._folder.name, "run.log"))
        self._warm: tuple[subprocess.Popen[bytes], Connection] | None = None
        self._steps: object = None  # of the import that the last warm process was started for

    def run(self) -> RunLog:
        """Run the command once, and return what it used."""
        log = RunLog()
        try:
            if not (self._warm and self._run_warm()):
                self._log.move_into(refused := RunLog())
                self._run_cold(log, refused.changed_at)
        except _StuckError:
            print("\nThe project was still being imported, so that run was stopped.")
        self._log.move_into(log)
        return log

    def close(self) -> None:
        self._end_warm_process()
        self._folder.cleanup()

    def _run_warm(self) -> bool:
        """Run in a fork of the warm process.

        Return False if no case was run, since the loaded libraries will not do.
        """
        assert self._warm
        process, connection = self._warm
        connection.send("run")
        kind, detail = self._wait(process, lambda: next(iter(connection), ("died", None)))
        if kind == "ended":
            _report_crash(detail)
            return bool(detail != OUTDATED)
        if kind == "obstacle":
            print(f"Each run loads the libraries anew, since {detail}.\n", flush=True)
        else:
            self._steps = None
        self._end_warm_process()
        return False

    def _run_cold(self, log: RunLog, changed_at: int | None) -> None:
        """Run in a new process. Then keep the libraries that it loaded before the step `changed_at`."""
        process = self._start("-m", "agentbench")
        _report_crash(self._wait(process, process.wait))
        self._log.move_into(log)
        if self._may_fork and log.project:
            self._end_warm_process()
            if changed_at is not None:
                log.imports = [each for each in log.imports if each.step < changed_at]
            # Otherwise a new one would be of no more use than the last.
            if log.project.steps != self._steps or changed_at is not None:
                self._start_warm_process(log)
                self._steps = log.project.steps

    def _start_warm_process(self, log: RunLog) -> None:
        (they_read, we_write), (we_read, they_write) = os.pipe(), os.pipe()
        theirs = they_read, they_write
        process = self._start("-c", _WARM_PROCESS, *map(str, theirs), descriptors=theirs)
        for descriptor in theirs:
            os.close(descriptor)
        self._warm = process, Connection(we_read, we_write)
        self._warm[1].send("load", log)

    def _end_warm_process(self) -> None:
        if self._warm:
            (process, connection), self._warm = self._warm, None
            _kill(process)
            connection.stop_writing()
            connection.stop_reading()

    def _start(self, *program: str, descriptors: tuple[int, ...] = ()) -> "subprocess.Popen[bytes]":
        """Start Python with the command's arguments.

        It has a session of its own, so that it hears of Ctrl-C exactly once, whoever was sent that.
        """
        same_path = [] if str(Path.cwd()) in sys.path else ["-P"]
        words = [word for word in sys.argv[1:] if word != "--watch"]
        return subprocess.Popen(
            [sys.executable, *same_path, *program, *words],
            env=os.environ | {LOG_VARIABLE: str(self._log)},
            stdin=subprocess.DEVNULL,
            pass_fds=descriptors,
            start_new_session=True,
        )

    def _wait(self, process: "subprocess.Popen[bytes]", outcome: Callable[[], T]) -> T:
        """Return the outcome of the run. Pass Ctrl-C on to it, and kill it at a second one."""
        with ThreadPoolExecutor(1) as thread:
            running = thread.submit(outcome)
            try:
                was_edited = False
                while wait([running], _PATIENCE_SECONDS).not_done:
                    if not self._log.imported_marker.exists():
                        if was_edited:
                            raise _StuckError
                        was_edited = self._was_edited()
                return running.result()
            except KeyboardInterrupt as interruption:
                _pass_on(interruption, process)
                wait([running])
                raise
            finally:
                self._log.imported_marker.unlink(missing_ok=True)
                if not running.done():
                    _kill(process)


def _pass_on(interruption: KeyboardInterrupt, process: "subprocess.Popen[bytes]") -> None:
    if sys.platform != "win32":  # Windows has told it already
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGTERM if isinstance(interruption, Terminated) else signal.SIGINT)


def _kill(process: "subprocess.Popen[bytes]") -> None:
    if process.returncode is None:
        end_group(process.pid)
    process.wait()


def _report_crash(code: int) -> None:
    if code < 0:
        print(f"\nThe run ended abruptly ({signal.strsignal(-code)}).", flush=True)
