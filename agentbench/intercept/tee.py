"""Keeps a copy of a forwarded response for the channel, as it passes to the agent."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from agentbench.channels.channel import Channel
from agentbench.channels.exchanges import Exchange
from agentbench.errors import is_cancellation
from agentbench.intercept.messages import ForwardFailed, Headers, HttpResponse, end_to_end, header, whole
from agentbench.wire import (
    Event,
    EventParser,
    ModelError,
    Response,
    check_size,
    decode_body,
    encode_body,
    format_of,
    stream_encoding,
)
from agentbench.wire.encodings import StreamParser
from agentbench.wire.formats import comes_before_usage, has_token

_OTHER_STREAMS = ("ndjson", "jsonl", "json-seq", "eventstream")


class Tee:
    """Gives the channel a response just before the agent sees its end, since the case may end right after."""

    def __init__(self, channel: Channel, exchange: Exchange) -> None:
        self._channel, self._exchange = channel, exchange
        self._wire = format_of(exchange.outgoing)
        self._asks_model = self._wire is not None
        self._started = 0.0
        self._response = Response()
        self._parser: StreamParser = EventParser()
        self._settled = self._has_stopped = False
        self._content = bytearray()  # all but the streams that are split into events
        self.headers: Headers = []
        self.streams = False

    @contextmanager
    def reporting_errors(self) -> Iterator[None]:
        """Tell the channel of whatever goes wrong in the block."""
        try:
            yield
        except ModelError as error:  # too large
            self._fail(error)
            raise ForwardFailed(str(error)) from error
        except BaseException as error:
            if is_cancellation(error):
                self._cancel()
            self._fail(error)
            raise

    def start(self) -> None:
        if self._channel.ended:
            raise ForwardFailed("the case ended while this request waited for a rate limit")
        self._started = time.perf_counter()

    def open(self, status: int, headers: Headers) -> None:
        self._exchange.has_begun = True
        self.headers = end_to_end(headers, "content-encoding")
        kind = header(headers, "content-type").lower()
        encoding = stream_encoding(kind, self._wire)
        self.streams = encoding is not None or any(word in kind for word in _OTHER_STREAMS)
        self._response = Response(status, None, {name.lower(): value for name, value in self.headers})
        if encoding:
            self._parser, self._response.events = encoding.parser(), []
        if self._exchange.outgoing.method == "HEAD":
            self._response.headers["content-length"] = header(headers, "content-length")

    def whole(self) -> HttpResponse:
        # A tool gets the bytes that a replay will give it, since it may pass them on to the model as text.
        content = bytes(self._content) if self._asks_model else encode_body(self._response.body)
        return whole(self._response, self.headers, content, self._exchange.outgoing.method)

    def feed(self, chunk: bytes | None) -> bytes | None:
        """Take note of a chunk, or of the end, and hand it on."""
        if chunk is None:
            self._finish()
        elif self._response.events is None:
            check_size(len(self._content) + len(chunk))
            self._content += chunk
        elif not self._settled:
            events = self._parser.feed(chunk)
            self._response.events += events
            self._has_stopped |= self._asks_model and any(map(comes_before_usage, events))
            self._time_first_token(events)
            if self._wire and any(map(self._wire.is_last, events)):
                self._finish()
        return chunk

    @property
    def awaits_usage(self) -> bool:
        """Whether only the usage is missing. The last chunk is held back, or the agent might stop reading."""
        return self._has_stopped and not self._settled

    @property
    def wants_the_rest(self) -> bool:
        """Whether to read on after the agent has stopped. Only a model's stream is sure to end."""
        return self._asks_model and not self._settled and not self._channel.ended

    def _time_first_token(self, events: list[Event]) -> None:
        if self._wire and self._response.first_token_seconds is None and any(map(has_token, events)):
            self._response.first_token_seconds = time.perf_counter() - self._started

    def _finish(self) -> None:
        if not self._settled:
            self._settled = True
            self._response.body = decode_body(bytes(self._content))
            self._response.seconds = time.perf_counter() - self._started
            self._response.rank = self._channel.attempts.rank_of(self._exchange)
            self._channel.finish(self._exchange, self._response)

    def _cancel(self) -> None:
        if self._asks_model and not self._settled:
            self._settled = True
            self._response.seconds = time.perf_counter() - self._started if self._started else 0.0
            self._channel.cancel(self._exchange, self._response)
        elif self.streams:
            self.stop()

    def _fail(self, error: BaseException) -> None:
        if not self._settled:
            self._settled = True
            self._channel.abandon(self._exchange, error, has_begun=self._exchange.has_begun)

    def stop(self) -> None:
        """Take note that the agent reads no further. A replay needs only what it read of a tool's stream."""
        if self._asks_model:
            self._fail(ConnectionAbortedError("the agent closed the stream before its end"))
        else:
            self._finish()
