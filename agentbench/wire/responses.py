"""OpenAI's Responses."""

from collections.abc import Iterator
from typing import Any

from agentbench.transcript import Tool
from agentbench.wire import failures, parts
from agentbench.wire.arguments import as_text, normalized
from agentbench.wire.bodies import SERVER_SENT_EVENTS
from agentbench.wire.matching import CallNumbers, without_cache_key
from agentbench.wire.parts import Json, objects
from agentbench.wire.records import ChosenModel, Event, Reply, Request, Response, ToolCall, ToolResult

NAME = "responses"
TITLE = "Responses"
PATH = "/responses"
HEADERS = {"openai-beta"}
STREAM = SERVER_SENT_EVENTS
HISTORY_KEY = "input"
INSTRUCTIONS_KEY: str | None = "instructions"

_LAST_EVENTS = ("response.completed", "response.incomplete", "response.failed")
_REQUEST_KEYS = ("input", "instructions", "prompt", "previous_response_id", "conversation")


def accepts(path: str, body: Json) -> bool:
    # Other APIs have an endpoint of this name too, so the body must also fit.
    match body if path.endswith(PATH) else None:
        case {"model": str()}:
            return not body.keys().isdisjoint(_REQUEST_KEYS)
        # The model may be left to a prompt or an agent that the server stores.
        case {"prompt": {"id": str()}} | {"input": [{"role": str(), "content": _}, *_]}:
            return True
    return False


def accepts_history(messages: list[Json]) -> bool:
    return any("role" not in item for item in messages)


def endpoint(path: str) -> str:
    return PATH


def for_model(request: Request, model: ChosenModel) -> tuple[str, Json]:
    body = parts.with_model(request.body, model)
    if "max_tokens" in body:
        body["max_output_tokens"] = body.pop("max_tokens")
    return PATH, body


def _is_call(item: Json) -> bool:
    # Built-in tools count too (`web_search_call`, `shell_call`…), or "no calls" would pass beside one.
    return str(item.get("type")).endswith("_call")


def _is_result(item: Json) -> bool:
    return str(item.get("type")).endswith("_call_output")


def read_reply(response: Response) -> Reply:
    return failures.read(response, _read_body, _assemble)


def _assemble(events: list[Event]) -> Any:
    items = []
    for data in failures.payloads(events):
        if data.get("type") == "response.output_item.done":
            items.append(data["item"])
        elif data.get("type") in _LAST_EVENTS:
            status = data["type"].removeprefix("response.")
            return {"status": status, **data["response"], "output": data["response"].get("output") or items}
    raise failures.cut_short()


def _read_body(body: Json) -> Reply:
    if (status := body.get("status")) not in (None, "completed", "incomplete"):
        raise failures.ModelError(f"The model's response has the status `{status}`, and no reply.")
    output = body["output"]
    text = "".join(parts.text_of(item.get("content")) for item in output if item.get("type") == "message")
    calls = [_read_call(position, item) for position, item in enumerate(filter(_is_call, output))]
    finish = "tool_calls" if calls else "stop"
    if status == "incomplete":
        filtered = (body.get("incomplete_details") or {}).get("reason") == "content_filter"
        finish = "content_filter" if filtered else "length"
    usage = body.get("usage") or {}
    counts = parts.tokens(usage.get("input_tokens"), usage.get("output_tokens"))
    return Reply(text, calls, *counts, body.get("model"), finish)


def _read_call(position: int, item: Json) -> ToolCall:
    arguments = next((item[key] for key in ("arguments", "input", "action", "operation") if key in item), "")
    name = item.get("name") or item["type"].removesuffix("_call")
    return parts.make_call(position, item.get("call_id", item.get("id")), name, arguments)


def text_delta(event: Event) -> str:
    match event.data:
        case {"type": "response.output_text.delta" | "response.refusal.delta", "delta": str(text)}:
            return text
    return ""


def is_last(event: Event) -> bool:
    return isinstance(event.data, dict) and event.data.get("type") in _LAST_EVENTS


def write_reply(reply: Reply, request_body: Json, url: str = "") -> Response:
    key = parts.reply_id(reply, request_body.get("input"), request_body.get("previous_response_id"))
    cut = reply.finish == "length"
    body = {
        "id": f"resp_{key}",
        "object": "response",
        "created_at": 1,
        "model": reply.model or request_body.get("model") or "fake",
        "status": "incomplete" if cut else "completed",
        "error": None,
        "incomplete_details": {"reason": "max_output_tokens"} if cut else None,
        "output": list(_write_items(reply, key)),
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
        "usage": _write_usage(reply),
    }
    if not request_body.get("stream"):
        return parts.whole_response(body)
    return parts.stream_response(
        [
            Event({"type": f"response.{name}", "sequence_number": number, **fields}, f"response.{name}")
            for number, (name, fields) in enumerate(_disassemble(body))
        ]
    )


def _write_items(reply: Reply, key: str) -> Iterator[Json]:
    if reply.text or not reply.calls:
        part = {"type": "output_text", "text": reply.text, "annotations": [], "logprobs": []}
        yield {
            "type": "message",
            "id": f"msg_{key}",
            "status": "completed",
            "role": "assistant",
            "content": [part],
        }
    for position, (call, call_id) in enumerate(zip(reply.calls, parts.call_ids(reply, key), strict=True)):
        yield {
            "type": "function_call",
            "id": f"fc_{key}_{position}",
            "status": "completed",
            "call_id": call_id,
            "name": call.name,
            "arguments": call.arguments,
        }


def _write_usage(reply: Reply) -> Json:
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
        empty: Json = {"arguments": ""} if _is_call(item) else {"content": []}
        yield "output_item.added", {"output_index": index, "item": item | empty | {"status": "in_progress"}}
        if _is_call(item):
            for piece in parts.pieces(item["arguments"]):
                yield "function_call_arguments.delta", place | {"delta": piece}
            yield "function_call_arguments.done", place | {key: item[key] for key in ("name", "arguments")}
        else:
            place["content_index"], part = 0, item["content"][0]
            yield "content_part.added", place | {"part": part | {"text": ""}}
            for piece in parts.pieces(part["text"]):
                yield "output_text.delta", place | {"delta": piece, "logprobs": []}
            yield "output_text.done", place | {"text": part["text"], "logprobs": []}
            yield "content_part.done", place | {"part": part}
        yield "output_item.done", {"output_index": index, "item": item}
    yield body["status"], {"response": body}


def write_error(status: int, message: str) -> Response:
    return parts.error_response(status, message)


def tools(body: Json) -> list[Tool]:
    offered = [
        member
        for tool in objects(body.get("tools"))
        for member in (objects(tool.get("tools")) if tool.get("type") == "namespace" else [tool])
    ]
    return [parts.make_tool(tool.get("name") or _built_in(tool), tool.get("parameters")) for tool in offered]


def _built_in(tool: Json) -> str:
    """Name a built-in tool, which is offered by its type, as its calls are named."""
    return str(tool.get("type")).partition("_preview")[0].removesuffix("_use")


def with_tools_by_name(body: Json) -> Json:
    return parts.keyed_by_name(body, tools(body))


def has_stored_history(body: Json) -> bool:
    return bool(body.get("previous_response_id") or body.get("conversation"))


def results(body: Json) -> list[ToolResult]:
    return [
        ToolResult(as_text(item.get("call_id")), parts.result_text(item.get("output")))
        for item in filter(_is_result, objects(body.get("input")))
    ]


def canonical(body: Json) -> Any:
    copy = without_cache_key(body)
    if isinstance(items := body.get("input"), list):
        numbers = CallNumbers("call_id")
        copy["input"] = numbers.ordered([_canonical_item(item, numbers) for item in items])
    return copy


def _canonical_item(item: Any, numbers: CallNumbers) -> Any:
    if not isinstance(item, dict):
        return item
    if _is_result(item):
        copy = numbers.result(item)
    elif _is_call(item) and "call_id" in item:
        copy = {**item, "call_id": numbers.call(item["call_id"])}
        if "arguments" in item:
            copy["arguments"] = normalized(as_text(item["arguments"]))
    elif "role" in item:
        copy = item.copy()
    else:
        return item  # the id of a reference, or of reasoning, stands for content that the server holds
    copy.pop("id", None)
    return copy


def to_chat(messages: Any) -> list[Json]:
    if isinstance(messages, str):
        return [{"role": "user", "content": messages}]
    converted: list[Json] = []
    for item in objects(messages):
        if _is_result(item):
            content = parts.result_text(item.get("output"))
            converted.append({"role": "tool", "tool_call_id": item.get("call_id"), "content": content})
        elif _is_call(item) and "call_id" in item:
            if not converted or converted[-1]["role"] != "assistant":
                converted.append({"role": "assistant", "content": None})
            call = _read_call(0, item)
            sent = parts.chat_call(item["call_id"], call.name, call.arguments)
            converted[-1].setdefault("tool_calls", []).append(sent)
        elif "role" in item:
            converted.append({"role": item["role"], "content": parts.chat_content(item.get("content"))})
    return converted
