"""Writes the fake model's reply in OpenAI's Responses format."""

from collections.abc import Iterator
from itertools import takewhile

from agentbench.wire import parts
from agentbench.wire.arguments import arguments_of
from agentbench.wire.encodings import SERVER_SENT_EVENTS
from agentbench.wire.parts import Json, objects
from agentbench.wire.records import Event, Reply, Response, ToolCall
from agentbench.wire.responses_reading import OUTCOME_KEYS
from agentbench.wire.responses_tools import name_of, offered

_INCOMPLETE = {"length": "max_output_tokens", "content_filter": "content_filter"}
# The calls whose arguments are streamed, by the key that holds them and the name of their events.
_STREAMED = {
    "function_call": ("arguments", "function_call_arguments"),
    "custom_tool_call": ("input", "custom_tool_call_input"),
}


def write_reply(reply: Reply, request_body: Json, url: str = "") -> Response:
    key = parts.reply_id(reply, request_body.get("input"), request_body.get("previous_response_id"))
    reason = _INCOMPLETE.get(reply.finish or "")
    body = {
        "id": f"resp_{key}",
        "object": "response",
        "created_at": 1,
        "model": reply.model or request_body.get("model") or "fake",
        "status": "incomplete" if reason else "completed",
        "error": None,
        "incomplete_details": {"reason": reason} if reason else None,
        "output": _items(reply, key, request_body),
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
        "usage": _usage(reply),
    }
    if not request_body.get("stream"):
        return parts.whole_response(body)
    events = [
        Event({"type": f"response.{name}", "sequence_number": number, **fields}, f"response.{name}")
        for number, (name, fields) in enumerate(_disassemble(body))
    ]
    return SERVER_SENT_EVENTS.response(events)


def _items(reply: Reply, key: str, request_body: Json) -> list[Json]:
    items = list(_approved_calls(objects(request_body.get("input"))))
    if reply.text or not reply.calls:
        part = {"type": "output_text", "text": reply.text, "annotations": [], "logprobs": []}
        message = {"type": "message", "id": f"msg_{key}", "status": "completed", "role": "assistant"}
        items.append(message | {"content": [part]})
    tools = offered(request_body) if reply.calls else []
    for position, (call, call_id) in enumerate(zip(reply.calls, parts.call_ids(reply, key), strict=True)):
        items.append({"id": f"fc_{key}_{position}", "status": "completed", **_call(call, call_id, tools)})
    # The calls that the provider has run come before the text.
    return sorted(items, key=lambda item: item["type"] not in OUTCOME_KEYS)


def _call(call: ToolCall, call_id: str, tools: list[Json]) -> Json:
    """Write a call in the form in which its tool was offered."""
    tool = next((tool for tool in tools if tool.get("type") and name_of(tool) == call.name), {})
    if not tool and (server := next((t for t in tools if _may_have(t, call.name)), None)):
        named = {"name": call.name, "arguments": call.arguments, "server_label": server.get("server_label")}
        if server.get("require_approval") == "never" or call.name in _never_approved(server):
            return {"type": "mcp_call", **named, "output": ""}
        return {"type": "mcp_approval_request", **named}
    if tool and "name" not in tool:
        return {"type": f"{call.name}_call", **_built_in_fields(call, call_id)}
    named = {"call_id": call_id, "name": call.name}
    if "namespace" in tool:
        named["namespace"] = tool["namespace"]
    if tool.get("type") == "custom":
        return {"type": "custom_tool_call", **named, "input": call.arguments}
    return {"type": "function_call", **named, "arguments": call.arguments}


def _may_have(server: Json, name: str) -> bool:
    allowed = server.get("allowed_tools")
    names = allowed.get("tool_names") if isinstance(allowed, dict) else allowed
    return server.get("type") == "mcp" and (not isinstance(names, list) or name in names)


def _never_approved(server: Json) -> list[str]:
    match server.get("require_approval"):
        case {"never": {"tool_names": list(names)}}:
            return names
    return []


def _built_in_fields(call: ToolCall, call_id: str) -> Json:
    parsed = arguments_of(call.arguments)
    args = parsed if isinstance(parsed, dict) else {}
    match call.name:
        case "web_search":
            return {"action": {"type": "search", **args}}
        case "file_search":
            return {"queries": [], **args}
        case "code_interpreter":
            return {"container_id": "fake", "code": "", "outputs": [], **args}
        case "image_generation":
            return {"result": "", **args}
        case "apply_patch":
            return {"call_id": call_id, "operation": args}
        case "tool_search":
            return {"call_id": call_id, "execution": "client", "arguments": args}
        case "computer":
            return {"call_id": call_id, "action": args, "pending_safety_checks": []}
    return {"call_id": call_id, "action": args}


def _approved_calls(history: list[Json]) -> Iterator[Json]:
    """Write the hosted calls that the request has just approved, as the server would once they had run."""
    latest = takewhile(lambda item: "role" not in item and item.get("type") != "mcp_call", reversed(history))
    for answer in latest:
        if answer.get("type") == "mcp_approval_response" and answer.get("approve"):
            asked_id = answer.get("approval_request_id")
            asked = next((item for item in history if item.get("id") == asked_id), {})
            named = {key: asked.get(key, "") for key in ("name", "arguments", "server_label")}
            ids = {"id": f"mcp_{asked_id}", "approval_request_id": asked_id}
            yield {"type": "mcp_call", **ids, "output": "", **named}


def _usage(reply: Reply) -> Json:
    read, written = reply.input_tokens or 0, reply.output_tokens or 0
    return {
        "input_tokens": read,
        "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
        "output_tokens": written,
        "output_tokens_details": {"reasoning_tokens": 0},
        "total_tokens": read + written,
    }


def _disassemble(body: Json) -> Iterator[tuple[str, Json]]:
    begun: Json = body | {"status": "in_progress", "incomplete_details": None, "output": [], "usage": None}
    yield "created", {"response": begun}
    yield "in_progress", {"response": begun}
    for index, item in enumerate(body["output"]):
        place = {"output_index": index, "item_id": item["id"]}
        key, event = _STREAMED.get(item["type"], ("", ""))
        empty: Json = {key: ""} if key else {"content": []} if "content" in item else {}
        yield "output_item.added", {"output_index": index, "item": item | empty | {"status": "in_progress"}}
        if key:
            for piece in parts.pieces(item[key]):
                yield f"{event}.delta", place | {"delta": piece}
            yield f"{event}.done", place | {"name": item["name"], key: item[key]}
        elif "content" in item:
            place["content_index"], part = 0, item["content"][0]
            yield "content_part.added", place | {"part": part | {"text": ""}}
            for piece in parts.pieces(part["text"]):
                yield "output_text.delta", place | {"delta": piece, "logprobs": []}
            yield "output_text.done", place | {"text": part["text"], "logprobs": []}
            yield "content_part.done", place | {"part": part}
        yield "output_item.done", {"output_index": index, "item": item}
    yield body["status"], {"response": body}
