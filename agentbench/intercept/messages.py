"""The requests and responses that every hook exchanges with the relay, whatever its HTTP library."""

from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache

from agentbench.wire import Request, Response, decode_body, encode_body, encode_stream

Headers = list[tuple[str, str]]

REFUSED_HEADER = "x-agentbench-refused"  # on the loopback server's own refusals; it holds the reason

_DEFAULT_PORTS = {"http": 80, "https": 443, "ws": 80, "wss": 443}
# These describe one connection's bytes, not the message.
_OF_THE_HOP = {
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
    """A response on its way to the agent."""

    status: int
    headers: Headers
    chunks: Iterator[bytes]  # decompressed
    close: Callable[[], None]


@dataclass(slots=True)
class AsyncHttpResponse:
    status: int
    headers: Headers
    chunks: AsyncIterator[bytes]
    close: Callable[[], Awaitable[None]]


def request_of(method: str, url: str, headers: Iterable[tuple[str, str]], content: bytes) -> Request:
    named = {name.lower(): value for name, value in headers}
    return Request(method, url, decode_body(content), dict(end_to_end(named.items(), "host")))


def raw_request_of(method: str, url: str, headers: Iterable[tuple[bytes, bytes]], content: bytes) -> Request:
    return Request(method, url, decode_body(content), dict(filter(None, map(_request_header, headers))))


@lru_cache(maxsize=256)  # A client sends nearly the same headers each time.
def _request_header(pair: tuple[bytes, bytes]) -> tuple[str, str] | None:
    name = pair[0].decode("latin-1").lower()
    return None if name in _OF_THE_HOP or name == "host" else (name, pair[1].decode("latin-1"))


def as_raw(headers: Headers) -> list[tuple[bytes, bytes]]:
    return [(name.encode(), value.encode("latin-1", "replace")) for name, value in headers]


def end_to_end(headers: Iterable[tuple[str, str]], also_without: str) -> Headers:
    """Return the headers that still hold when a message is sent on by another connection."""
    return [pair for pair in headers if (name := pair[0].lower()) not in _OF_THE_HOP and name != also_without]


def as_text(headers: Iterable[tuple[object, object]]) -> Headers:
    return [(_text(name), _text(value)) for name, value in headers]


def _text(value: object) -> str:
    return value.decode("latin-1") if isinstance(value, bytes) else str(value)


def header(headers: Headers, wanted: str) -> str:
    return next((value for name, value in headers if name.lower() == wanted), "")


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
    else:
        kind = "application/json" if isinstance(response.body, dict | list) else "text/plain; charset=utf-8"
        chunks = [encode_body(response.body)]
    if not header(headers, "content-type"):
        headers.append(("content-type", kind))
    if response.events is not None:
        return HttpResponse(response.status, headers, iter(chunks), lambda: None)
    return whole(response.status, headers, chunks[0], method, response.headers.get("content-length", ""))


def whole(status: int, headers: Headers, content: bytes, method: str, stated_length: str) -> HttpResponse:
    """Return a response of known length. A response to a HEAD request states the length, and has no body."""
    length = (method == "HEAD" and stated_length) or str(len(content))
    chunks = [] if method == "HEAD" else [content]
    return HttpResponse(status, [*headers, ("content-length", length)], iter(chunks), lambda: None)


def as_async(answer: HttpResponse) -> AsyncHttpResponse:
    """Wrap a response whose chunks are at hand, so that reading them does not block the loop."""

    async def chunks() -> AsyncIterator[bytes]:
        for chunk in answer.chunks:
            yield chunk

    async def close() -> None:
        answer.close()

    return AsyncHttpResponse(answer.status, answer.headers, chunks(), close)
