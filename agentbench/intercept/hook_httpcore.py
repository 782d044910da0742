"""Intercepts httpx and httpx2, at the connection pool that their real transports send through.

Mock transports, instrumentation and a cassette of the user's own all lie above this point.
"""

import copy
from collections.abc import AsyncIterator, Iterator
from functools import partial
from types import ModuleType
from typing import Any

from agentbench.intercept.messages import (
    AsyncHttpResponse,
    HttpResponse,
    TimedOut,
    as_raw,
    as_text,
    raw_request_of,
    url_of,
)
from agentbench.intercept.patching import Function, wrap
from agentbench.intercept.relay import relay, relay_async
from agentbench.intercept.scope import own_traffic, watched
from agentbench.intercept.upstream import decompressed, decompressed_async
from agentbench.wire import Request


def install(core: ModuleType) -> None:
    wrap(core.ConnectionPool, "handle_request", partial(_handle, core))
    wrap(core.AsyncConnectionPool, "handle_async_request", partial(_handle_async, core))


def _handle(core: ModuleType, handle: Function, pool: Any, request: Any) -> Any:
    if not watched() or not _is_http(request):
        return handle(pool, request)
    body = b"".join(request.stream)
    request = _with_body(core, request, body)

    def send() -> HttpResponse:
        real = handle(pool, request)
        headers = as_text(real.headers)
        return HttpResponse(real.status, headers, decompressed(headers, real.iter_stream()), real.close)

    try:
        answer = relay(_request(request, body), send)
    except TimedOut as error:
        raise core.ReadTimeout(str(error)) from error
    except ConnectionError as error:
        raise core.ConnectError(str(error)) from error
    if answer is None:
        with own_traffic():
            return handle(pool, request)
    return core.Response(answer.status, headers=as_raw(answer.headers), content=_Stream(core, answer))


async def _handle_async(core: ModuleType, handle: Function, pool: Any, request: Any) -> Any:
    if not watched() or not _is_http(request):
        return await handle(pool, request)
    body = b"".join([chunk async for chunk in request.stream])
    request = _with_body(core, request, body)

    async def send() -> AsyncHttpResponse:
        real = await handle(_single_use(pool), request)
        headers = as_text(real.headers)
        return AsyncHttpResponse(
            real.status, headers, decompressed_async(headers, real.aiter_stream()), real.aclose
        )

    try:
        answer = await relay_async(_request(request, body), send)
    except TimedOut as error:
        raise core.ReadTimeout(str(error)) from error
    except ConnectionError as error:
        raise core.ConnectError(str(error)) from error
    if answer is None:
        with own_traffic():
            return await handle(_single_use(pool), request)
    return core.Response(answer.status, headers=as_raw(answer.headers), content=_AsyncStream(core, answer))


def _single_use(pool: Any) -> Any:
    """Return a pool with the same TLS and proxy settings, which keeps no connection.

    A connection belongs to one event loop, and a module-level client may meet a new loop in each case.
    """
    twin = copy.copy(pool)
    twin._connections, twin._requests, twin._max_keepalive_connections = [], [], 0
    return twin


def _is_http(request: Any) -> bool:
    """Return whether the URL is one for us. httpcore has its own error for any other."""
    return request.url.scheme in (b"http", b"https", b"ws", b"wss")


def _with_body(core: ModuleType, request: Any, body: bytes) -> Any:
    return core.Request(
        request.method, request.url, headers=request.headers, content=body, extensions=request.extensions
    )


def _request(request: Any, body: bytes) -> Request:
    url = request.url
    address = url_of(url.scheme.decode(), url.host.decode(), url.port, url.target.decode())
    return raw_request_of(request.method.decode(), address, request.headers, body)


class _Stream:
    def __init__(self, core: ModuleType, answer: HttpResponse) -> None:
        self._core, self._chunks, self.close = core, answer.chunks, answer.close

    def __iter__(self) -> Iterator[bytes]:
        try:
            yield from self._chunks
        except ConnectionError as error:
            raise self._core.ReadError(str(error)) from error


class _AsyncStream:
    def __init__(self, core: ModuleType, answer: AsyncHttpResponse) -> None:
        self._core, self._chunks, self.aclose = core, answer.chunks, answer.close

    async def __aiter__(self) -> AsyncIterator[bytes]:
        try:
            async for chunk in self._chunks:
                yield chunk
        except ConnectionError as error:
            raise self._core.ReadError(str(error)) from error
