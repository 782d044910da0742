"""Amazon Bedrock's Converse."""

from collections.abc import Iterator
from typing import Any
from urllib.parse import quote

from agentbench.transcript import Tool
from agentbench.wire import failures, histories, parts
from agentbench.wire.arguments import arguments_of, compact_text
from agentbench.wire.encodings import AMAZON_EVENTS
from agentbench.wire.matching import numbered
from agentbench.wire.parameters import with_settings
from agentbench.wire.parts import Json, objects
from agentbench.wire.records import ChosenModel, Event, RawUsage, Reply, Request, Response, ToolResult
from agentbench.wire.urls import endpoint_of

NAME = "bedrock"
TITLE = "Bedrock Converse"
HEADERS: set[str] = set()
STREAM = AMAZON_EVENTS
HISTORY_KEY = "messages"
INSTRUCTIONS_KEY: str | None = "system"

_INFERENCE = {
    "temperature": "temperature",
    "top_p": "topP",
    "max_tokens": "maxTokens",
    "stop": "stopSequences",
}
_FINISHES = {
    "end_turn": "stop",
    "stop_sequence": "stop",
    "tool_use": "tool_calls",
    "max_tokens": "length",
    "model_context_window_exceeded": "length",
    "guardrail_intervened": "content_filter",
    "content_filtered": "content_filter",
}
_STOP_REASONS = {"length": "max_tokens", "content_filter": "content_filtered"}
_READ_BLOCKS = ("text", "toolUse", "toolResult", "reasoningContent", "citationsContent", "cachePoint")
_INPUT_COUNTS = ("inputTokens", "cacheReadInputTokens", "cacheWriteInputTokens")
_ERRORS = {
    400: "ValidationException",
    403: "AccessDeniedException",
    404: "ResourceNotFoundException",
    429: "ThrottlingException",
    500: "InternalServerException",
    503: "ServiceUnavailableException",
}


def accepts(body: Json) -> bool:
    return True


def for_model(request: Request, model: ChosenModel) -> tuple[str, Json]:
    path = f"/model/{quote(model.id, safe='')}/{endpoint_of(request.url).action}"
    return path, with_settings(request.body, model.settings, "inferenceConfig", _INFERENCE)


def _inner(blocks: Any, kind: str) -> list[Json]:
    """Return what the blocks of one kind hold. A block is a mapping with its kind as the only key."""
    return objects([block.get(kind) for block in objects(blocks)])


def _text(blocks: Any) -> str:
    texts = []
    for block in objects(blocks):
        match block:
            case {"text": str(text)} | {"guardContent": {"text": {"text": str(text)}}}:
                texts.append(text)
            case {"citationsContent": {"content": cited}}:
                texts.append(_text(cited))
    return "".join(texts)


def _result(result: Json) -> ToolResult:
    items = objects(result.get("content"))
    values = [item.get("text", item.get("json", item)) for item in items]
    if all("text" in item for item in items):
        content = _text(items)
    else:
        content = compact_text(values[0] if len(values) == 1 else values)
    return ToolResult(compact_text(result.get("toolUseId")), content, result.get("status") == "error")


def read_reply(response: Response) -> Reply:
    if response.status == 200 and isinstance(response.body, bytes):
        response = STREAM.with_events(response)
    return failures.read(response, _read_body, _assemble)


def _assemble(events: list[Event]) -> Json:
    body: Json = {}
    blocks: dict[tuple[int, str], Any] = {}
    for event in events:
        name, data = event.name or "", event.data
        if name == "error" or name.endswith("Exception"):
            raise failures.server_error(data)
        if name in ("contentBlockStart", "contentBlockDelta"):
            for kind, piece in (data.get("start") or data.get("delta") or {}).items():
                place = data.get("contentBlockIndex", 0), kind
                blocks[place] = _extended(blocks.get(place), kind, piece)
        elif name in ("messageStop", "metadata"):
            body |= data
        elif name not in ("messageStart", "contentBlockStop"):
            blocks[-1, name] = data
    if "stopReason" not in body:
        raise failures.cut_short()
    content = [{kind: block} for (_, kind), block in blocks.items() if kind != "citation"]
    return body | {"output": {"message": {"content": content}}}


def _extended(block: Any, kind: str, piece: Any) -> Any:
    """Return a streamed block with one more piece."""
    match kind, piece:
        case "text", _:
            return (block or "") + piece
        case "toolUse", {"input": text} if block:
            return block | {"input": block.get("input", "") + text}
        case "toolResult", list():
            return block | {"content": block.get("content", []) + piece}
        case "reasoningContent", _:
            before = block["reasoningText"]["text"] if block else ""
            return {"reasoningText": {"text": before + piece.get("text", "")}}
    return piece


def _read_body(body: Json) -> Reply:
    content, usage, reason = body["output"]["message"]["content"], body.get("usage") or {}, body["stopReason"]
    counts = parts.tokens(sum(usage.get(key) or 0 for key in _INPUT_COUNTS), usage.get("outputTokens"))
    routed = (body.get("trace") or {}).get("promptRouter") or {}
    reply = Reply(_text(content), [], *counts, routed.get("invokedModelId"))
    for n, use in enumerate(_inner(content, "toolUse")):
        call = parts.make_call(n, use.get("toolUseId"), use.get("name"), use.get("input"))
        call.hosted = use.get("type") == "server_tool_use"
        reply.calls.append(call)
    reply.hosted_results = [_result(result) for result in _inner(content, "toolResult")]
    reply.reasoning = _text(_inner(_inner(content, "reasoningContent"), "reasoningText"))
    reply.usage = RawUsage({"usage": usage}, "aws", has_unlisted_fees=_has_other_price(body))
    reply.unread = [
        f"a block of type `{kind}`" for block in content for kind in block if kind not in _READ_BLOCKS
    ]
    parts.set_finish(reply, reason, _FINISHES)
    return reply


def _has_other_price(body: Json) -> bool:
    """Say whether the reply was made at a service tier or a latency that the listed price is not for."""
    tier, latency = (
        (body.get("serviceTier") or {}).get("type"),
        (body.get("performanceConfig") or {}).get("latency"),
    )
    return tier not in (None, "default") or latency not in (None, "standard")


def is_last(event: Event) -> bool:
    return event.name == "metadata"


def write_reply(reply: Reply, request_body: Json, url: str = "") -> Response:
    ids = parts.call_ids(reply, parts.reply_id(reply, request_body.get("messages")))
    uses = [({"toolUseId": i, "name": c.name}, c.arguments) for i, c in zip(ids, reply.calls, strict=True)]
    texts = [reply.text] if reply.text or not uses else []
    ending = {"stopReason": _STOP_REASONS.get(reply.finish or "", "tool_use" if uses else "end_turn")}
    # The format demands counts. Zeros are read back as unknown.
    usage = {"inputTokens": reply.input_tokens or 0, "outputTokens": reply.output_tokens or 0}
    metadata = {"usage": usage | {"totalTokens": sum(usage.values())}, "metrics": {"latencyMs": 0}}
    if endpoint_of(url).action == "converse-stream":
        events = [Event({"role": "assistant"}, "messageStart"), *_block_events(texts, uses)]
        return STREAM.response([*events, Event(ending, "messageStop"), Event(metadata, "metadata")])
    content: list[Json] = [{"text": text} for text in texts]
    content += [{"toolUse": use | {"input": arguments_of(arguments)}} for use, arguments in uses]
    message = {"role": "assistant", "content": content}
    return parts.whole_response({"output": {"message": message}, **ending, **metadata})


def _block_events(texts: list[str], uses: list[tuple[dict[str, str], str]]) -> Iterator[Event]:
    for index, (use, text) in enumerate([*((None, text) for text in texts), *uses]):
        place = {"contentBlockIndex": index}
        if use:
            yield Event({**place, "start": {"toolUse": use}}, "contentBlockStart")
        for piece in parts.pieces(text) or [""]:
            delta = {"toolUse": {"input": piece}} if use else {"text": piece}
            yield Event({**place, "delta": delta}, "contentBlockDelta")
        yield Event(place, "contentBlockStop")


def write_error(status: int, message: str) -> Response:
    kind = _ERRORS.get(status) or _ERRORS[500 if status >= 500 else 400]
    return Response(
        status, {"message": message}, {"content-type": "application/json", "x-amzn-errortype": kind}
    )


def _offered(body: Json) -> Any:
    config = body.get("toolConfig")
    return config.get("tools", []) if isinstance(config, dict) else []


def tools(body: Json) -> list[Tool]:
    specs = _inner(_offered(body), "toolSpec") + _inner(_offered(body), "systemTool")
    return [parts.make_tool(spec.get("name"), _schema(spec), spec.get("description")) for spec in specs]


def _schema(spec: Json) -> Any:
    return schema.get("json") if isinstance(schema := spec.get("inputSchema"), dict) else None


def with_tools_by_name(body: Json) -> Json:
    keyed = parts.keyed_by_name({"tools": _offered(body)}, tools(body))
    if not keyed["tools"] or not isinstance(keyed["tools"], dict):
        return body
    return body | keyed | {"toolConfig": body["toolConfig"] | {"tools": []}}


def canonical(body: Json) -> Any:
    history = numbered(body.get("messages"), "content", ["toolUse"], ["toolResult"], "toolUseId")
    return body | {"messages": history}


def to_chat(messages: Any) -> list[Json]:
    converted: list[Json] = []
    for said in objects(messages):
        content, role = said.get("content"), said.get("role")
        if role == "assistant":
            uses = [use for use in _inner(content, "toolUse") if use.get("type") != "server_tool_use"]
            calls = [parts.chat_call(use.get("toolUseId"), use.get("name"), use.get("input")) for use in uses]
            converted.append(histories.reply_message(_text(content), calls))
            continue
        answers = _inner(content, "toolResult")
        converted += [histories.tool_message(_result(answer)) for answer in answers]
        if _text(content) or not answers:
            converted.append({"role": role, "content": _text(content)})
    return histories.link(converted)
