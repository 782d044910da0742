"""Paces live requests, and prices replies."""

from contextlib import suppress
from threading import Lock
from time import monotonic
from typing import TYPE_CHECKING

from agentbench.channels import Target
from agentbench.wire import Reply, Response

if TYPE_CHECKING:
    from agentbench.providers import Model


class Pace:
    """One model's limit on requests, which all cases share."""

    def __init__(self, per_minute: float | None) -> None:
        self._gap = 60 / per_minute if per_minute else 0.0
        self._next = 0.0
        self._lock = Lock()

    def reserve(self) -> float:
        """Takes the next free moment, and gives the seconds until then."""
        with self._lock:
            now = monotonic()
            start = max(now, self._next)
            self._next = start + self._gap
        return start - now

    async def wait(self) -> None:
        import asyncio

        if seconds := self.reserve():
            await asyncio.sleep(seconds)

    def slow_down(self, seconds: float) -> None:
        with self._lock:
            self._next = max(self._next, monotonic() + seconds)


class Meter:
    def __init__(self) -> None:
        self._paces: dict[str, Pace] = {}

    def pace(self, model: Target) -> Pace:
        name, per_minute = (
            (model, None) if isinstance(model, str) else (model.name, model.requests_per_minute)
        )
        return self._paces.get(name) or self._paces.setdefault(name, Pace(per_minute))

    def pause(self, model: Target) -> float:
        return self.pace(model).reserve()

    def observe(self, model: Target, response: Response) -> None:
        if response.status == 429:
            from agentbench.providers import retries

            self.pace(model).slow_down(min(retries.delay(0, response), retries.MAX_DELAY))

    def cost(self, model: Target, reply: Reply, response: Response, *, live: bool) -> float | None:
        """By the project's price if it has one, else by the listed price when the reply was live."""
        if reply.input_tokens is None or reply.output_tokens is None:
            return None
        if live:
            response.cost = _listed_cost(None if isinstance(model, str) else model, reply)
        if isinstance(model, str) or model.price is None:
            return response.cost
        return (reply.input_tokens * model.price.input + reply.output_tokens * model.price.output) / 1e6


def _listed_cost(model: "Model | None", reply: Reply) -> float | None:
    import genai_prices

    usage = genai_prices.Usage(input_tokens=reply.input_tokens, output_tokens=reply.output_tokens)
    provider, asked_for = (model.provider, model.id) if model else (None, None)
    for name in filter(None, (reply.model, asked_for)):
        with suppress(LookupError):
            return float(genai_prices.calc_price(usage, name, provider_id=provider).total_price)
    return None
