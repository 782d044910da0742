"""Writes the fake model's reply in Anthropic's Messages format."""

from collections.abc import Iterator
from typing import Any

from agentbench.wire import parts
from agentbench.wire.arguments import arguments_of
from agentbench.wire.encodings import SERVER_SENT_EVENTS
from agentbench.wire.parts import Json, objects
from agentbench.wire.records import Event, Reply, Response, ToolCall

_STOP_REASONS = {"length": "max_tokens", "content_filter": "refusal"}
_NO_DOCUMENT = {"type": "document", "source": {"type": "text", "media_type": "text/plain", "data": ""}}
_NO_OUTPUT = {"stdout": "", "stderr": "", "return_code": 0, "content": []}
# The tools that Anthropic runs, by the start of their type, and what each gives when it finds nothing.
_EMPTY_RESULTS: dict[str, Any] = {
    "web_search": [],
    "web_fetch": {"type": "web_fetch_result", "url": "", "content": _NO_DOCUMENT},
    "code_execution": {"type": "code_execution_result", **_NO_OUTPUT},
    "tool_search": {"type": "tool_search_tool_search_result", "tool_references": []},
    "advisor": {"type": "advisor_result", "text": ""},
}


def write_reply(reply: Reply, request_body: Json, url: str = "") -> Response:
    key = parts.reply_id(reply, request_body.get("messages"), request_body.get("thread"))
    hosted: list[Json] = []
    own: list[Json] = []
    for call, call_id in zip(reply.calls, parts.call_ids(reply, key), strict=True):
        blocks = _blocks_for(call, call_id, request_body)
        (own if len(blocks) == 1 else hosted).extend(blocks)
    text = [{"type": "text", "text": reply.text}] if reply.text or not reply.calls else []
    body = {
        "id": f"msg_{key}",
        "type": "message",
        "role": "assistant",
        "model": reply.model or request_body.get("model") or "fake",
        "content": [*hosted, *text, *own],
        "stop_reason": _STOP_REASONS.get(reply.finish or "", "tool_use" if own else "end_turn"),
        "stop_sequence": None,
        # The format demands counts. Zeros are read back as unknown.
        "usage": {"input_tokens": reply.input_tokens or 0, "output_tokens": reply.output_tokens or 0},
    }
    if not request_body.get("stream"):
        return parts.whole_response(body)
    return SERVER_SENT_EVENTS.response(
        [Event({"type": name, **rest}, name) for name, rest in _disassemble(body)]
    )


def _blocks_for(call: ToolCall, call_id: str, request_body: Json) -> list[Json]:
    """Write a call in the form in which its tool was offered. A hosted one is followed by its result."""
    arguments = call.arguments if request_body.get("stream") else arguments_of(call.arguments)
    use = {"type": "tool_use", "id": call_id, "name": call.name, "input": arguments}
    tool = next((t for t in objects(request_body.get("tools")) if t.get("name") == call.name), None)
    if tool is None and (servers := objects(request_body.get("mcp_servers"))):
        result = {"type": "mcp_tool_result", "tool_use_id": call_id, "is_error": False, "content": []}
        return [use | {"type": "mcp_tool_use", "server_name": servers[0].get("name")}, result]
    for kind, content in _EMPTY_RESULTS.items():
        if tool and str(tool.get("type")).startswith(kind):
            result = {"type": f"{kind}_tool_result", "tool_use_id": call_id, "content": content}
            return [use | {"type": "server_tool_use"}, result]
    return [use]


def _disassemble(body: Json) -> Iterator[tuple[str, Json]]:
    yield "message_start", {"message": body | {"content": [], "stop_reason": None}}
    for index, block in enumerate(body["content"]):
        empty: Json = {}
        deltas = []
        if block["type"] == "text":
            empty = {"text": ""}
            deltas = [{"type": "text_delta", "text": piece} for piece in parts.pieces(block["text"])]
        elif "input" in block:
            empty = {"input": {}}
            deltas = [{"type": "input_json_delta", "partial_json": p} for p in parts.pieces(block["input"])]
        yield "content_block_start", {"index": index, "content_block": block | empty}
        for delta in deltas:
            yield "content_block_delta", {"index": index, "delta": delta}
        yield "content_block_stop", {"index": index}
    ending = {"stop_reason": body["stop_reason"], "stop_sequence": None}
    yield "message_delta", {"delta": ending, "usage": body["usage"]}
    yield "message_stop", {}
