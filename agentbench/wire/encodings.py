"""The streams that are not server-sent events: JSON lines, and Amazon's binary event stream."""

import struct
from dataclasses import replace
from zlib import crc32

from agentbench.wire.bodies import MAX_STREAM_LINES, StreamEncoding, decode_body, encode_body
from agentbench.wire.failures import ModelError, check_size
from agentbench.wire.records import Event, Response

AWS_EXTRA = "Install it with `pip install botocore`, or with agentbench's extra `bedrock`."
_STRING = 7  # the type of a header's value


class _LimitedParser:
    """Holds a stream to the limits on its bytes and its events."""

    _size = _count = 0

    def feed(self, chunk: bytes) -> list[Event]:
        self._size += len(chunk)
        check_size(self._size)
        events = self._parse(chunk)
        self._count += len(events)
        if self._count > MAX_STREAM_LINES:
            raise ModelError(f"The stream is longer than the limit of {MAX_STREAM_LINES:,} events.")
        return events

    def _parse(self, chunk: bytes) -> list[Event]:
        raise NotImplementedError


class _LineParser(_LimitedParser):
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
        return [Event(decode_body(line.decode(errors="replace").encode())) for line in lines if line.strip()]


class _AmazonParser(_LimitedParser):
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
    data = decode_body(payload.decode(errors="replace").encode())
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


JSON_LINES = StreamEncoding(
    "application/x-ndjson", _LineParser, lambda event: encode_body(event.data) + b"\n"
)
AMAZON_EVENTS = StreamEncoding("application/vnd.amazon.eventstream", _AmazonParser, _encode_amazon)


def streamed(events: list[Event], encoding: StreamEncoding) -> Response:
    return Response(200, None, {"content-type": encoding.content_type}, events)


def with_events(response: Response, encoding: StreamEncoding) -> Response:
    """Split a stream that was kept as one body, as it is under an unexpected content type."""
    return replace(response, body=None, events=encoding.parser().feed(encode_body(response.body)))
