"""Sends requests to a live model, and tries again where that can help."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Protocol

from agentbench.providers import retries
from agentbench.providers.model import Model
from agentbench.wire import Event, ModelError, Request, Response, encode_body, format_of

if TYPE_CHECKING:
    from agentbench.providers.connection import Connection


class RateLimit(Protocol):
    """A rate limit that several clients may share."""

    async def wait(self) -> None:
        """Return when the next attempt may start."""

    def slow_down(self, seconds: float) -> None:
        """The server answered 429, so send nothing for this long."""


class Client:
    """One model's connections, for use on one event loop."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self._connections: list[Connection] = []
        self._idle: list[Connection] = []

    async def send(
        self,
        path: str,
        body: dict[str, Any],
        on_event: Callable[[Event], None] | None = None,
        limit: RateLimit | None = None,
    ) -> Response:
        """Post the body as it is, and return the last attempt's response, whatever its status.

        Raises ModelError if the connection fails or breaks off. Nothing is tried again once `on_event` has
        had an event, since that cannot be taken back.
        """
        request = Request("POST", self.model.url(path, body.get("model")), body)
        content, handed_on, attempt = encode_body(body), False, 0

        def hand_on(event: Event) -> None:
            nonlocal handed_on
            if on_event:
                handed_on = True
                on_event(event)

        while True:
            if limit:
                await limit.wait()
            outcome = await self._post(request.url, content, hand_on)
            delay = None if handed_on else _delay(attempt, request, outcome, limit)
            attempt += 1
            if delay is None or delay > retries.MAX_DELAY or attempt == retries.ATTEMPTS:
                if isinstance(outcome, ModelError):
                    raise outcome
                return outcome
            is_paced = limit and isinstance(outcome, Response) and outcome.status == 429
            await _sleep(0 if is_paced else delay)

    async def aclose(self) -> None:
        connections, self._connections, self._idle = self._connections, [], []
        for connection in connections:
            await connection.aclose()

    async def _post(
        self, url: str, content: bytes, on_event: Callable[[Event], None]
    ) -> Response | ModelError:
        idle = self._idle
        connection = idle.pop() if idle else self._connect()
        try:
            return await connection.post(url, content, on_event)
        finally:
            idle.append(connection)

    def _connect(self) -> "Connection":
        from agentbench.providers.connection import Connection

        self.model.require_ready()
        self._connections.append(connection := Connection(self.model))
        return connection


def _delay(
    attempt: int, request: Request, outcome: Response | ModelError, limit: RateLimit | None
) -> float | None:
    """Return the seconds until the next attempt, or None if there is to be none."""
    if isinstance(outcome, ModelError) or _is_broken_stream(request, outcome):
        return retries.delay(attempt, None)
    if not retries.is_temporary(outcome):
        return None
    delay = retries.delay(attempt, outcome)
    if limit and outcome.status == 429:
        limit.slow_down(min(delay, retries.MAX_DELAY))
    return delay


def _is_broken_stream(request: Request, response: Response) -> bool:
    if response.events is not None and (wire := format_of(request)):
        try:
            wire.read_reply(response)
        except ModelError as error:
            return error.kind == "outage"
    return False


async def _sleep(seconds: float) -> None:
    import asyncio  # slow to import, and a replay needs none of it

    await asyncio.sleep(seconds)
