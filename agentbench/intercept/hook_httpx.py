"""Intercepts httpx and httpx2, at httpcore's connection pool, which their real transports send through.

Mock transports, instrumentation and a cassette of the user's own all lie above that point. The synchronous
transport has a hook of its own too, since going through httpcore would slow every fake case down.
"""

import copy
import os
import sys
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
    request_of,
    url_of,
)
from agentbench.intercept.patching import Function, is_wrapper, wrap
from agentbench.intercept.relay import relay, relay_async
from agentbench.intercept.scope import own_traffic, watched
from agentbench.intercept.upstream import decompressed, decompressed_async
from agentbench.wire import Request

_SCHEMES = (b"http", b"https", b"ws", b"wss")  # httpcore has its own error for any other.
_TLS_VARIABLES = ("SSL_CERT_FILE", "SSL_CERT_DIR", "SSLKEYLOGFILE")

_tls_contexts: dict[object, Any] = {}


def install_httpx(httpx: ModuleType) -> None:
    stream = type("Stream", (_Stream, httpx.SyncByteStream), {})
    wrap(httpx.HTTPTransport, "handle_request", partial(_handle_in_transport, httpx, stream))
    transports = sys.modules.get(httpx.HTTPTransport.__init__.__module__)
    if hasattr(transports, "create_ssl_context"):
        wrap(transports, "create_ssl_context", _shared_tls_context)


def install_httpcore(core: ModuleType) -> None:
    wrap(core.ConnectionPool, "handle_request", partial(_handle, core))
    wrap(core.AsyncConnectionPool, "handle_async_request", partial(_handle_async, core))


def _shared_tls_context(create: Function, *args: Any, **options: Any) -> Any:
    """Give one TLS context to all clients that cases make with the default certificates.

    Reading those takes 20 ms, which is most of a case whose agent makes a new client for each message.
    """
    if not watched() or args or options.get("verify") is not True or options.get("cert"):
        return create(*args, **options)
    key = (create, *options.items(), *map(os.environ.get, _TLS_VARIABLES))
    if key not in _tls_contexts:
        _tls_contexts[key] = create(**options)
    return _tls_contexts[key]


def _handle_in_transport(
    httpx: ModuleType, stream: type, handle: Function, transport: Any, request: Any
) -> Any:
    url = request.url
    if not watched() or url.scheme not in ("http", "https") or _is_mocked_below(transport):
        return handle(transport, request)

    def send() -> HttpResponse:
        real = handle(transport, request)
        return HttpResponse(real.status_code, as_text(real.headers.raw), real.iter_bytes(), real.close)

    address = url_of(url.scheme, url.raw_host.decode(), url.port, url.raw_path.decode())
    try:
        answer = relay(request_of(request.method, address, request.headers.raw, request.read()), send)
    except ConnectionError as error:
        raise _own_error(httpx, error) from error
    if answer is None:
        with own_traffic():
            return handle(transport, request)
    return httpx.Response(answer.status, headers=as_raw(answer.headers), stream=stream(httpx, answer))


def _is_mocked_below(transport: Any) -> bool:
    """Return whether a mock such as respx, or the user's own cassette, lies between httpx and httpcore."""
    return not is_wrapper(getattr(type(getattr(transport, "_pool", None)), "handle_request", None))


def _handle(core: ModuleType, handle: Function, pool: Any, request: Any) -> Any:
    if not watched() or request.url.scheme not in _SCHEMES:
        return handle(pool, request)
    ours, request = _read(core, request, b"".join(request.stream))

    def send() -> HttpResponse:
        real = handle(pool, request)
        headers = as_text(real.headers)
        return HttpResponse(real.status, headers, decompressed(headers, real.iter_stream()), real.close)

    try:
        answer = relay(ours, send)
    except ConnectionError as error:
        raise _own_error(core, error) from error
    if answer is None:
        with own_traffic():
            return handle(pool, request)
    return core.Response(answer.status, headers=as_raw(answer.headers), content=_Stream(core, answer))


async def _handle_async(core: ModuleType, handle: Function, pool: Any, request: Any) -> Any:
    if not watched() or request.url.scheme not in _SCHEMES:
        return await handle(pool, request)
    ours, request = _read(core, request, b"".join([chunk async for chunk in request.stream]))

    async def send() -> AsyncHttpResponse:
        real = await handle(_single_use(pool), request)
        headers = as_text(real.headers)
        chunks = decompressed_async(headers, real.aiter_stream())
        return AsyncHttpResponse(real.status, headers, chunks, real.aclose)

    try:
        answer = await relay_async(ours, send)
    except ConnectionError as error:
        raise _own_error(core, error) from error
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


def _read(core: ModuleType, request: Any, body: bytes) -> tuple[Request, Any]:
    """Return the request in our form, and a copy for httpcore, since its body could be read only once."""
    method, url, headers = request.method, request.url, request.headers
    address = url_of(url.scheme.decode(), url.host.decode(), url.port, url.target.decode())
    unread = core.Request(method, url, headers=headers, content=body, extensions=request.extensions)
    return request_of(method.decode(), address, headers, body), unread


def _own_error(library: ModuleType, error: ConnectionError) -> Any:
    return (library.ReadTimeout if isinstance(error, TimedOut) else library.ConnectError)(str(error))


class _Stream:
    def __init__(self, library: ModuleType, answer: HttpResponse) -> None:
        self._library, self._chunks, self.close = library, answer.chunks, answer.close

    def __iter__(self) -> Iterator[bytes]:
        try:
            yield from self._chunks
        except ConnectionError as error:
            raise self._library.ReadError(str(error)) from error


class _AsyncStream:
    def __init__(self, library: ModuleType, answer: AsyncHttpResponse) -> None:
        self._library, self._chunks, self.aclose = library, answer.chunks, answer.close

    async def __aiter__(self) -> AsyncIterator[bytes]:
        try:
            async for chunk in self._chunks:
                yield chunk
        except ConnectionError as error:
            raise self._library.ReadError(str(error)) from error
