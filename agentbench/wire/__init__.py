"""Chat Completions, Responses and Anthropic Messages, streamed or whole."""

from agentbench.wire import chat, embeddings
from agentbench.wire.arguments import parse_arguments
from agentbench.wire.bodies import EventParser, decode_body, encode_body, encode_event
from agentbench.wire.failures import MAX_BODY_BYTES, ModelError, check_size
from agentbench.wire.formats import Format, format_of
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
    "chat",
    "check_size",
    "decode_body",
    "embeddings",
    "encode_body",
    "encode_event",
    "format_of",
    "parse_arguments",
]
