"""Hands jobs to workers, and takes their outcomes back. A worker that fails costs one case."""

import os
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from math import inf
from queue import Empty, SimpleQueue
from time import monotonic
from typing import TYPE_CHECKING, Any, Protocol

from agentbench.errors import AgentbenchError, UsageError
from agentbench.redaction import Redactor
from agentbench.runner.jobs import Job, JobOrder, Outcome, Sink
from agentbench.runner.live.limits import Limits
from agentbench.runner.recording import case_cassettes
from agentbench.runner.workers.connection import Message
from agentbench.runner.workers.forking import ImportEffects, Libraries
from agentbench.runner.workers.job_queue import JobQueue
from agentbench.runner.workers.process import SECONDS_TO_TEAR_DOWN, Exit, Listener
from agentbench.runner.workers.worker_handle import Link, WorkerHandle
from agentbench.signals import Signal, deferred_signals

if TYPE_CHECKING:
    from agentbench.runner.live.sender import Sender

_TICK = 0.05  # seconds between looks at the deadlines
_QUICK, _MOST_AHEAD = 0.1, 64  # a worker gets about so many seconds of trials ahead, but at most so many
_LIVE_TRAFFIC = ("send", "limits")  # messages that change no worker's jobs
_WINDOW = 8  # jobs for each worker, where the run keeps pace with its slowest job
_MOST_FALSE_STARTS = 3
_STARTED_AGAIN = "Its tools may have run twice, since the machine that first ran it was lost."
_MOST_STARTING = max(os.cpu_count() or 1, 2)  # on a machine; more would only slow each other and the cases


class Site(Protocol):
    """Where workers run: a `Launcher`, or a cluster."""

    is_remote: bool
    effects: ImportEffects

    def machines(self) -> int: ...

    def start(self, listener: Listener) -> Link: ...

    def preload(self, libraries: Libraries) -> None: ...

    def close(self) -> None: ...


class Pool:
    """Keeps the workers busy with jobs. It runs on the caller's thread, and takes one event at a time."""

    def __init__(self, site: Site, limits: Limits, redactor: Redactor, say: Callable[[str], None]) -> None:
        self.site, self._limits, self._redactor, self._say = site, limits, redactor, say
        self._sender: Sender | None = None
        self._events: SimpleQueue[tuple[WorkerHandle, Message | Exit] | Signal] = SimpleQueue()
        self._workers: list[WorkerHandle] = []
        self._false_starts = 0
        self._only_one = False  # the project cannot be imported by two processes at once
        self.changes: Counter[str] = Counter()  # what cases changed, so that their workers were replaced
        self.seconds_to_start: list[float] = []  # of each worker

    def run(
        self,
        jobs: Sequence[Job],
        sink: Sink,
        at_once: Callable[[], int],
        *,
        may_queue: bool,
        keeps_pace: bool,
    ) -> None:
        """Run the jobs, and give each outcome to the sink.

        Raises UsageError, once the running jobs have ended, if no worker can run the rest.

        Without `may_queue`, a worker gets no job until the sink has seen the one before. With `keeps_pace`,
        no job starts far ahead of the earliest that is still running.
        """
        is_exclusive = self.site.effects.writes_to_file
        self._queue = JobQueue(
            jobs, lambda job: job.entry.serial or (is_exclusive and not job.entry.suite.concurrent)
        )
        self._sink, self._may_queue, self._keeps_pace = sink, may_queue, keeps_pace
        self._refusal: UsageError | None = None
        with deferred_signals(self._events.put):
            self._take_events(0)  # a worker may have ended since the last run
            while self._queue or any(worker.jobs for worker in self._workers):
                self._at_once = at_once()
                self._hand_out()
                self._start_worker()
                self._take_events(_TICK)
                for worker in self._workers:
                    worker.enforce_deadline()
        if self._refusal:
            raise self._refusal

    def dismiss(self) -> None:
        """Tell the workers to end. Those that are running a case tear it down first."""
        for worker in self._workers:
            worker.link.stop(is_busy=bool(worker.jobs)) if worker.is_ready else worker.link.kill()

    def close(self) -> None:
        """Dismiss the workers, wait until they have ended, and leave the cluster if there is one."""
        end = monotonic() + 2 * SECONDS_TO_TEAR_DOWN
        try:
            self.dismiss()
            with suppress(Empty):
                while self._workers:
                    match self._events.get(timeout=max(end - monotonic(), 0)):
                        case worker, Exit():
                            self._workers.remove(worker)
                        case _, ("output", text):
                            self._say(text)
        finally:
            for worker in self._workers:
                worker.link.kill()
            if self._sender:
                self._sender.close()
            if self.site.is_remote:
                self.site.close()

    def _take_events(self, seconds: float) -> None:
        """Handle events until one may change who runs what, or for so many seconds.

        All that have come by then are handled too, so that no deadline is judged on old news.
        """
        end = monotonic() + seconds
        with suppress(Empty):
            while True:
                event = self._events.get(timeout=max(end - monotonic(), 0))
                event() if callable(event) else self._on_event(*event)
                if callable(event) or isinstance(event[1], Exit) or event[1][0] not in _LIVE_TRAFFIC:
                    end = 0

    def _hand_out(self) -> None:
        free = self._at_once - self._busy()
        for worker in self._workers:
            if not self._queue:
                if free > 0:
                    worker.recall_if_held_up()
            elif worker.takes_jobs and (self._may_queue if worker.jobs else free > 0):
                was_idle = not worker.jobs
                self._refill(worker)
                free -= was_idle and bool(worker.jobs)

    def _refill(self, worker: WorkerHandle) -> None:
        """Give the worker its next job, or several if they are quick and offline.

        Waiting for the parent would take as long as such a job does.
        """
        ahead = 0
        if self._may_queue:
            share = len(self._queue) // (2 * self._at_once) if self._at_once > 1 else _MOST_AHEAD
            ahead = min(int(_QUICK / max(worker.seconds_per_trial, 1e-6)), share, _MOST_AHEAD)
        if len(worker.jobs) <= ahead // 2:
            has_turn, end = self._turn_holder() in (None, worker), self._end_of_window()
            taken = (self._queue.take(end, has_turn=has_turn) for _ in range(ahead + 1 - len(worker.jobs)))
            if places := list(filter(None, taken)):
                worker.give(places, self._order_of)

    def _end_of_window(self) -> float:
        """Return the first place in the run's order whose job may not start yet."""
        running = (worker.jobs[0][0] for worker in self._workers if worker.jobs) if self._keeps_pace else ()
        return min(running, default=inf) + _WINDOW * self._at_once

    def _busy(self) -> int:
        return sum(1 for worker in self._workers if worker.jobs)

    def _turn_holder(self) -> WorkerHandle | None:
        """Return the worker that has a job which takes turns, if other such jobs are waiting."""
        takes_turns = self._queue.takes_turns
        candidates = self._workers if self._queue.has_serial_jobs else ()
        return next((w for w in candidates if any(takes_turns(job) for _, job in w.jobs)), None)

    def _order_of(self, job: Job) -> JobOrder:
        fields = {name: getattr(job, name) for name in Job.__slots__ if name != "entry"}
        cassettes = case_cassettes.copies(job) if self.site.is_remote else []
        return JobOrder(job.key, fields, cassettes)

    def _start_worker(self) -> None:
        """Start a worker if one is needed.

        Once workers have had to be replaced, one more stands by, unless the import may take a lock.
        """
        has_spare = bool(self.changes) and not self.site.effects.writes_to_file
        limit = 1 if self._only_one else self._at_once + has_spare
        if not self._queue or not (machines := self.site.machines()) or len(self._workers) >= limit:
            return
        wanted = self._busy() + self._queue.most_at_once(has_turn=has_spare or not self._turn_holder())
        starting = sum(not worker.is_ready for worker in self._workers)
        if len(self._workers) < wanted and starting < _MOST_STARTING * machines:
            worker = WorkerHandle(self._limits, had_company=bool(self._workers))
            worker.link = self.site.start(lambda news: self._events.put((worker, news)))
            self._workers.append(worker)

    def _on_event(self, worker: WorkerHandle, news: Message | Exit) -> None:
        if isinstance(news, Exit):
            self._on_exit(worker, news)
        elif news[0] != "reply":  # to the loads that a spawned worker repeats
            getattr(self, f"_on_{news[0]}")(worker, *news[1:])

    def _on_ready(self, worker: WorkerHandle) -> None:
        worker.is_ready, self._false_starts = True, 0
        self.seconds_to_start.append(monotonic() - worker.started)

    def _on_done(self, worker: WorkerHandle, outcome: Outcome, is_last: bool) -> None:
        if is_last:
            worker.expect_end()
        job = worker.finish()
        if self.site.is_remote:
            outcome.result["file"] = job.entry.suite.shown_path
            outcome.recordings = case_cassettes.with_local_paths(job, outcome.recordings)
        self._deliver(job, outcome)

    def _on_secrets(self, _: WorkerHandle, placeholders: dict[str, str]) -> None:
        self._redactor.adopt(placeholders)

    def _on_returned(self, worker: WorkerHandle, count: int) -> None:
        self._queue.put_back(worker.take_back(count))

    def _on_deadline(self, worker: WorkerHandle, seconds: float) -> None:
        worker.move_deadline(seconds)

    def _on_limits(self, worker: WorkerHandle, number: int | None, method: str, *details: Any) -> None:
        if (permission := getattr(self._limits, method)(*details)) and number:
            worker.answer(number, worker.meter.paused_for(permission))

    def _on_send(self, worker: WorkerHandle, number: int, model: str, body: dict[str, Any]) -> None:
        from agentbench.runner.live.sender import Sender

        self._sender = self._sender or Sender(adds_prices=True)
        if worker.jobs and not isinstance(target := worker.job.entry.project.model(model), str):
            worker.answer(number, self._sender.send(worker.meter, target, body, None))

    def _on_cancel(self, worker: WorkerHandle, number: int) -> None:
        worker.cancel(number)

    def _on_output(self, _: WorkerHandle, text: str) -> None:
        self._say(text)

    def _on_ending(self, worker: WorkerHandle, change: str | None, libraries: Libraries | None) -> None:
        worker.expect_end()
        self.changes.update([change] if change else [])
        if libraries:
            self.site.preload(libraries)

    def _on_refusal(self, worker: WorkerHandle, error: AgentbenchError) -> None:
        message = f"a worker cannot run the cases: {error.message}"
        worker.refusal = UsageError(message, hint=error.hint, detail=error.detail)
        worker.expect_end()

    def _on_exit(self, worker: WorkerHandle, ending: Exit) -> None:
        self._workers.remove(worker)
        if not worker.is_ready:
            self._on_false_start(worker, ending)
        elif worker.refusal:
            self._give_up(worker.refusal)
        elif worker.jobs and ending.is_lost and worker.job.note != _STARTED_AGAIN:
            self._limits.close(worker.job.key)
            worker.jobs[0] = worker.jobs[0][0], replace(worker.job, note=_STARTED_AGAIN)
        elif worker.jobs and not worker.is_ending:
            from agentbench.runner.trials.results import empty_result

            error = worker.cause_of(ending)
            job = worker.finish()
            self._deliver(job, Outcome(empty_result(job, error)))
        self._queue.put_back(worker.jobs)

    def _on_false_start(self, worker: WorkerHandle, ending: Exit) -> None:
        """Handle a worker that ended before it was ready.

        Another worker may have held a lock or a port that importing the project needs.
        """
        if worker.had_company and not self.site.is_remote:
            self._only_one = True
            return
        self._false_starts += 1
        if worker.refusal or self._false_starts >= _MOST_FALSE_STARTS:
            failure = UsageError(f"a worker does not start ({ending.how})", detail=ending.stack)
            self._give_up(worker.refusal or failure)

    def _deliver(self, job: Job, outcome: Outcome) -> None:
        if job.note:
            outcome.result.setdefault("notes", []).append(job.note)
        if self._sink(job, outcome) is False:
            self._queue.stop()

    def _give_up(self, error: UsageError) -> None:
        self._refusal = self._refusal or error
        self._queue.stop()
