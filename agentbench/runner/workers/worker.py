"""A worker: it loads the suites itself, and runs the jobs that it is sent through a harness of its own."""

import faulthandler
import gc
import os
import signal
import sys
from _thread import interrupt_main
from concurrent.futures import Future
from contextlib import suppress
from itertools import count
from pathlib import Path
from threading import Event, Lock, Thread
from time import sleep
from typing import Any

from agentbench import __version__
from agentbench.errors import AgentbenchError, UsageError
from agentbench.runner.deadlines import exit_now
from agentbench.runner.harness import Harness
from agentbench.runner.jobs import Entry, Job, Outcome, TrialKey
from agentbench.runner.recording.modes import require_keys
from agentbench.runner.scheduler import Scheduler
from agentbench.runner.workers import messages

_PR_SET_PDEATHSIG = 1


def main() -> None:
    gc.disable()
    signal.signal(signal.SIGINT, signal.default_int_handler)
    if sys.platform == "linux":  # elsewhere the end of the pipe tells, unless a case holds the interpreter
        import ctypes

        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    parent = _Parent()
    with suppress(KeyboardInterrupt):  # which is how it is dismissed
        try:
            _Worker(parent).serve(*messages.decode(parent.lines.readline() or b'["setup"]')[1:])
        except AgentbenchError as error:
            parent.refuse(error)
    exit_now(0)


class _Parent:
    """The pipes to it, which the user's code must not take for its standard streams; and its limits."""

    def __init__(self) -> None:
        self.lines, self._out = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        self._lock, self._numbers = Lock(), count(1)
        self._asked: dict[int, Future[bool]] = {}
        faulthandler.enable(self._out)
        if sys.platform != "win32":
            faulthandler.register(signal.SIGTERM, self._out, chain=True)
            os.register_at_fork(after_in_child=faulthandler.disable)
            os.register_at_fork(after_in_child=lambda: faulthandler.unregister(signal.SIGTERM))

    def tell(self, *message: object) -> None:
        line = messages.encode(*message)
        with self._lock, suppress(OSError):
            self._out.write(line)
            self._out.flush()

    def refuse(self, error: AgentbenchError) -> None:
        self.tell("refusal", error.message, error.hint, error.detail)

    def answer(self, number: int, yes: bool) -> None:
        if (future := self._asked.pop(number)).set_running_or_notify_cancel():
            future.set_result(yes)

    def admit(self, key: TrialKey) -> Future[bool]:
        return self._ask("admit", key)

    def turn(self, key: TrialKey, model: str, per_minute: float | None) -> Future[bool]:
        return self._ask("turn", key, model, per_minute)

    def turned_down(self, key: TrialKey, model: str, seconds: float) -> None:
        self.tell("limits", None, "turned_down", key, model, seconds)

    def charge(self, key: TrialKey, model: str, tokens: int | None, cost: float | None) -> None:
        self.tell("limits", None, "charge", key, model, tokens, cost)

    def _ask(self, *question: object) -> Future[bool]:
        number = next(self._numbers)
        future = self._asked[number] = Future()
        self.tell("limits", number, *question)
        return future


class _Worker:
    _scheduler: Scheduler
    _entries: dict[tuple[str, str], Entry]

    def __init__(self, parent: _Parent) -> None:
        self._parent, self._outcomes, self._has_news = parent, messages.Outcomes(), Event()

    def serve(self, version: str = "", suites: Any = (), timeout: float | None = None) -> None:
        if version != __version__:
            raise UsageError(f"it has agentbench {__version__}, but this is {version}")
        Thread(target=self._listen, daemon=True).start()
        files = [Path(os.path.normpath(Path(suite).absolute())) for suite in suites]
        with Harness(files, exclusive=True, timeout=timeout) as harness:
            try:
                self._entries = {(entry.suite.name, entry.name): entry for entry in harness.load(files)}
            except AgentbenchError as error:
                raise UsageError(harness.redactor.text(error.message), hint=error.hint) from None
            gc.freeze()
            gc.enable()
            harness.services.ledger = self._parent
            self._scheduler = Scheduler((), harness.services, 1, self._deliver)
            with harness.active():
                Thread(target=self._beat, daemon=True).start()
                self._parent.tell("ready")
                while self._has_news.wait():
                    self._has_news.clear()
                    self._scheduler.run()

    def _listen(self) -> None:
        try:
            for line in self._parent.lines:
                kind, *details = messages.decode(line)
                (self._start if kind == "job" else self._parent.answer)(*details)
        except UsageError as error:
            self._parent.refuse(error)
        finally:
            interrupt_main()
            self._has_news.set()

    def _start(self, key: TrialKey, mode: Any, cassettes: list[str | None]) -> None:
        suite, case, model, trial = key
        if not (entry := self._entries.get((suite, case))):
            raise UsageError(f"it does not find {suite} › {case}", hint="Was the suite edited meanwhile?")
        job = Job(entry, model, trial, mode)
        if mode != "replay":
            require_keys([job])
        messages.write_cassettes(job, cassettes)
        self._scheduler.start(job)
        self._has_news.set()

    def _deliver(self, job: Job, outcome: Outcome) -> bool:
        self._parent.tell("done", job.key, self._outcomes.pack(job, outcome))
        return True

    def _beat(self) -> None:
        """Its silence tells the parent that a case holds the interpreter's lock."""
        while True:
            self._parent.tell("beat")
            sleep(messages.BEAT_SECONDS)
