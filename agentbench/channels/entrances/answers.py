"""What every entrance hands in and gets back, whatever its HTTP library."""

from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Iterator
from dataclasses import dataclass
from urllib.parse import urlsplit

from agentbench.wire import Request, decode_body

Headers = list[tuple[str, str]]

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


@dataclass(slots=True)
class Answer:
    """A response on its way to the agent."""

    status: int
    headers: Headers
    chunks: Iterator[bytes]  # decompressed
    close: Callable[[], None]


@dataclass(slots=True)
class AsyncAnswer:
    status: int
    headers: Headers
    chunks: AsyncIterator[bytes]
    close: Callable[[], Awaitable[None]]


def request_of(method: str, url: str, headers: Iterable[tuple[str, str]], content: bytes) -> Request:
    named = {name.lower(): value for name, value in headers}
    return Request(method, url, decode_body(content), dict(end_to_end(named.items(), "host")))


def end_to_end(headers: Iterable[tuple[str, str]], also_without: str) -> Headers:
    """The headers that still hold when a message is sent on by another connection."""
    return [pair for pair in headers if (name := pair[0].lower()) not in _OF_THE_HOP and name != also_without]


def as_text(headers: Iterable[tuple[object, object]]) -> Headers:
    return [(_text(name), _text(value)) for name, value in headers]


def _text(value: object) -> str:
    return value.decode("latin-1") if isinstance(value, bytes) else str(value)


def header(headers: Headers, wanted: str) -> str:
    return next((value for name, value in headers if name.lower() == wanted), "")


def url_of(scheme: str, host: str, port: int | None, target: str) -> str:
    """A URL that is the same text whichever library took it apart."""
    host = f"[{host}]" if ":" in host and not host.startswith("[") else host
    shown_port = "" if port in (None, _DEFAULT_PORTS.get(scheme)) else f":{port}"
    return f"{scheme}://{host}{shown_port}{target}"


def address_of(url: str) -> tuple[str, int]:
    parts = urlsplit(url)
    return parts.hostname or "", parts.port or _DEFAULT_PORTS.get(parts.scheme, 0)
