"""The pieces that the three formats share."""

import re
from typing import Any
from zlib import crc32

from agentbench.transcript import Tool
from agentbench.wire.arguments import as_text
from agentbench.wire.records import Event, Reply, Response, ToolCall

Json = dict[str, Any]

_TEXT_KEYS = {"text": "text", "input_text": "text", "output_text": "text", "refusal": "refusal"}


def objects(value: Any) -> list[Json]:
    """The objects in what should be a list of them. An agent's request need not be valid."""
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def _text_in(part: Any) -> str | None:
    text = part.get(_TEXT_KEYS.get(str(part.get("type")))) if isinstance(part, dict) else part
    return text if isinstance(text, str) else None


def text_of(content: Any) -> str:
    """The words in a message's content, without its thinking, images and the like."""
    if isinstance(content, list):
        return "".join(_text_in(part) or "" for part in content)
    return as_text(content)


def chat_content(content: Any) -> Any:
    """Content as plain text if it is nothing else, and otherwise as a list of parts."""
    if not isinstance(content, list) or all(_text_in(part) is not None for part in content):
        return text_of(content)
    return [part if (text := _text_in(part)) is None else {"type": "text", "text": text} for part in content]


def result_text(content: Any) -> str:
    return as_text(chat_content(content))


def chat_call(call_id: Any, name: Any, arguments: Any) -> Json:
    return {"id": call_id, "type": "function", "function": {"name": name, "arguments": as_text(arguments)}}


def make_tool(name: Any, schema: Any) -> Tool:
    return Tool(str(name), parameters=schema if isinstance(schema, dict) else {})


def make_call(position: int, call_id: Any, name: Any, arguments: Any) -> ToolCall:
    name, arguments = as_text(name), as_text(arguments)
    if call_id is None or call_id == "":
        call_id = f"call_{position}_{_digest(name, arguments)}"
    return ToolCall(str(call_id), name, arguments)


def call_ids(reply: Reply, reply_id: str) -> list[str]:
    return [call.id or f"call_{reply_id}_{position}" for position, call in enumerate(reply.calls)]


def tokens(input_tokens: Any, output_tokens: Any) -> tuple[int | None, int | None]:
    """No request is empty, so zero input tokens come from a server that did not count."""
    if type(input_tokens) is not int or input_tokens <= 0:
        return None, output_tokens if type(output_tokens) is int and output_tokens > 0 else None
    return input_tokens, output_tokens if type(output_tokens) is int else None


def reply_id(reply: Reply, history: Any, previous: Any = None) -> str:
    """The same on every run, and new for each reply of a conversation: frameworks merge messages by id."""
    place = (len(history), history[-1:]) if isinstance(history, list) else history
    return _digest(place, previous, reply.text, [(call.id, call.arguments) for call in reply.calls])


def _digest(*values: Any) -> str:
    return f"{crc32(ascii(values).encode()):08x}"


def pieces(text: str) -> list[str]:
    """Text cut up as a model would stream it."""
    return re.findall(r"\S+\s*|\s+", text)


def whole_response(body: Json) -> Response:
    return Response(200, body, {"content-type": "application/json"})


def stream_response(events: list[Event]) -> Response:
    return Response(200, None, {"content-type": "text/event-stream; charset=utf-8"}, events)


def error_response(status: int, message: str, **beside: str) -> Response:
    names = {401: "authentication_error", 403: "permission_error", 429: "rate_limit_error"}
    kind = names.get(status, "api_error" if status >= 500 else "invalid_request_error")
    body = {**beside, "error": {"type": kind, "message": message}}
    return Response(status, body, {"content-type": "application/json", "x-should-retry": "false"})
