"""The limits on live requests. A run has one set of them, which the parent holds for all its workers."""

from collections import deque
from concurrent.futures import Future
from dataclasses import dataclass, field
from threading import RLock, Timer
from time import monotonic

from agentbench.results import total_spent
from agentbench.runner.jobs import TrialKey
from agentbench.runner.live.budget import Budget
from agentbench.wire import Reply

_Waiting = deque[tuple[TrialKey, Future[bool]]]


@dataclass(slots=True)
class _ModelQueue:
    """One model's queue of requests."""

    gap: float = 0.0  # seconds from one to the next
    extra_gap: float = 0.0  # a wider gap after a 429, or all would come back at once; it wears off
    next: float = 0.0
    waiting: _Waiting = field(default_factory=deque)
    has_timer: bool = False


class Limits:
    """Paces live requests by the rate limits, and stops them when the budget is spent."""

    def __init__(
        self, per_minute: float | None = None, tokens: int | None = None, cost: float | None = None
    ) -> None:
        self._per_minute = per_minute
        self._budget = Budget(tokens, cost) if tokens or cost else None
        self._queues: dict[str, _ModelQueue] = {}
        self._admissions: _Waiting = deque()
        self._lock = RLock()
        self.spent = total_spent([])

    def admit(self, key: TrialKey) -> Future[bool]:
        """Ask whether the trial may start."""
        return self._join(self._admissions, key)

    def turn(self, key: TrialKey, model: str, per_minute: float | None) -> Future[bool]:
        """Ask whether a request may go. The answer comes when it is the request's turn."""
        queue = self._queues.setdefault(model, _ModelQueue())
        queue.gap = max((60 / rate for rate in (per_minute, self._per_minute) if rate), default=0)
        return self._join(queue.waiting, key)

    def turned_down(self, key: TrialKey, model: str, seconds: float) -> None:
        """Note that the server refused a request, and send the model nothing for so many seconds."""
        with self._lock:
            queue = self._queues.setdefault(model, _ModelQueue())
            queue.next = max(queue.next, monotonic() + seconds)
            queue.extra_gap = max(queue.extra_gap, min(seconds / 4, 1))
            if self._budget:
                self._budget.turned_down(key)

    def price(
        self, provider: str | None, model_id: str | None, url: str, reply: Reply
    ) -> Future[float | None]:
        """Look a reply's cost up, so that no worker has to load the price list."""
        from agentbench.runner.live.prices import listed_cost

        cost: Future[float | None] = Future()
        cost.set_result(listed_cost(provider, model_id, url, reply))
        return cost

    def charge(self, key: TrialKey, model: str, tokens: int | None, cost: float | None) -> None:
        with self._lock:
            self.spent = total_spent([self.spent, {"model_calls": 1, "tokens": tokens, "cost": cost}])
            if self._budget:
                self._budget.charge(key, model, tokens, cost)
                self._serve()

    def close(self, key: TrialKey) -> str | None:
        """End the trial. Return the reason if the budget kept it from running to its end."""
        if not self._budget:
            return None
        with self._lock:
            reason = self._budget.close(key)
            for waiting in (self._admissions, *(queue.waiting for queue in list(self._queues.values()))):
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
        while self._admissions:
            key, future = self._admissions[0]
            if not future.cancelled():
                if (answer := not self._budget or self._budget.admits(key)) is None:
                    break
                future.set_result(answer)
            self._admissions.popleft()
        for queue in list(self._queues.values()):
            self._release(queue)

    def _release(self, queue: _ModelQueue) -> None:
        budget, now = self._budget, monotonic()
        while queue.waiting and (queue.next <= now or (budget and budget.is_spent)):
            key, future = queue.waiting.popleft()
            if future.set_running_or_notify_cancel():
                queue.next = now + max(queue.gap, queue.extra_gap)
                queue.extra_gap = queue.extra_gap * 0.8 if queue.extra_gap > 0.005 else 0
                future.set_result(not budget or budget.allows(key))
        if queue.waiting and not queue.has_timer:
            queue.has_timer = True
            timer = Timer(min(queue.next - now, 60), self._on_timer, [queue])
            timer.name, timer.daemon = "agentbench-limits", True
            timer.start()

    def _on_timer(self, queue: _ModelQueue) -> None:
        with self._lock:
            queue.has_timer = False
            self._release(queue)
