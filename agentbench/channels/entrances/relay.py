"""One request's way through the current channel: served, forwarded, let pass or refused."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress

from agentbench.channels.channel import Channel, Exchange, current
from agentbench.channels.entrances import upstream
from agentbench.channels.entrances.answers import Answer, AsyncAnswer, Headers, address_of, end_to_end, header
from agentbench.channels.entrances.scope import own_traffic, refusal
from agentbench.channels.entrances.tee import Tee
from agentbench.wire import ModelError, Request, Response, encode_body, encode_event


def relay(request: Request, send: Callable[[], Answer]) -> Answer | None:
    """The answer to a request, or None if its host is always allowed and the caller is to send it.

    `send` forwards the request as it stands. A refusal, or a failure of ours, is a ConnectionError.
    """
    channel, exchange = _begin(request)
    if exchange.response is not None:
        return served(exchange.response)
    if exchange.passthrough:
        return None
    time.sleep(channel.pause(exchange))
    tee = Tee(channel, exchange)
    with _abandoning(tee), own_traffic():
        real = send() if exchange.outgoing is request else upstream.send(exchange.outgoing)
    tee.open(real.status, real.headers)

    def pull() -> bytes | None:
        with _abandoning(tee):
            return tee.feed(next(real.chunks, None))

    def close() -> None:
        try:
            with suppress(Exception):  # the channel has been told
                while tee.wants_the_rest:
                    pull()
        finally:
            tee.stop()
            real.close()

    if tee.streams:
        return Answer(real.status, tee.headers, iter(pull, None), close)
    try:
        body = list(iter(pull, None))  # at once, since the agent may never read it
    finally:
        real.close()
    return Answer(real.status, _with_length(tee.headers, request, real.headers, body), iter(body), _nothing)


async def relay_async(request: Request, send: Callable[[], Awaitable[AsyncAnswer]]) -> AsyncAnswer | None:
    """As `relay`."""
    await asyncio.sleep(0)  # as a real request would, or an agent's loop could starve every other task
    channel, exchange = _begin(request)
    if exchange.response is not None:
        answer = served(exchange.response)
        return AsyncAnswer(answer.status, answer.headers, _each(answer.chunks), _nothing_async)
    if exchange.passthrough:
        return None
    with _abandoning(Tee(channel, exchange)):
        await asyncio.sleep(channel.pause(exchange))
    tee = Tee(channel, exchange)
    with _abandoning(tee), own_traffic():
        real = await (send() if exchange.outgoing is request else upstream.send_async(exchange.outgoing))
    tee.open(real.status, real.headers)

    async def pull() -> bytes | None:
        with _abandoning(tee):
            return tee.feed(await anext(real.chunks, None))

    async def chunks() -> AsyncIterator[bytes]:
        while (chunk := await pull()) is not None:
            yield chunk

    async def close() -> None:
        try:
            with suppress(Exception):
                while tee.wants_the_rest:
                    await pull()
        finally:
            tee.stop()
            await real.close()

    if tee.streams:
        return AsyncAnswer(real.status, tee.headers, chunks(), close)
    try:
        body = [chunk async for chunk in chunks()]
    finally:
        await real.close()
    headers = _with_length(tee.headers, request, real.headers, body)
    return AsyncAnswer(real.status, headers, _each(iter(body)), _nothing_async)


def served(response: Response) -> Answer:
    headers = end_to_end(response.headers.items(), "content-encoding")
    if response.events is not None:
        kind, chunks = "text/event-stream", [encode_event(event) for event in response.events]
    else:
        kind = "application/json" if isinstance(response.body, dict | list) else "text/plain; charset=utf-8"
        chunks = [encode_body(response.body)]
        headers.append(("content-length", str(len(chunks[0]))))
    if not header(headers, "content-type"):
        headers.append(("content-type", kind))
    return Answer(response.status, headers, iter(chunks), _nothing)


def _begin(request: Request) -> tuple[Channel, Exchange]:
    channel = current.get()
    host, port = address_of(request.url)
    if channel is None:
        raise refusal(f"a request to {host}:{port}")
    if request.headers.get("upgrade", "").lower() == "websocket" and not channel.hosts.allows(host, port):
        raise refusal(f"a WebSocket to {host}:{port}")  # which no cassette could hold
    return channel, channel.begin(request)


@contextmanager
def _abandoning(tee: Tee) -> Iterator[None]:
    try:
        yield
    except ModelError as error:  # too large
        tee.fail(error)
        raise ConnectionError(str(error)) from error
    except asyncio.CancelledError as error:
        if tee.streams:
            tee.stop()
        else:
            tee.fail(error)
        raise
    except BaseException as error:
        tee.fail(error)
        raise


def _with_length(headers: Headers, request: Request, real: Headers, body: list[bytes]) -> Headers:
    stated = header(real, "content-length") if request.method == "HEAD" else ""
    return [*headers, ("content-length", stated or str(sum(map(len, body))))]


async def _each(chunks: Iterator[bytes]) -> AsyncIterator[bytes]:
    for chunk in chunks:
        yield chunk


def _nothing() -> None:
    pass


async def _nothing_async() -> None:
    pass
