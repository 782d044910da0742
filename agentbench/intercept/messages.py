"""The requests and responses that every hook exchanges with the relay, whatever its HTTP library."""

from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from agentbench.wire import Request, Response, decode_body, encode_body, encode_stream

Headers = list[tuple[str, str]]

REFUSED_HEADER = "x-agentbench-refused"  # on the loopback server's own refusals; it holds the reason

_DEFAULT_PORTS = {"http": 80, "https": 443, "ws": 80, "wss": 443}
# These describe one connection's bytes, not the message.
_HOP_BY_HOP = {
    "connection",
    "content-length",
    "expect",
    "keep-alive",
    "proxy-authorization",
    "proxy-connection",
    "transfer-encoding",
}


class ForwardFailed(ConnectionError):
    """A forward failed on our side, so the agent's library has raised no error of its own."""


class TimedOut(ForwardFailed):
    """The request timed out when it was recorded, so it does in a replay."""


@dataclass(slots=True)
class HttpResponse:
    """A response as it is passed to the agent."""

    status: int
    headers: Headers
    chunks: Iterator[bytes]  # decompressed
    close: Callable[[], None] = lambda: None


@dataclass(slots=True)
class AsyncHttpResponse:
    status: int
    headers: Headers
    chunks: AsyncIterator[bytes]
    close: Callable[[], Awaitable[None]]


def request_of(method: str, url: str, headers: Iterable[tuple[Any, Any]], content: bytes) -> Request:
    """Build a request from a library's parts. The headers may be text or bytes."""
    return Request(method, url, decode_body(content), dict(filter(None, map(_request_header, headers))))


@lru_cache(maxsize=256)  # A client sends nearly the same headers each time.
def _request_header(pair: tuple[object, object]) -> tuple[str, str] | None:
    name = _text(pair[0]).lower()
    return None if name in _HOP_BY_HOP or name == "host" else (name, _text(pair[1]))


def as_raw(headers: Headers) -> list[tuple[bytes, bytes]]:
    return [(name.encode(), value.encode("latin-1", "replace")) for name, value in headers]


def end_to_end(headers: Iterable[tuple[str, str]], also_without: str = "") -> Headers:
    """Return the headers that still hold when a message is sent on by another connection."""
    return [pair for pair in headers if (name := pair[0].lower()) not in _HOP_BY_HOP and name != also_without]


def as_text(headers: Iterable[tuple[object, object]]) -> Headers:
    return [(_text(name), _text(value)) for name, value in headers]


def _text(value: object) -> str:
    return value.decode("latin-1") if isinstance(value, bytes) else str(value)


def header(headers: Headers, wanted: str) -> str:
    for name, value in headers:
        if name.lower() == wanted:
            return value
    return ""


def url_of(scheme: str, host: str, port: int | None, target: str) -> str:
    """Return a URL that is the same text whichever library took it apart."""
    host = f"[{host}]" if ":" in host and not host.startswith("[") else host
    shown_port = "" if port in (None, _DEFAULT_PORTS.get(scheme)) else f":{port}"
    return f"{scheme}://{host}{shown_port}{target}"


def served(response: Response, method: str) -> HttpResponse:
    """Return a fake, fixed or recorded response in the form that the hooks take."""
    headers = end_to_end(response.headers.items(), "content-encoding")
    if response.events is not None:
        kind, chunks = encode_stream(response)
        answer = HttpResponse(response.status, headers, iter(chunks))
    else:
        kind = "application/json" if isinstance(response.body, (dict, list)) else "text/plain; charset=utf-8"
        answer = whole(response, headers, encode_body(response.body), method)
    if not header(headers, "content-type"):
        answer.headers.append(("content-type", kind))
    return answer


def whole(response: Response, headers: Headers, content: bytes, method: str) -> HttpResponse:
    """Return a response of known length. A response to a HEAD request states the length, and has no body."""
    length, chunks = str(len(content)), [content]
    if method == "HEAD":
        length, chunks = response.headers.get("content-length") or length, []
    return HttpResponse(response.status, [*headers, ("content-length", length)], iter(chunks))


def as_async(answer: HttpResponse) -> AsyncHttpResponse:
    """Wrap a response whose chunks are at hand, so that reading them does not block the loop."""

    async def chunks() -> AsyncIterator[bytes]:
        for chunk in answer.chunks:
            yield chunk

    async def close() -> None:
        answer.close()

    return AsyncHttpResponse(answer.status, answer.headers, chunks(), close)
