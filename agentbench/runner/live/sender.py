"""Sends the kernel's live requests, on a loop and a thread of its own that no user's code can block."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from threading import Thread
from typing import Any, NamedTuple

from agentbench.intercept import own_traffic
from agentbench.providers import Client, Model
from agentbench.runner.live.meter import Meter
from agentbench.wire import Event, ModelError, Response, chat

OnEvent = Callable[[Event], None] | None


class _MeteredLimit(NamedTuple):
    """The `RateLimit` of one trial's requests to one model."""

    meter: Meter
    model: Model

    async def wait(self) -> None:
        await self.meter.wait_async(self.model)

    def slow_down(self, seconds: float) -> None:
        self.meter.turned_down(self.model, seconds)


class Sender:
    """Sends requests from any thread, and returns futures.

    With `adds_prices`, a response comes with its cost, so that a worker need not ask for that too.
    """

    def __init__(self, *, adds_prices: bool = False) -> None:
        self._adds_prices = adds_prices
        self._loop = asyncio.new_event_loop()
        self._clients: dict[int, Client] = {}
        self._thread = Thread(target=self._loop.run_forever, name="agentbench-sender", daemon=True)
        self._thread.start()

    def send(self, meter: Meter, model: Model, body: dict[str, Any], on_event: OnEvent) -> Future[Response]:
        """Post a Chat Completions request, with retries."""
        return asyncio.run_coroutine_threadsafe(self._send(meter, model, body, on_event), self._loop)

    def close(self) -> None:
        for client in self._clients.values():
            with suppress(TimeoutError):
                asyncio.run_coroutine_threadsafe(client.aclose(), self._loop).result(1)
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join(1)
        if not self._thread.is_alive():
            self._loop.close()

    async def _send(self, meter: Meter, model: Model, body: dict[str, Any], on_event: OnEvent) -> Response:
        if id(model) not in self._clients:
            self._clients[id(model)] = Client(model)
        with own_traffic():
            response = await self._clients[id(model)].send(
                chat.PATH, body, on_event, _MeteredLimit(meter, model)
            )
        if self._adds_prices:
            _add_price(response, model)
        return response


def _add_price(response: Response, model: Model) -> None:
    from agentbench.runner.live.prices import listed_cost

    with suppress(ModelError):  # The worker meets it too.
        reply = chat.read_reply(response)
        if reply.model and reply.input_tokens is not None and reply.output_tokens is not None:
            url = model.url(chat.PATH).partition("?")[0]
            response.cost, response.is_priced = listed_cost(model.provider, model.id, url, reply), True
