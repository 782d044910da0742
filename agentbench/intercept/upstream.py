"""Sends the requests that the agent's own client cannot: redirected ones, and those of child processes.

The agent's client would bring its proxy and its client certificate, which are meant for another origin.
"""

from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, ExitStack, contextmanager
from functools import cache
from typing import Any

from agentbench.intercept.messages import (
    AsyncHttpResponse,
    ForwardFailed,
    Headers,
    HttpResponse,
    as_text,
    end_to_end,
    header,
)
from agentbench.wire import Request, encode_body

_TIMEOUT_SECONDS = 600  # as in the SDKs


def send(request: Request, content: bytes | None = None) -> HttpResponse:
    """Send the request, with `content` if its body has to stay the same to the byte."""
    import httpx2

    with ExitStack() as stack, _as_forward_failed():
        client = stack.enter_context(httpx2.Client(**_settings()))
        real = stack.enter_context(client.stream(**_arguments(request, content)))
        return HttpResponse(real.status_code, as_text(real.headers.raw), _chunks(real), stack.pop_all().close)


async def send_async(request: Request) -> AsyncHttpResponse:
    import httpx2

    async with AsyncExitStack() as stack:
        with _as_forward_failed():
            client = await stack.enter_async_context(httpx2.AsyncClient(**_settings()))
            real = await stack.enter_async_context(client.stream(**_arguments(request, None)))
        headers = as_text(real.headers.raw)
        return AsyncHttpResponse(real.status_code, headers, _chunks_async(real), stack.pop_all().aclose)


def decompressed(headers: Headers, chunks: Iterator[bytes]) -> Iterator[bytes]:
    return _chunks(_compressed(headers, chunks)) if header(headers, "content-encoding") else chunks


def decompressed_async(headers: Headers, chunks: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
    return _chunks_async(_compressed(headers, chunks)) if header(headers, "content-encoding") else chunks


def _compressed(headers: Headers, chunks: Iterator[bytes] | AsyncIterator[bytes]) -> Any:
    import httpx2

    encoding = {"content-encoding": header(headers, "content-encoding")}
    return httpx2.Response(200, headers=encoding, content=chunks)


@cache
def _settings() -> dict[str, Any]:
    import httpx2

    return {"verify": httpx2.create_ssl_context(), "timeout": _TIMEOUT_SECONDS}


def _arguments(request: Request, content: bytes | None) -> dict[str, Any]:
    headers = end_to_end(request.headers.items(), "accept-encoding")  # httpx2 names what it can read
    return {
        "method": request.method,
        "url": request.url,
        "headers": [(name, value.encode("latin-1")) for name, value in headers],
        "content": encode_body(request.body) if content is None else content,
    }


def _chunks(real: Any) -> Iterator[bytes]:
    with _as_forward_failed():
        yield from real.iter_bytes()


async def _chunks_async(real: Any) -> AsyncIterator[bytes]:
    with _as_forward_failed():
        async for chunk in real.aiter_bytes():
            yield chunk


@contextmanager
def _as_forward_failed() -> Iterator[None]:
    """Turn httpx2's errors, which the agent's library does not know, into a ConnectionError."""
    import httpx2

    try:
        yield
    except httpx2.RequestError as error:
        raise ForwardFailed(str(error) or type(error).__name__) from error
