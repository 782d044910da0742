"""The harness's own connections to live models, on a loop that no user's code can block."""

from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from agentbench.agents import EventLoop
from agentbench.intercept import own_traffic
from agentbench.intercept.clock import real_time
from agentbench.runner.live.meter import Pace
from agentbench.wire import Event, Response, chat

if TYPE_CHECKING:
    from concurrent.futures import Future

    from agentbench.providers import Client, Model


class Network:
    def __init__(self) -> None:
        self._loop = EventLoop()
        self._clients: dict[int, Client] = {}

    def send(
        self, model: "Model", body: dict[str, Any], on_event: Callable[[Event], None] | None
    ) -> "Future[Response]":
        return self._loop.submit(self._send(model, body, on_event))

    def close(self) -> None:
        for client in self._clients.values():
            with suppress(TimeoutError):
                self._loop.submit(client.aclose()).result(1)
        self._loop.close()

    async def _send(
        self, model: "Model", body: dict[str, Any], on_event: Callable[[Event], None] | None
    ) -> Response:
        if id(model) not in self._clients:
            from agentbench.providers import Client

            self._clients[id(model)] = Client(model, Pace(model))
        real_time()
        with own_traffic():
            return await self._clients[id(model)].send(chat.PATH, body, on_event)
