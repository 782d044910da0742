"""Anthropic's Messages."""

from collections.abc import Iterator
from typing import Any

from agentbench.transcript import Tool
from agentbench.wire import failures, parts
from agentbench.wire.arguments import as_text, parse_arguments
from agentbench.wire.bodies import SERVER_SENT_EVENTS
from agentbench.wire.matching import CallNumbers
from agentbench.wire.parts import Json, objects
from agentbench.wire.records import ChosenModel, Event, Reply, Request, Response, ToolResult

NAME = "anthropic"
TITLE = "Anthropic Messages"
PATH = "/messages"
HEADERS = {"anthropic-version", "anthropic-beta"}
STREAM = SERVER_SENT_EVENTS
HISTORY_KEY = "messages"
INSTRUCTIONS_KEY: str | None = "system"

_OWN_BLOCKS = ("tool_use", "tool_result", "thinking", "redacted_thinking", "server_tool_use")
_FINISHES = {"end_turn": "stop", "stop_sequence": "stop", "tool_use": "tool_calls", "max_tokens": "length"}
_INPUT_COUNTS = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")


def accepts(path: str, body: Json) -> bool:
    # Other APIs have an endpoint of this name too, so the body must also fit.
    return path.endswith(PATH) and "model" in body and isinstance(body.get("messages"), list)


def accepts_history(messages: list[Json]) -> bool:
    return any(_blocks(said.get("content"), kind) for said in messages for kind in _OWN_BLOCKS)


def endpoint(path: str) -> str:
    return PATH


def for_model(request: Request, model: ChosenModel) -> tuple[str, Json]:
    return PATH, parts.with_model(request.body, model)


def _blocks(content: Any, kind: str) -> list[Json]:
    return [block for block in objects(content) if block.get("type") == kind]


def read_reply(response: Response) -> Reply:
    return failures.read(response, _read_body, _assemble)


def _assemble(events: list[Event]) -> Json:
    body: Json = {}
    usage: Json = {}
    blocks: dict[Any, tuple[Json, list[str]]] = {}
    for data in failures.payloads(events):
        match data.get("type"):
            case "message_start" | "message_delta":
                fields = data.get("message") or data.get("delta") or {}
                counts = data.get("usage") or fields.get("usage") or {}
                body |= fields
                usage |= {key: count for key, count in counts.items() if count}
            case "content_block_start":
                blocks[data["index"]] = data["content_block"], []
            case "content_block_delta":
                delta = data["delta"]
                blocks[data["index"]][1].append(delta.get("text") or delta.get("partial_json") or "")
            case "message_stop" if body:
                content = [_filled(block, "".join(fragments)) for block, fragments in blocks.values()]
                return body | {"content": [*(body.get("content") or ()), *content], "usage": usage}
    raise failures.cut_short()


def _filled(block: Json, streamed: str) -> Json:
    if block["type"] == "text":
        return block | {"text": block.get("text", "") + streamed}
    return block | {"input": streamed or block.get("input")}


def _read_body(body: Json) -> Reply:
    content = body["content"]
    # The server's own tools count too (`server_tool_use`…), or "no calls" would pass beside one.
    uses = [block for block in content if block["type"].endswith("tool_use")]
    calls = [
        parts.make_call(n, use.get("id"), use.get("name"), use.get("input")) for n, use in enumerate(uses)
    ]
    usage = body.get("usage") or {}
    counts = parts.tokens(sum(usage.get(key) or 0 for key in _INPUT_COUNTS), usage.get("output_tokens"))
    reason = body.get("stop_reason")
    finish = reason and _FINISHES.get(reason, reason)
    return Reply(parts.text_of(content), calls, *counts, body.get("model"), finish)


def text_delta(event: Event) -> str:
    match event.data:
        case {"delta": {"type": "text_delta", "text": str(text)}} | {"content_block": {"text": str(text)}}:
            return text
    return ""


def is_last(event: Event) -> bool:
    return isinstance(event.data, dict) and event.data.get("type") == "message_stop"


def write_reply(reply: Reply, request_body: Json, url: str = "") -> Response:
    key = parts.reply_id(reply, request_body.get("messages"))
    stream = request_body.get("stream")
    content: list[Json] = [{"type": "text", "text": reply.text}] if reply.text or not reply.calls else []
    for call, call_id in zip(reply.calls, parts.call_ids(reply, key), strict=True):
        arguments = call.arguments if stream else _parsed(call.arguments)
        content.append({"type": "tool_use", "id": call_id, "name": call.name, "input": arguments})
    reason = "max_tokens" if reply.finish == "length" else "tool_use" if reply.calls else "end_turn"
    body = {
        "id": f"msg_{key}",
        "type": "message",
        "role": "assistant",
        "model": reply.model or request_body.get("model") or "fake",
        "content": content,
        "stop_reason": reason,
        "stop_sequence": None,
        # The format demands counts. Zeros are read back as unknown.
        "usage": {"input_tokens": reply.input_tokens or 0, "output_tokens": reply.output_tokens or 0},
    }
    if not stream:
        return parts.whole_response(body)
    return parts.stream_response([Event({"type": name, **rest}, name) for name, rest in _disassemble(body)])


def _parsed(arguments: str) -> Any:
    try:
        return parse_arguments(arguments)
    except ValueError:
        return arguments


def _disassemble(body: Json) -> Iterator[tuple[str, Json]]:
    yield "message_start", {"message": body | {"content": [], "stop_reason": None}}
    for index, block in enumerate(body["content"]):
        empty: Json
        if block["type"] == "text":
            empty = {"text": ""}
            deltas = [{"type": "text_delta", "text": piece} for piece in parts.pieces(block["text"])]
        else:
            empty = {"input": {}}
            deltas = [{"type": "input_json_delta", "partial_json": p} for p in parts.pieces(block["input"])]
        yield "content_block_start", {"index": index, "content_block": block | empty}
        for delta in deltas:
            yield "content_block_delta", {"index": index, "delta": delta}
        yield "content_block_stop", {"index": index}
    ending = {"stop_reason": body["stop_reason"], "stop_sequence": None}
    yield "message_delta", {"delta": ending, "usage": body["usage"]}
    yield "message_stop", {}


def write_error(status: int, message: str) -> Response:
    return parts.error_response(status, message, type="error")


def tools(body: Json) -> list[Tool]:
    named = [tool for tool in objects(body.get("tools")) if "name" in tool]
    return [parts.make_tool(tool["name"], tool.get("input_schema")) for tool in named]


def with_tools_by_name(body: Json) -> Json:
    return parts.keyed_by_name(body, tools(body))


def has_stored_history(body: Json) -> bool:
    return False


def results(body: Json) -> list[ToolResult]:
    return [result for said in objects(body.get("messages")) for result in _results_in(said)]


def _results_in(said: Json) -> list[ToolResult]:
    return [
        ToolResult(
            as_text(b.get("tool_use_id")), parts.result_text(b.get("content")), bool(b.get("is_error"))
        )
        for b in _blocks(said.get("content"), "tool_result")
    ]


def canonical(body: Json) -> Any:
    if not isinstance(history := body.get("messages"), list):
        return body.copy()
    numbers, messages = CallNumbers("tool_use_id"), []
    for said in history:
        if isinstance(said, dict) and isinstance(content := said.get("content"), list):
            said = {**said, "content": numbers.ordered([_canonical_block(b, numbers) for b in content])}
        messages.append(said)
    return {**body, "messages": messages}


def _canonical_block(block: Any, numbers: CallNumbers) -> Any:
    kind = block.get("type") if isinstance(block, dict) else None
    if kind == "tool_use":
        return {**block, "id": numbers.call(block.get("id"))}
    return numbers.result(block) if kind == "tool_result" else block


def to_chat(messages: Any) -> list[Json]:
    converted: list[Json] = []
    for said in objects(messages):
        answers = _results_in(said)
        for result in answers:
            failed = {"is_error": True} if result.is_error else {}
            converted.append({"role": "tool", "tool_call_id": result.id, "content": result.content, **failed})
        content = said.get("content")
        plain = {"role": said.get("role")}
        if uses := _blocks(content, "tool_use"):
            calls = [parts.chat_call(use.get("id"), use.get("name"), use.get("input")) for use in uses]
            converted.append(plain | {"content": parts.text_of(content) or None, "tool_calls": calls})
        elif plain["role"] == "assistant":
            converted.append(plain | {"content": parts.text_of(content)})
        elif not answers:
            converted.append(plain | {"content": parts.chat_content(content)})
        elif rest := [block for block in objects(content) if block.get("type") != "tool_result"]:
            converted.append(plain | {"content": parts.chat_content(rest)})
    return converted
