"""The pieces that the formats share."""

import re
from collections.abc import Mapping
from typing import Any
from zlib import crc32

from agentbench.transcript import Tool
from agentbench.wire.arguments import compact_text
from agentbench.wire.records import Reply, Response, ToolCall

Json = dict[str, Any]

_TEXT_KEYS = {"text": "text", "input_text": "text", "output_text": "text", "refusal": "refusal"}


def objects(value: Any) -> list[Json]:
    """Return the objects in what should be a list of them, since an agent's request need not be valid."""
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def first(record: Json, *keys: str) -> Any:
    """Return the value of the first of these keys that is not null."""
    return next((record[key] for key in keys if record.get(key) is not None), None)


def _text_in(part: Any) -> str | None:
    text = part.get(_TEXT_KEYS.get(str(part.get("type", "text")))) if isinstance(part, dict) else part
    return text if isinstance(text, str) else None


def text_of(content: Any) -> str:
    """Return the words in a message's content, without its thinking, images and the like."""
    if isinstance(content, str):
        return content
    if isinstance(content, dict) and "parts" in content:  # as Gemini's instructions are
        content = content["parts"]
    if isinstance(content, list):
        return "".join(_text_in(part) or "" for part in content)
    return compact_text(content)


def plain_content(content: Any) -> Any:
    """Return content as plain text if it is nothing else, and otherwise as a list of parts."""
    if isinstance(content, str):
        return content
    if not isinstance(content, list) or all(_text_in(part) is not None for part in content):
        return text_of(content)
    return [part if (text := _text_in(part)) is None else {"type": "text", "text": text} for part in content]


def result_text(content: Any) -> str:
    return content if isinstance(content, str) else compact_text(plain_content(content))


def chat_call(call_id: Any, name: Any, arguments: Any) -> Json:
    return {
        "id": call_id,
        "type": "function",
        "function": {"name": name, "arguments": compact_text(arguments)},
    }


def calls_in(message: Json) -> Any:
    """Return the calls of a message or a delta, also in the API's older form."""
    older = message.get("function_call")
    is_call = isinstance(older, dict) and any(older.values())  # some servers send one with empty fields
    return message.get("tool_calls") or ([{"function": older}] if is_call else [])


def cites_a_search(message: Json) -> bool:
    """Say whether a message of Chat Completions rests on a search, which that format lists as no call."""
    return any(note.get("type") == "url_citation" for note in objects(message.get("annotations")))


def make_tool(name: Any, schema: Any, description: Any = None) -> Tool:
    parameters = schema if isinstance(schema, dict) else {}
    return Tool(str(name), parameters=parameters, description=str(description or ""))


def keyed_by_name(body: Json, tools: list[Tool]) -> Json:
    """Turn the list under `tools` into a mapping, if it holds just these tools and no name repeats."""
    listed, names = body.get("tools", []), dict.fromkeys(tool.name for tool in tools)
    if isinstance(listed, list) and len(listed) == len(names) == len(tools):
        return body | {"tools": dict(zip(names, listed, strict=True))}
    return body


def make_call(position: int, call_id: Any, name: Any, arguments: Any) -> ToolCall:
    """Make a call of a reply. One without an id gets one that is the same on every run."""
    name, arguments = compact_text(name), compact_text(arguments)
    if call_id is None or call_id == "":
        call_id = f"call_{position}_{_digest(name, arguments)}"
    return ToolCall(str(call_id), name, arguments)


def call_ids(reply: Reply, reply_id: str) -> list[str]:
    return [call.id or f"call_{reply_id}_{position}" for position, call in enumerate(reply.calls)]


def tokens(input_tokens: Any, output_tokens: Any, total: Any = None) -> tuple[int | None, int | None]:
    """Read the token counts. No request is empty, so zero input tokens mean that the server did not count."""
    if type(input_tokens) is not int or input_tokens <= 0:
        return None, output_tokens if type(output_tokens) is int and output_tokens > 0 else None
    if type(output_tokens) is not int:
        return input_tokens, None
    # Some servers count thinking only in the total.
    return input_tokens, max(output_tokens, total - input_tokens) if type(total) is int else output_tokens


def set_finish(reply: Reply, reason: Any, finishes: Mapping[str, str]) -> None:
    """Set why the reply ended, by a format's table of reasons. One that is not there is noted as unread."""
    if reason:
        reply.finish = finishes.get(str(reason).lower())
        if reply.finish is None:
            reply.unread.append(f"the finish reason `{reason}`")


def check_parts(reply: Reply, content: Any, *known: str) -> None:
    """Note a refusal among the parts of a reply's content, and each that is neither text nor known."""
    for part in objects(content):
        if (kind := part.get("type")) == "refusal":
            reply.finish = "content_filter"
        if _text_in(part) is None and kind not in known:
            reply.unread.append(f"content of type `{kind}`")


def listed_tools(listed: Any) -> list[Tool]:
    """Read the tools that a hosted MCP server has listed."""
    return [make_tool(tool.get("name"), tool.get("input_schema")) for tool in objects(listed)]


def reply_id(reply: Reply, history: Any, previous: Any = None) -> str:
    """Make an id that is the same on every run, but new for each reply, since frameworks merge by id."""
    place = (len(history), history[-1:]) if isinstance(history, list) else history
    return _digest(place, previous, reply.text, [(call.id, call.arguments) for call in reply.calls])


def _digest(*values: Any) -> str:
    return f"{crc32(ascii(values).encode()):08x}"


def pieces(text: str) -> list[str]:
    """Cut text up as a model would stream it."""
    return re.findall(r"\S+\s*|\s+", text)


def whole_response(body: Json) -> Response:
    return Response(200, body, {"content-type": "application/json"})


def error_response(status: int, message: str, **beside: str) -> Response:
    names = {401: "authentication_error", 403: "permission_error", 429: "rate_limit_error"}
    kind = names.get(status, "api_error" if status >= 500 else "invalid_request_error")
    body = {**beside, "error": {"type": kind, "message": message}}
    return Response(status, body, {"content-type": "application/json", "x-should-retry": "false"})
