"""What the parent keeps for one worker: its jobs, its deadline, and its live requests."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from math import inf
from time import monotonic
from typing import Any, Protocol

from agentbench.errors import CaseError, UsageError
from agentbench.runner.jobs import Job, JobOrder
from agentbench.runner.live.meter import Ledger, Meter
from agentbench.runner.workers.job_queue import Place
from agentbench.runner.workers.process import SECONDS_TO_TEAR_DOWN, Exit, timed_out

_SECONDS_BETWEEN_SIGNALS = 0.2
_SECONDS_TO_RECALL = 0.1
_SECONDS_AT_FIRST = 0.2  # that a trial is taken to need, until some have shown that they are quick
_SECONDS_TO_KILL = 1.0  # after the deadline


class Link(Protocol):
    """The way to one worker: a `Process`, or its counterpart on a cluster."""

    def send(self, *message: object) -> None: ...

    def interrupt(self) -> None: ...

    def stop(self, *, is_busy: bool) -> None: ...

    def kill(self, *, with_stacks: bool = False) -> None: ...


class WorkerHandle:
    """Tracks one worker. The first of its `jobs` is running, and the others wait in the worker."""

    link: Link
    meter: Meter

    def __init__(self, limits: Ledger, *, had_company: bool) -> None:
        self.had_company = had_company  # other workers were there when it started
        self.refusal: UsageError | None = None
        self.jobs: deque[Place] = deque()
        self.started = monotonic()
        self.is_ready = self.is_ending = self.is_recalling = False
        self._ends_by = inf
        self.seconds_per_trial = _SECONDS_AT_FIRST  # a running average
        self._limits, self._is_killed = limits, False
        self._since = self._deadline = self._late = self._signalled = 0.0
        self._questions: dict[int, Future[Any]] = {}

    @property
    def job(self) -> Job:
        return self.jobs[0][1]

    @property
    def takes_jobs(self) -> bool:
        return self.is_ready and not (self.is_ending or self.is_recalling)

    def give(self, places: list[Place], order_of: Callable[[Job], JobOrder]) -> None:
        was_idle = not self.jobs
        self.jobs += places
        self.link.send("jobs", *(order_of(job) for _, job in places))
        if was_idle:
            self._start_clock()

    def finish(self) -> Job:
        """Take the running job off, and start the clock of the next."""
        _, job = self.jobs.popleft()
        self.seconds_per_trial += (monotonic() - self._since - self.seconds_per_trial) / 4
        for number in list(self._questions):
            self.cancel(number)
        if self.jobs:
            self._start_clock()
        return job

    def recall_if_held_up(self) -> None:
        """Ask for the jobs back that wait behind a slow trial, since another worker is idle."""
        if len(self.jobs) > 1 and not self.is_recalling and monotonic() - self._since > _SECONDS_TO_RECALL:
            self.is_recalling = True
            self.link.send("recall")

    def take_back(self, count: int) -> list[Place]:
        self.is_recalling, self.seconds_per_trial = False, _SECONDS_AT_FIRST
        return [self.jobs.pop() for _ in range(count)][::-1]

    def expect_end(self) -> None:
        """Note that it runs no further job, and has only its exit handlers left."""
        self.is_ending, self._ends_by = True, monotonic() + SECONDS_TO_TEAR_DOWN

    def move_deadline(self, seconds: float) -> None:
        self._deadline = self.meter.now() + seconds

    def enforce_deadline(self) -> None:
        """Signal a late worker until it ends its trial, and kill one that cannot, as in native code."""
        if monotonic() > self._ends_by:
            self._ends_by = inf
            self.link.kill()
        if not self.jobs or self.is_ending or self._is_killed or (now := self.meter.now()) < self._deadline:
            return
        self._late = now if self._signalled < self._deadline else self._late
        if now - self._late > _SECONDS_TO_KILL:
            self._is_killed = True
            self.link.kill(with_stacks=True)
        elif now - self._signalled > _SECONDS_BETWEEN_SIGNALS:
            self._signalled = now
            self.link.interrupt()

    def answer(self, number: int, future: Future[Any]) -> None:
        """Pass the future's outcome on to the worker, once it has one."""
        self._questions[number], meter = future, self.meter

        def pass_on(_: object) -> None:
            self._questions.pop(number, None)
            outcome = False if future.cancelled() else future.exception() or future.result()
            self.link.send("answer", number, outcome, meter.waited)

        future.add_done_callback(pass_on)

    def cancel(self, number: int) -> None:
        if future := self._questions.get(number):
            future.cancel()

    def cause_of(self, ending: Exit) -> CaseError:
        if ending.is_lost:
            return CaseError("outage", f"the case could not be run: {ending.how}")
        if self._is_killed:
            error = timed_out(self.job.entry.timeout, ending.stack)
            error.message += ", and had to be killed, so it was not torn down"
            return error
        return CaseError("crash", f"the case took its process down ({ending.how})", detail=ending.stack)

    def _start_clock(self) -> None:
        job = self.job
        self.meter = Meter(None if job.mode == "replay" else self._limits, job.key)
        self._since, self._signalled = monotonic(), 0.0
        self.move_deadline(job.entry.timeout)
