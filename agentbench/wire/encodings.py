"""The three ways to stream events: server-sent events, JSON lines, and Amazon's binary event stream."""

import re
import struct
from codecs import BOM_UTF8
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple
from zlib import crc32

from agentbench.wire.bodies import decode_body, encode_body, parse_text
from agentbench.wire.failures import ModelError, check_size
from agentbench.wire.records import Event, Response

AWS_EXTRA = "Install it with `pip install botocore`, or with agentbench's extra `bedrock`."
MAX_STREAM_LINES = 1_000_000  # Tiny events would use up the memory before they reach the limit of bytes.
_STRING = 7  # Amazon's code for a header whose value is text


class StreamParser:
    """Reads one stream, however it is cut into chunks."""

    _size = _lines = 0

    def feed(self, chunk: bytes) -> list[Event]:
        """Return the events that this chunk completes. Raise ModelError once the stream is too long."""
        self._size += len(chunk)
        self._lines += chunk.count(b"\n")
        check_size(self._size)
        if self._lines > MAX_STREAM_LINES:
            raise ModelError(f"The stream is longer than the limit of {MAX_STREAM_LINES:,} lines.")
        return self._parse(chunk)

    def _parse(self, chunk: bytes) -> list[Event]:
        raise NotImplementedError


class EventParser(StreamParser):
    """Reads server-sent events."""

    def __init__(self) -> None:
        self._line = bytearray()
        self._after_cr = False
        self._name: str | None = None
        self._data: list[bytes] = []

    def _parse(self, chunk: bytes) -> list[Event]:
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
                events.append(Event(_data_of(b"\n".join(self._data)), self._name))
            self._name, self._data = None, []


def _data_of(payload: bytes | bytearray) -> Any:
    """Parse an event's data. Unlike a body, it is text even if it is empty or is not UTF-8."""
    return parse_text(payload.decode(errors="replace"))


def encode_event(event: Event) -> bytes:
    head = f"event: {event.name}\n".encode() if event.name else b""
    return head + b"data: " + re.sub(rb"\r\n?|\n", b"\ndata: ", encode_body(event.data)) + b"\n\n"


class _LineParser(StreamParser):
    def __init__(self) -> None:
        self._rest = bytearray()

    def _parse(self, chunk: bytes) -> list[Event]:
        self._rest += chunk
        lines: list[bytearray] = []
        if b"\n" in chunk:
            *lines, self._rest = self._rest.split(b"\n")
        # The last line need not end in a newline.
        if chunk.endswith(b"}") and isinstance(decode_body(bytes(self._rest)), dict):
            lines, self._rest = [*lines, self._rest], bytearray()
        return [Event(_data_of(line)) for line in lines if line.strip()]


class _AmazonParser(StreamParser):
    def __init__(self) -> None:
        try:
            from botocore.eventstream import EventStreamBuffer
        except ImportError:
            raise ModelError("Reading Bedrock's stream needs botocore.", hint=AWS_EXTRA) from None
        self._buffer = EventStreamBuffer()

    def _parse(self, chunk: bytes) -> list[Event]:
        from botocore.eventstream import ParserError

        self._buffer.add_data(chunk)
        try:
            return [_amazon_event(message.headers, message.payload) for message in self._buffer]
        except (ParserError, KeyError, ValueError, struct.error) as error:
            raise ModelError(f"The model's stream is damaged: {error}") from None


def _amazon_event(headers: dict[str, str], payload: bytes) -> Event:
    if headers.get(":message-type") == "error":
        return Event({"code": headers.get(":error-code"), "message": headers.get(":error-message")}, "error")
    data = _data_of(payload)
    if isinstance(data, dict):
        data.pop("p", None)  # random padding
    return Event(data, headers.get(":event-type") or headers.get(":exception-type"))


def _encode_amazon(event: Event) -> bytes:
    """Frame an event. botocore only decodes."""
    name, payload = event.name or "", encode_body(event.data)
    if name == "error":
        fields = {"error-code": event.data["code"], "error-message": event.data["message"]}
        fields, payload = fields | {"message-type": "error"}, b""
    else:
        kind = "exception" if name.endswith("Exception") else "event"
        fields = {f"{kind}-type": name, "content-type": "application/json", "message-type": kind}
    headers = b"".join(_header(f":{key}".encode(), encode_body(value)) for key, value in fields.items())
    prelude = struct.pack(">II", 16 + len(headers) + len(payload), len(headers))
    return _with_checksum(_with_checksum(prelude) + headers + payload)


def _header(name: bytes, value: bytes) -> bytes:
    return bytes([len(name)]) + name + struct.pack(">BH", _STRING, len(value)) + value


def _with_checksum(content: bytes) -> bytes:
    return content + struct.pack(">I", crc32(content))


def _encode_line(event: Event) -> bytes:
    return encode_body(event.data) + b"\n"


class StreamEncoding(NamedTuple):
    """How the events of a stream are written as bytes, and read back."""

    content_type: str
    parser: Callable[[], StreamParser]
    encode: Callable[[Event], bytes]

    def response(self, events: list[Event]) -> Response:
        charset = "; charset=utf-8" if self.content_type.startswith("text/") else ""
        return Response(200, None, {"content-type": self.content_type + charset}, events)

    def with_events(self, response: Response) -> Response:
        """Split a stream that was kept as one body, as it is under an unexpected content type."""
        return replace(response, body=None, events=self.parser().feed(encode_body(response.body)))


SERVER_SENT_EVENTS = StreamEncoding("text/event-stream", EventParser, encode_event)
JSON_LINES = StreamEncoding("application/x-ndjson", _LineParser, _encode_line)
AMAZON_EVENTS = StreamEncoding("application/vnd.amazon.eventstream", _AmazonParser, _encode_amazon)
ENCODINGS = (SERVER_SENT_EVENTS, JSON_LINES, AMAZON_EVENTS)
