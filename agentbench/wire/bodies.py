"""Bodies and server-sent events, to and from bytes."""

import json
import re
from codecs import BOM_UTF8
from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

from agentbench.wire.failures import ModelError, check_size
from agentbench.wire.records import Event

MAX_STREAM_LINES = 1_000_000  # tiny events would use up the memory before they reach the limit of bytes

to_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


def decode_body(content: bytes) -> Any:
    """Parse a JSON object or array. Other content becomes text or stays bytes, and no content is None."""
    try:
        return _parse(content.decode()) if content else None
    except UnicodeDecodeError:
        return content


def encode_body(body: Any) -> bytes:
    """Reverse `decode_body`."""
    if body is None or isinstance(body, bytes):
        return body or b""
    # Half a surrogate pair has no UTF-8 form, and its backslash form is its JSON escape.
    return (body if isinstance(body, str) else to_json(body)).encode(errors="backslashreplace")


def encode_event(event: Event) -> bytes:
    head = f"event: {event.name}\n".encode() if event.name else b""
    return head + b"data: " + re.sub(rb"\r\n?|\n", b"\ndata: ", encode_body(event.data)) + b"\n\n"


def _parse(text: str) -> Any:
    try:
        return json.loads(text) if text.lstrip().startswith(("{", "[")) else text
    except (ValueError, RecursionError):
        return text


class EventParser:
    """Reads one stream of server-sent events, however it is cut into chunks."""

    def __init__(self) -> None:
        self._size = self._lines = 0
        self._line = bytearray()
        self._after_cr = False
        self._name: str | None = None
        self._data: list[bytes] = []

    def feed(self, chunk: bytes) -> list[Event]:
        """Return the events that this chunk completes. Raise ModelError past `MAX_BODY_BYTES` in all."""
        self._size += len(chunk)
        self._lines += chunk.count(b"\n")
        check_size(self._size)
        if self._lines > MAX_STREAM_LINES:
            raise ModelError(f"The stream is longer than the limit of {MAX_STREAM_LINES:,} lines.")
        events: list[Event] = []
        for piece in chunk.splitlines(keepends=True):
            ends_crlf = self._after_cr and piece == b"\n"
            self._after_cr = piece.endswith(b"\r")
            self._line += piece.rstrip(b"\r\n")
            if piece.endswith((b"\r", b"\n")) and not ends_crlf:
                self._take(bytes(self._line), events)
                self._line.clear()
        return events

    def _take(self, line: bytes, events: list[Event]) -> None:
        field, _, value = line.removeprefix(BOM_UTF8).partition(b":")
        if field == b"data":
            self._data.append(value.removeprefix(b" "))
        elif field == b"event":
            self._name = value.strip().decode(errors="replace") or None
        elif not line:
            if self._data:
                events.append(Event(_parse(b"\n".join(self._data).decode(errors="replace")), self._name))
            self._name, self._data = None, []


class StreamParser(Protocol):
    def feed(self, chunk: bytes) -> list[Event]: ...


class StreamEncoding(NamedTuple):
    """How the events of a stream are written as bytes, and read back."""

    content_type: str
    parser: Callable[[], StreamParser]
    encode: Callable[[Event], bytes]


SERVER_SENT_EVENTS = StreamEncoding("text/event-stream", EventParser, encode_event)
