"""The limits on live requests. A run has one set of them, which its workers ask from afar."""

from collections import deque
from concurrent.futures import Future
from contextvars import Context
from dataclasses import dataclass, field
from threading import RLock, Timer
from time import monotonic

from agentbench.runner.jobs import TrialKey
from agentbench.runner.live.budget import Budget

_Waiting = deque[tuple[TrialKey, Future[bool]]]


@dataclass(slots=True)
class _Pace:
    """One model's queue of requests."""

    gap: float = 0.0  # seconds from one to the next
    caution: float = 0.0  # a wider gap after a 429, or all would come back at once; it wears off
    next: float = 0.0
    waiting: _Waiting = field(default_factory=deque)
    has_alarm: bool = False


class Limits:
    def __init__(
        self, per_minute: float | None = None, tokens: int | None = None, cost: float | None = None
    ) -> None:
        self._per_minute = per_minute
        self._budget = Budget(tokens, cost) if tokens or cost else None
        self._paces: dict[str, _Pace] = {}
        self._at_the_door: _Waiting = deque()
        self._lock = RLock()

    def admit(self, key: TrialKey) -> Future[bool]:
        """Whether the trial may start, once that is known."""
        return self._join(self._at_the_door, key)

    def turn(self, key: TrialKey, model: str, per_minute: float | None) -> Future[bool]:
        """Whether the request may go, once it is its turn."""
        pace = self._paces.setdefault(model, _Pace())
        pace.gap = max((60 / rate for rate in (per_minute, self._per_minute) if rate), default=0)
        return self._join(pace.waiting, key)

    def turned_down(self, key: TrialKey, model: str, seconds: float) -> None:
        """The server refused a request, and the model is to be left alone for so long."""
        with self._lock:
            pace = self._paces.setdefault(model, _Pace())
            pace.next = max(pace.next, monotonic() + seconds)
            pace.caution = max(pace.caution, min(seconds / 4, 1))
            if self._budget:
                self._budget.turned_down(key)

    def charge(self, key: TrialKey, model: str, tokens: int | None, cost: float | None) -> None:
        if self._budget:
            with self._lock:
                self._budget.charge(key, model, tokens, cost)
                self._serve()

    def close(self, key: TrialKey) -> str | None:
        """The trial is over. Gives the reason if the budget kept it from running to its end."""
        if not self._budget:
            return None
        with self._lock:
            reason = self._budget.close(key)
            for waiting in (self._at_the_door, *(pace.waiting for pace in list(self._paces.values()))):
                for _, future in [place for place in waiting if place[0] == key]:
                    future.cancel()
            self._serve()
        return reason

    def _join(self, waiting: _Waiting, key: TrialKey) -> Future[bool]:
        future: Future[bool] = Future()
        with self._lock:
            waiting.append((key, future))
            self._serve()
        return future

    def _serve(self) -> None:
        door = self._at_the_door
        while door:
            key, future = door[0]
            if not future.cancelled():
                if (answer := not self._budget or self._budget.admits(key)) is None:
                    break
                future.set_result(answer)
            door.popleft()
        for pace in list(self._paces.values()):
            self._release(pace)

    def _release(self, pace: _Pace) -> None:
        budget, now = self._budget, monotonic()
        while pace.waiting and (pace.next <= now or (budget and budget.is_spent)):
            key, future = pace.waiting.popleft()
            if future.set_running_or_notify_cancel():
                pace.next = now + max(pace.gap, pace.caution)
                pace.caution = pace.caution * 0.8 if pace.caution > 0.005 else 0
                future.set_result(not budget or budget.allows(key))
        if pace.waiting and not pace.has_alarm:
            pace.has_alarm = True
            alarm = Timer(min(pace.next - now, 60), self._ring, [pace])
            alarm.daemon = True
            Context().run(alarm.start)  # the thread belongs to no case

    def _ring(self, pace: _Pace) -> None:
        with self._lock:
            pace.has_alarm = False
            self._release(pace)
