"""Intercepts aiohttp, with a client middleware that comes after the user's own."""

import asyncio
import errno
from collections.abc import AsyncIterator
from functools import partial
from types import ModuleType
from typing import Any

from agentbench.channels.exchanges import Refused
from agentbench.intercept.framing import Framing
from agentbench.intercept.guard import check_connection
from agentbench.intercept.messages import (
    AsyncHttpResponse,
    ForwardFailed,
    TimedOut,
    as_text,
    request_of,
    url_of,
)
from agentbench.intercept.patching import Function, wrap
from agentbench.intercept.relay import relay_async
from agentbench.intercept.scope import own_traffic, watched
from agentbench.intercept.upstream import decompressed_async


def install(aiohttp: ModuleType) -> None:
    wrap(aiohttp.BaseConnector, "connect", _connect)
    if hasattr(aiohttp, "ClientMiddlewareType"):  # since 3.12
        wrap(aiohttp.ClientSession, "_request", partial(_request, aiohttp))


async def _connect(connect: Function, connector: Any, req: Any, *args: Any, **kwargs: Any) -> Any:
    """Check a request that bypassed the middleware, since it could reuse an open connection."""
    check_connection(req.url.raw_host, req.url.port)
    return await connect(connector, req, *args, **kwargs)


async def _request(aiohttp: ModuleType, request: Function, session: Any, *args: Any, **options: Any) -> Any:
    if watched():
        theirs = session._middlewares if options.get("middlewares") is None else options["middlewares"]
        decompress = options.get("auto_decompress")
        ours = partial(_middleware, aiohttp, session.auto_decompress if decompress is None else decompress)
        options["middlewares"] = (*(theirs or ()), ours)
    return await request(session, *args, **options)


async def _middleware(aiohttp: ModuleType, decompresses: bool, request: Any, handler: Function) -> Any:
    body = await request.body.as_bytes() if request.body else b""

    async def send() -> AsyncHttpResponse:
        real = await handler(request)
        headers = as_text(real.raw_headers)
        chunks: AsyncIterator[bytes] = real.content.iter_any()

        async def close() -> None:
            real.close()

        chunks = chunks if decompresses else decompressed_async(headers, chunks)
        return AsyncHttpResponse(real.status, headers, chunks, close)

    url = url_of(request.url.scheme, request.url.raw_host, request.url.port, request.url.raw_path_qs)
    try:
        answer = await relay_async(request_of(request.method, url, request.headers.items(), body), send)
    except TimedOut as error:
        raise aiohttp.ServerTimeoutError(str(error)) from error
    except (Refused, ForwardFailed) as error:
        reason = ConnectionRefusedError(errno.ECONNREFUSED, str(error))
        raise aiohttp.ClientConnectorError(request.connection_key, reason) from error
    if answer is None:
        with own_traffic():
            return await handler(request)
    return await _as_response(aiohttp, request, answer)


async def _as_response(aiohttp: ModuleType, request: Any, answer: AsyncHttpResponse) -> Any:
    """Have aiohttp parse the answer from a connection in memory, so that the response is a real one."""
    loop = asyncio.get_running_loop()
    protocol = aiohttp.client_proto.ResponseHandler(loop)
    protocol.connection_made(_Playback(protocol, answer, request.method))
    protocol.set_response_params(timer=request._timer, skip_payload=request.method == "HEAD")
    protocol.force_close()  # never pooled
    connection = aiohttp.connector.Connection(
        request.session.connector, request.connection_key, protocol, loop
    )
    bodiless = aiohttp.ClientRequest(
        request.method,
        request.original_url,
        headers=request.headers,
        response_class=request.response_class,
        session=request.session,
        traces=request._traces,
        loop=loop,
    )
    try:
        response = await bodiless.send(connection)
        return await response.start(connection)
    except BaseException:
        connection.close()
        raise


class _Playback(asyncio.Transport):
    """A transport that drops what is written to it, and receives an answer."""

    def __init__(self, protocol: asyncio.Protocol, answer: AsyncHttpResponse, method: str) -> None:
        super().__init__()
        self._task = asyncio.create_task(self._play(protocol, answer, Framing(answer, method)))

    async def _play(self, protocol: asyncio.Protocol, answer: AsyncHttpResponse, framing: Framing) -> None:
        failure = None
        try:
            protocol.data_received(framing.head)
            async for chunk in answer.chunks:
                protocol.data_received(framing.frame(chunk))
            protocol.data_received(framing.tail)
        except Exception as error:
            failure = error
        finally:
            await answer.close()
            protocol.connection_lost(failure)

    def close(self) -> None:
        if self._task is not asyncio.current_task(self._task.get_loop()):
            self._task.cancel()

    def is_closing(self) -> bool:
        return False

    def _ignore(self, *args: Any, **kwargs: Any) -> None:
        pass

    abort = close
    write = writelines = pause_reading = resume_reading = _ignore
