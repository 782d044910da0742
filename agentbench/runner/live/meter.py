"""Holds a trial's live requests to the run's limits, and prices replies."""

from threading import Lock
from time import monotonic
from typing import TYPE_CHECKING, Protocol

from agentbench.channels import Target
from agentbench.results import LiveUsage
from agentbench.runner.jobs import TrialKey
from agentbench.runner.live.own_prices import own_cost
from agentbench.values import sum_if_known
from agentbench.wire import ModelError, Reply, Response

if TYPE_CHECKING:
    from concurrent.futures import Future


class Ledger(Protocol):
    """The run's `Limits`, or a worker's proxy for them."""

    def admit(self, key: TrialKey) -> "Future[bool]": ...

    def turn(self, key: TrialKey, model: str, per_minute: float | None) -> "Future[bool]": ...

    def turned_down(self, key: TrialKey, model: str, seconds: float) -> None: ...

    def price(
        self, provider: str | None, model_id: str | None, url: str, reply: Reply
    ) -> "Future[float | None]": ...

    def charge(self, key: TrialKey, model: str, tokens: int | None, cost: float | None) -> None: ...


class Meter:
    """Counts one trial's time and spending. Its clock stands still while the trial waits for a limit."""

    def __init__(self, ledger: Ledger | None, key: TrialKey) -> None:
        self._ledger, self._key = ledger, key
        self._waits = (0.0, 0, 0.0)  # the seconds so far, how many requests wait, and since when
        self._lock = Lock()
        self.spent: LiveUsage | None = None  # by the agent, the judge and the simulated user together

    def now(self) -> float:
        waited, waiting, since = self._waits
        return (since if waiting else monotonic()) - waited

    @property
    def waited(self) -> float:
        return self._waits[0]

    def count_waited(self, total: float) -> None:
        """Take over the parent's count, which includes the waits of requests that the parent sent."""
        with self._lock:
            self._waits = (max(self.waited, total), *self._waits[1:])

    def paused_for(self, permission: "Future[bool]") -> "Future[bool]":
        """Stop the clock until the permission is given or refused."""
        if not permission.done():
            self._count_waiting(1)
            permission.add_done_callback(lambda _: self._count_waiting(-1))
        return permission

    def admit(self) -> None:
        """Wait until the budget has room for the trial. Raises ModelError if it never will."""
        if self._ledger:
            _require(self.paused_for(self._ledger.admit(self._key)).result())

    def wait(self, model: Target) -> None:
        """Wait for a request's turn. Raises ModelError if the budget is spent."""
        if self._ledger:
            _require(self.paused_for(self._ledger.turn(self._key, *_limit_of(model))).result())

    async def wait_async(self, model: Target) -> None:
        if self._ledger:
            from agentbench.agents.event_loop import wait

            _require(await wait(self.paused_for(self._ledger.turn(self._key, *_limit_of(model)))))

    def turned_down(self, model: Target, seconds: float) -> None:
        if self._ledger:
            self._ledger.turned_down(self._key, _name(model), seconds)

    def observe(self, model: Target, response: Response) -> None:
        if 400 <= response.status < 500:
            from agentbench.providers import retries

            asked = min(retries.delay(0, response), retries.MAX_DELAY) if response.status == 429 else 0
            self.turned_down(model, asked)

    def cost(self, model: Target, url: str, reply: Reply, response: Response, *, live: bool) -> float | None:
        """Price a reply by the project's price, or else by the listed price at the time it was live."""
        tokens = cost = None
        if reply.input_tokens is not None and reply.output_tokens is not None:
            if live and self._ledger and not response.is_priced:
                provider, model_id = (None, None) if isinstance(model, str) else (model.provider, model.id)
                response.cost = self._ledger.price(provider, model_id, url.partition("?")[0], reply).result()
            tokens, cost = reply.input_tokens + reply.output_tokens, response.cost
            if not isinstance(model, str) and (price := model.price):
                cost = own_cost(price, reply)
        if live:
            self._add_spent(reply, cost)
            if self._ledger:
                self._ledger.charge(self._key, _name(model), tokens, cost)
        return cost

    def _add_spent(self, reply: Reply, cost: float | None) -> None:
        with self._lock:
            spent = self.spent or LiveUsage(model_calls=0, input_tokens=0, output_tokens=0, cost=0.0)
            self.spent = LiveUsage(
                model_calls=spent["model_calls"] + 1,
                input_tokens=sum_if_known(spent["input_tokens"], reply.input_tokens),
                output_tokens=sum_if_known(spent["output_tokens"], reply.output_tokens),
                cost=sum_if_known(spent["cost"], cost),
            )

    def _count_waiting(self, more: int) -> None:
        with self._lock:
            (waited, waiting, since), now = self._waits, monotonic()
            self._waits = (waited + (now - since if waiting else 0), waiting + more, now)


def _name(model: Target) -> str:
    return model if isinstance(model, str) else model.name


def _limit_of(model: Target) -> tuple[str, float | None]:
    return _name(model), None if isinstance(model, str) else model.requests_per_minute


def _require(allowed: bool) -> None:
    if not allowed:
        raise ModelError("The run's budget is spent.")
