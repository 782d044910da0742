"""A worker's way to what the parent holds for all workers: the live limits and the connections to models."""

from concurrent.futures import Future
from itertools import count
from typing import TYPE_CHECKING, Any

from agentbench.runner.jobs import TrialKey
from agentbench.runner.live.meter import Meter
from agentbench.runner.workers.connection import Connection
from agentbench.wire import Reply, Response

if TYPE_CHECKING:
    from agentbench.providers import Model


class ParentProxy:
    """A worker's `Ledger`. It numbers each question, and the parent answers by that number."""

    def __init__(self, parent: Connection, *, has_budget: bool) -> None:
        self._parent, self._has_budget, self._numbers = parent, has_budget, count(1)
        self._asked: dict[int, tuple[Future[Any], Meter | None]] = {}

    def admit(self, key: TrialKey) -> Future[bool]:
        if self._has_budget:
            return self._ask("limits", "admit", key)
        (permission := Future[bool]()).set_result(True)
        return permission

    def turn(self, key: TrialKey, model: str, per_minute: float | None) -> Future[bool]:
        return self._ask("limits", "turn", key, model, per_minute)

    def turned_down(self, key: TrialKey, model: str, seconds: float) -> None:
        self._parent.send("limits", None, "turned_down", key, model, seconds)

    def price(
        self, provider: str | None, model_id: str | None, url: str, reply: Reply
    ) -> Future[float | None]:
        return self._ask("limits", "price", provider, model_id, url, reply)

    def charge(self, key: TrialKey, model: str, tokens: int | None, cost: float | None) -> None:
        self._parent.send("limits", None, "charge", key, model, tokens, cost)

    def send(self, meter: Meter, model: "Model", body: dict[str, Any], _on_event: object) -> Future[Response]:
        """Have the parent send a kernel's request, so that no worker needs an HTTP library."""
        return self._ask("send", model.name, body, meter=meter)

    def on_answer(self, number: int, answer: object, waited: float) -> None:
        future, meter = self._asked.pop(number)
        if meter:
            meter.count_waited(waited)
        if future.set_running_or_notify_cancel():
            future.set_exception(answer) if isinstance(answer, BaseException) else future.set_result(answer)

    def _ask(self, kind: str, *details: object, meter: Meter | None = None) -> Future[Any]:
        number, future = next(self._numbers), Future[Any]()
        self._asked[number] = future, meter
        future.add_done_callback(
            lambda _: self._parent.send("cancel", number) if future.cancelled() else None
        )
        self._parent.send(kind, number, *details)
        return future
