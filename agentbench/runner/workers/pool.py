"""Hands jobs to workers and takes their outcomes back. A worker that fails costs one case at most."""

import signal
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from math import ceil
from queue import Empty, SimpleQueue
from time import monotonic
from typing import TYPE_CHECKING, Any

from agentbench import __version__
from agentbench.errors import UsageError
from agentbench.runner.jobs import Job, Outcome
from agentbench.runner.options import Options
from agentbench.runner.scheduler import Sink
from agentbench.runner.services import Services
from agentbench.runner.trials.trial import Trial
from agentbench.runner.workers.job_queue import Rota
from agentbench.runner.workers.messages import BEAT_SECONDS, decode, encode, read_cassettes
from agentbench.runner.workers.process import Site
from agentbench.runner.workers.worker_state import Hand

if TYPE_CHECKING:
    from agentbench.runner.live.limits import Limits

_STALL = 3 * BEAT_SECONDS
_MOST_FALSE_STARTS = 3
_SECONDS_TO_END = 10


class NoWorkerError(UsageError):
    pass


class Pool:
    """All of it runs on the main thread, which takes one event at a time."""

    def __init__(self, site: Site, services: Services, options: Options, limits: "Limits | None") -> None:
        self._site, self._services, self._options, self._limits = site, services, options, limits
        self._events: SimpleQueue[tuple[Hand, bytes | str] | None] = SimpleQueue()
        self._hands: dict[str, Hand] = {}  # by seat
        self._ready: list[Hand] = []
        self._false_starts: Counter[str] = Counter()
        self.has_worked = False

    def run(self, jobs: list[Job], sink: Sink) -> None:
        """As `Harness.run`. Raises NoWorkerError, once the running jobs have ended, if a worker refuses."""
        self._rota, self._sink, last = Rota(jobs), sink, monotonic() - BEAT_SECONDS
        self._refusal: UsageError | None = None
        with self._ctrl_c_in_turn():
            while self._rota or self._running():
                if (passed := monotonic() - last) >= BEAT_SECONDS:
                    last += passed
                    self._hire()
                    self._watch(min(passed, 2 * BEAT_SECONDS))  # our own pauses are not the workers'
                self._hand_out()
                with suppress(Empty):
                    if (event := self._events.get(timeout=BEAT_SECONDS)) is None:
                        raise KeyboardInterrupt
                    self._hear(*event)
        if self._refusal:
            raise self._refusal

    def close(self) -> None:
        left, end = set(self._hands.values()), monotonic() + _SECONDS_TO_END
        try:
            for hand in left:
                hand.link.dismiss() if hand in self._ready and hand.silence < _STALL else hand.link.kill()
            with suppress(Empty):
                while left:
                    event = self._events.get(timeout=max(end - monotonic(), 0))
                    if event and isinstance(event[1], str):
                        left.discard(event[0])
        finally:
            for hand in left:
                hand.link.kill()
            self._site.close()

    @contextmanager
    def _ctrl_c_in_turn(self) -> Iterator[None]:
        """Behind the outcomes that have arrived, and never in the middle of keeping one."""
        before = signal.getsignal(signal.SIGINT)
        if before is signal.default_int_handler:
            signal.signal(signal.SIGINT, lambda *_: self._events.put(None))
        try:
            yield
        finally:
            signal.signal(signal.SIGINT, before)

    def _running(self) -> int:
        return sum(len(hand.jobs) for hand in self._ready)

    def _hire(self) -> None:
        seats = self._site.seats()
        wanted = min(self._options.at_once(len(seats)), len(self._rota) + self._running())
        for seat in seats:
            if self._rota and len(self._hands) < wanted and seat not in self._hands:
                self._start(Hand(seat))

    def _start(self, hand: Hand) -> None:
        hand.link = self._site.start(hand.seat, lambda news: self._events.put((hand, news)))
        hand.link.send(encode("setup", __version__, self._site.suites, self._services.timeout))
        self._hands[hand.seat] = hand

    def _hand_out(self) -> None:
        """Workers that are still starting count, so that the first does not take all the work."""
        running, at_once = self._running(), self._options.at_once(len(self._hands))
        share = ceil(min(at_once, running + len(self._rota)) / max(len(self._hands), 1))
        while running < at_once and any(map(self._give, self._with_fewer_than(share))):
            running += 1

    def _with_fewer_than(self, jobs: int) -> list[Hand]:
        hands = [hand for hand in self._ready if len(hand.jobs) < jobs and hand.hung_after is None]
        return sorted(hands, key=lambda hand: len(hand.jobs))

    def _give(self, hand: Hand) -> bool:
        if job := self._rota.next_beside(list(hand.jobs.values()), is_first=hand is self._ready[0]):
            hand.jobs[job.key], self.has_worked = job, True
            hand.link.send(
                encode("job", job.key, job.mode, read_cassettes(job) if self._site.is_remote else [])
            )
        return job is not None

    def _watch(self, seconds: float) -> None:
        """A case that holds the interpreter's lock also stops its worker from ending it."""
        for hand in self._ready:
            hand.silence += seconds if hand.jobs else 0
            if hand.jobs and hand.silence >= _STALL and hand.hung_after is None:
                hand.held_up.update(hand.jobs)
                timeout = self._services.timeout or min(j.entry.load().timeout for j in hand.jobs.values())
                if hand.silence > timeout + _STALL:
                    hand.hung_after = timeout
                    hand.link.kill()

    def _hear(self, hand: Hand, news: bytes | str) -> None:
        if self._hands.get(hand.seat) is not hand:
            return
        if isinstance(news, str):
            self._bury(hand, news)
            return
        hand.silence = 0
        match decode(news):
            case "done", key, data:
                job = hand.jobs.pop(tuple(key))
                self._take(hand, job, hand.outcomes.unpack(job, data))
            case "limits", number, method, key, *details:
                self._consult(hand, number, method, tuple(key), *details)
            case ["ready"]:
                self._ready.append(hand)
                del self._false_starts[hand.seat]
            case "refusal", message, hint, detail:
                self._give_up(f"{hand.seat} cannot run the cases: {message}", hint, detail)
            case "words", line:
                hand.last_words.append(line)

    def _consult(self, hand: Hand, number: int | None, method: str, *details: Any) -> None:
        if future := getattr(self._limits, method)(*details):
            future.add_done_callback(
                lambda _: hand.link.send(encode("answer", number, not future.cancelled() and future.result()))
            )

    def _take(self, hand: Hand, job: Job, outcome: Outcome) -> None:
        info = outcome.result.get("error_info")
        if info and info["kind"] == "timeout" and job.key in hand.held_up and self._again(job):
            return
        if self._site.is_remote:  # the worker does not know our secrets
            outcome.result = self._services.redactor.data(outcome.result)
        if self._sink(job, outcome) is False:
            self._rota.stop()

    def _again(self, job: Job) -> bool:
        if (is_due := self._rota.suspect(job)) and self._limits:
            self._limits.close(job.key)
        return is_due

    def _bury(self, hand: Hand, ending: str) -> None:
        del self._hands[hand.seat]
        if hand in self._ready:
            self._ready.remove(hand)
        else:
            self._false_starts[hand.seat] += 1
            if self._false_starts[hand.seat] == _MOST_FALSE_STARTS:
                self._give_up(f"{hand.seat} does not start ({ending})")
        for job in hand.jobs.values():
            if not self._refusal and not self._again(job):
                self._take(
                    hand, job, Trial(job, self._services).conclude(hand.cause_of_death(ending), expired=True)
                )

    def _give_up(self, message: str, hint: str = "", detail: str = "") -> None:
        self._refusal = self._refusal or NoWorkerError(message, hint=hint, detail=detail)
        self._rota.stop()
