"""Takes a request to the current channel, and then serves it, forwards it, lets it pass or refuses it."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import suppress
from dataclasses import replace

from agentbench.channels.channel import Channel
from agentbench.channels.endpoints import is_for_provider
from agentbench.channels.exchanges import Exchange
from agentbench.channels.routes import address
from agentbench.intercept import upstream
from agentbench.intercept.messages import (
    AsyncHttpResponse,
    ForwardFailed,
    HttpResponse,
    TimedOut,
    as_async,
    served,
)
from agentbench.intercept.parent import send_to_parent
from agentbench.intercept.refusals import refusal
from agentbench.intercept.scope import current_channel, current_hosts, own_traffic, state
from agentbench.intercept.tee import Tee
from agentbench.intercept.telemetry import acknowledgement, is_telemetry
from agentbench.wire import Request, Response, format_of


def relay(
    request: Request, send: Callable[[], HttpResponse], channel: Channel | None = None
) -> HttpResponse | None:
    """Return the response to a request, or None if its host is always allowed and the caller is to send it.

    `send` forwards the request as it stands. Raises Refused, ForwardFailed, or what `send` does.
    """
    if state.parent and not (_may_pass(request) or is_telemetry(request)):
        return send_to_parent(state.parent, request)
    channel = channel or current_channel()
    exchange = _begin(request, channel)
    if exchange.response is not None:
        if exchange.response.rank and channel and channel.player:
            channel.player.arrival.wait(exchange.response.rank)
        return _served(exchange.response, request)
    if exchange.passthrough or channel is None:
        return None
    tee = Tee(channel, exchange)
    with tee.reporting_errors(), own_traffic():
        channel.wait(exchange)
        tee.start()
        real = send() if exchange.outgoing is request else upstream.send(_authorized(exchange, channel))
    tee.open(real.status, real.headers)
    return _teed(real, tee)


def _served(response: Response, request: Request) -> HttpResponse:
    if response.loss == "timeout":
        raise TimedOut("the request timed out in the recording")
    if response.loss:
        raise ForwardFailed("the connection failed in the recording")
    return served(response, request.method)


def _authorized(exchange: Exchange, channel: Channel) -> Request:
    """Sign a redirected request only as it leaves, so that a replay needs no credentials."""
    if isinstance(exchange.model, str):
        return exchange.outgoing
    request = exchange.model.authorize(exchange.outgoing)
    if channel.routes.redactor:  # An error may quote them.
        channel.routes.redactor.learn_headers(request.headers)
    return request


def _teed(real: HttpResponse, tee: Tee) -> HttpResponse:
    def pull() -> bytes | None:
        with tee.reporting_errors():
            chunk = tee.feed(next(real.chunks, None))
            while chunk and tee.awaits_usage:
                chunk += tee.feed(next(real.chunks, None)) or b""
            return chunk

    def close() -> None:
        try:
            with suppress(Exception):  # The channel has been told of it.
                while tee.wants_the_rest:
                    pull()
        finally:
            tee.stop()
            real.close()

    if tee.streams:
        return HttpResponse(real.status, tee.headers, iter(pull, None), close)
    try:
        while pull() is not None:  # at once, since the agent may never read it
            pass
    finally:
        real.close()
    return tee.whole()


async def relay_async(
    request: Request, send: Callable[[], Awaitable[AsyncHttpResponse]]
) -> AsyncHttpResponse | None:
    """Do what `relay` does, for an asynchronous client."""
    import anyio  # since the agent may run under trio

    await anyio.sleep(0)  # as a real request would, or an agent's loop could starve every other task
    if state.parent and not (_may_pass(request) or is_telemetry(request)):
        return as_async(send_to_parent(state.parent, request))
    channel = current_channel()
    exchange = _begin(request, channel)
    if exchange.response is not None:
        if exchange.response.rank and channel and channel.player:
            await channel.player.arrival.wait_async(exchange.response.rank)
        return as_async(_served(exchange.response, request))
    if exchange.passthrough or channel is None:
        return None
    if exchange.cancelled and exchange.cancelled.events:
        begun = served(replace(exchange.cancelled, status=200), request.method)
        return _until_cancelled(as_async(begun), channel, exchange)
    tee = Tee(channel, exchange)
    with tee.reporting_errors(), own_traffic():
        await channel.wait_async(exchange)
        tee.start()
        real = await (
            send() if exchange.outgoing is request else upstream.send_async(_authorized(exchange, channel))
        )
    tee.open(real.status, real.headers)
    return await _teed_async(real, tee)


def _until_cancelled(begun: AsyncHttpResponse, channel: Channel, exchange: Exchange) -> AsyncHttpResponse:
    """Replay a stream as far as it came before the agent cancelled it, and then wait for that."""

    async def chunks() -> AsyncIterator[bytes]:
        async for chunk in begun.chunks:
            yield chunk
        await channel.wait_async(exchange)

    return replace(begun, chunks=chunks())


async def _teed_async(real: AsyncHttpResponse, tee: Tee) -> AsyncHttpResponse:
    async def pull() -> bytes | None:
        with tee.reporting_errors():
            chunk = tee.feed(await anext(real.chunks, None))
            while chunk and tee.awaits_usage:
                chunk += tee.feed(await anext(real.chunks, None)) or b""
            return chunk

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
        return AsyncHttpResponse(real.status, tee.headers, chunks(), close)
    try:
        while await pull() is not None:
            pass
    finally:
        await real.close()
    return as_async(tee.whole())


def _begin(request: Request, channel: Channel | None) -> Exchange:
    if request.headers.get("upgrade", "").lower() == "websocket":  # No cassette could hold it.
        host, port = address(request.url.replace("wss:", "https:", 1))
        if not current_hosts().allows(host, port):
            raise refusal(f"a WebSocket to {host}:{port}")
        return Exchange(request, passthrough=True)
    if is_telemetry(request):
        if current_hosts().allows(*address(request.url)):
            return Exchange(request, passthrough=True)
        return Exchange(request, response=acknowledgement(request))
    if channel and not state.parent:
        return channel.begin(request)
    if not _may_pass(request):
        raise refusal("a request to {}:{}".format(*address(request.url)))
    return Exchange(request, passthrough=True)


def _may_pass(request: Request) -> bool:
    """Return whether the request may leave without asking a channel. A model request never may."""
    return current_hosts().allows(*address(request.url)) and not (
        format_of(request) or is_for_provider(request)
    )
