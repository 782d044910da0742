"""The model APIs' requests and replies, streamed or whole. `urls.py` lists the formats."""

from agentbench.wire import chat
from agentbench.wire.arguments import arguments_of, parse_arguments
from agentbench.wire.bodies import decode_body, encode_body
from agentbench.wire.encodings import EventParser, encode_event
from agentbench.wire.failures import MAX_BODY_BYTES, ModelError, check_size
from agentbench.wire.formats import Format, encode_stream, format_of, history_of, stream_encoding
from agentbench.wire.records import Event, Reply, Request, Response, ToolCall, ToolResult

__all__ = [
    "MAX_BODY_BYTES",
    "Event",
    "EventParser",
    "Format",
    "ModelError",
    "Reply",
    "Request",
    "Response",
    "ToolCall",
    "ToolResult",
    "arguments_of",
    "chat",
    "check_size",
    "decode_body",
    "encode_body",
    "encode_event",
    "encode_stream",
    "format_of",
    "history_of",
    "parse_arguments",
    "stream_encoding",
]
