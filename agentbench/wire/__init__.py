"""The model APIs' requests and replies, streamed or whole. `formats.py` lists them."""

from agentbench.wire import chat, embeddings
from agentbench.wire.arguments import arguments_of, parse_arguments
from agentbench.wire.bodies import EventParser, decode_body, encode_body, encode_event
from agentbench.wire.failures import MAX_BODY_BYTES, ModelError, check_size
from agentbench.wire.formats import FORMATS, Format, encode_stream, format_of, history_of, stream_encoding
from agentbench.wire.records import Event, Reply, Request, Response, ToolCall, ToolResult

__all__ = [
    "FORMATS",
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
    "embeddings",
    "encode_body",
    "encode_event",
    "encode_stream",
    "format_of",
    "history_of",
    "parse_arguments",
    "stream_encoding",
]
