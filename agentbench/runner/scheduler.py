"""Runs many trials at once, each on a thread, and holds each to its deadline."""

from collections import deque
from collections.abc import Callable, Iterable
from contextvars import Context
from dataclasses import dataclass, field
from threading import Condition, Thread, current_thread
from time import monotonic, process_time

from agentbench.agents import EventLoop
from agentbench.runner import deadlines
from agentbench.runner.jobs import Job, Outcome
from agentbench.runner.services import Services
from agentbench.runner.trials.trial import Trial
from agentbench.runner.trials.user_errors import Abandoned

Sink = Callable[[Job, Outcome], bool]  # called for one trial at a time; False lets no further one start

_TICK = 0.02


@dataclass(eq=False, slots=True)
class _Running:
    trial: Trial
    thread: Thread
    context: Context = field(default_factory=Context)
    since: float = field(default_factory=monotonic)


class Scheduler:
    """The calling thread only watches, so it is free for Ctrl-C whatever the user's code does."""

    def __init__(self, jobs: Iterable[Job], services: Services, concurrency: int, sink: Sink) -> None:
        self._services, self._concurrency, self._sink = services, concurrency, sink
        self._free: deque[tuple[int, Job]] = deque()
        self._serial: deque[tuple[int, Job]] = deque()
        for place, job in enumerate(jobs):
            (self._serial if job.entry.serial else self._free).append((place, job))
        self._serial_is_busy = False
        self._running: set[_Running] = set()
        self._slots = 0
        self._failure: BaseException | None = None
        self._changed = Condition()
        self.abandoned = False  # a thread that runs the user's code may never end

    def run(self) -> None:
        try:
            waits = bool(self._free) and self._free[0][1].mode != "replay"
            for _ in range(min(self._concurrency, len(self._free)) if waits else 1):
                self._add_slot()
            self._watch()
        except BaseException:
            with self._changed:
                self._stop()
                left, self._running = self._running, set()
            self.abandoned = self.abandoned or bool(left)
            deadlines.wind_up([(running.trial, running.thread, running.context) for running in left])
            raise

    def start(self, job: Job) -> None:
        """At once, for one who is handed jobs one by one. Only `run` holds it to its deadline."""
        with self._changed:
            self._free.append((0, job))
        self._add_slot()

    def _watch(self) -> None:
        while True:
            cpu, start = process_time(), monotonic()
            with self._changed:
                self._changed.wait_for(lambda: not self._slots or self._failure, _TICK)
                if self._failure:
                    raise self._failure
                if not self._slots:
                    return
                now, running = monotonic(), list(self._running)
                wanted = min(self._concurrency - self._slots, len(self._free))
            # Threads only cost time while one of them can keep the processor busy with quick cases.
            if process_time() - cpu < (now - start) / 2 or any(now - r.since > 5 * _TICK for r in running):
                for _ in range(wanted):
                    self._add_slot()
            for late in [r for r in running if r.trial.deadline < r.trial.meter.now()]:
                self._expire(late)

    def _add_slot(self, first: Callable[[], object] | None = None) -> None:
        with self._changed:
            self._slots += first is None  # otherwise it takes the place of one that is stuck
        Context().run(Thread(target=self._work, args=(first,), name="agentbench-case", daemon=True).start)

    def _work(self, first: Callable[[], object] | None) -> None:
        try:
            if first:
                first()
            while job := self._next():
                self._try(job)
        except Abandoned:
            pass
        except BaseException as error:  # ours, or the sink's: the user's never gets this far
            with self._changed:
                self._failure = self._failure or error
                self._changed.notify()

    def _next(self) -> Job | None:
        with self._changed:
            serial = None if self._serial_is_busy else self._serial
            if serial and not (self._free and self._free[0][0] < serial[0][0]):
                self._serial_is_busy = True
                return serial.popleft()[1]
            if self._free:
                return self._free.popleft()[1]
            self._slots -= 1
            self._changed.notify()
            return None

    def _try(self, job: Job, loop: EventLoop | None = None) -> None:
        running = _Running(Trial(job, self._services, loop), current_thread())
        with self._changed:
            self._running.add(running)
        trial = running.trial
        outcome = running.context.run(lambda: trial.conclude(trial.run()))
        if not self._claim(running):
            raise Abandoned
        self._deliver(job, outcome)

    def _claim(self, running: _Running) -> bool:
        """Either its own thread ends a trial, or the watcher does."""
        with self._changed:
            is_there = running in self._running
            self._running.discard(running)
            return is_there

    def _deliver(self, job: Job, outcome: Outcome) -> None:
        with self._changed:
            if job.entry.serial:
                self._serial_is_busy = False
            if self._sink(job, outcome) is False:
                self._free.clear()
                self._serial.clear()

    def _stop(self) -> None:
        self._free.clear()
        self._serial.clear()
        self._sink = lambda job, outcome: False

    def _expire(self, late: _Running) -> None:
        lane = late.trial.context.lane
        hostages = self._hostages(lane.loop) if lane.is_waiting and lane.loop.is_blocked() else []
        for running in {late, *hostages}:
            if self._claim(running):
                self.abandoned = True
                self._add_slot(lambda running=running: self._succeed(running, running in hostages))  # type: ignore[misc]

    def _hostages(self, loop: EventLoop) -> list[_Running]:
        """The trials that wait for a loop which another one blocks. Later trials get a new loop."""
        if loop is not self._services.loop and loop not in self._services.blocked_loops:
            return []
        if loop is self._services.loop:
            self._services.blocked_loops.append(loop)
            self._services.loop = EventLoop()
        blocker = loop.running_task()
        with self._changed:
            lanes = {running: running.trial.context.lane for running in self._running}
        return [
            r
            for r, lane in lanes.items()
            if lane.loop is loop and lane.is_waiting and lane.task is not blocker
        ]

    def _succeed(self, stuck: _Running, again: bool) -> None:
        trial = stuck.trial
        outcome = None if again else trial.conclude(deadlines.error_of(trial, stuck.thread), expired=True)
        deadlines.wind_up([(trial, stuck.thread, stuck.context)])
        if outcome:
            self._deliver(trial.job, outcome)
            return
        loop = EventLoop()
        self._try(trial.job, loop)
        loop.close()
