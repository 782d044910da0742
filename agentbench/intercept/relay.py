"""One request's way through the current channel: served, forwarded, let pass or refused."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import suppress

from agentbench.channels.channel import Channel, current
from agentbench.channels.exchanges import Exchange
from agentbench.channels.routes import address
from agentbench.intercept import upstream
from agentbench.intercept.answers import Answer, AsyncAnswer, as_async, served
from agentbench.intercept.scope import own_traffic, refusal
from agentbench.intercept.tee import Tee
from agentbench.wire import Request


def relay(request: Request, send: Callable[[], Answer]) -> Answer | None:
    """The answer to a request, or None if its host is always allowed and the caller is to send it.

    `send` forwards the request as it stands. Raises Refused, Broken, or what `send` does.
    """
    channel, exchange = _begin(request)
    if exchange.response is not None:
        return served(exchange.response, request.method)
    if exchange.passthrough:
        return None
    tee = Tee(channel, exchange)
    with tee.watching(), own_traffic():
        channel.wait(exchange)
        tee.start()
        real = send() if exchange.outgoing is request else upstream.send(exchange.outgoing)
    tee.open(real.status, real.headers)
    return _teed(real, tee)


def _teed(real: Answer, tee: Tee) -> Answer:
    def pull() -> bytes | None:
        with tee.watching():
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
        while pull() is not None:  # at once, since the agent may never read it
            pass
    finally:
        real.close()
    return tee.whole()


async def relay_async(request: Request, send: Callable[[], Awaitable[AsyncAnswer]]) -> AsyncAnswer | None:
    """As `relay`."""
    await asyncio.sleep(0)  # as a real request would, or an agent's loop could starve every other task
    channel, exchange = _begin(request)
    if exchange.response is not None:
        return as_async(served(exchange.response, request.method))
    if exchange.passthrough:
        return None
    tee = Tee(channel, exchange)
    with tee.watching(), own_traffic():
        await channel.wait_async(exchange)
        tee.start()
        real = await (send() if exchange.outgoing is request else upstream.send_async(exchange.outgoing))
    tee.open(real.status, real.headers)
    return await _teed_async(real, tee)


async def _teed_async(real: AsyncAnswer, tee: Tee) -> AsyncAnswer:
    async def pull() -> bytes | None:
        with tee.watching():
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
        while await pull() is not None:
            pass
    finally:
        await real.close()
    return as_async(tee.whole())


def _begin(request: Request) -> tuple[Channel, Exchange]:
    channel = current.get()
    if channel is None:
        raise refusal("a request to {}:{}".format(*address(request.url)))
    if request.headers.get("upgrade", "").lower() == "websocket":  # which no cassette could hold
        host, port = address(request.url.replace("wss:", "https:", 1))
        if not channel.hosts.allows(host, port):
            raise refusal(f"a WebSocket to {host}:{port}")
        return channel, Exchange(request, passthrough=True)
    return channel, channel.begin(request)
