"""Reads a reply in Anthropic's Messages format: its blocks, its stop reason and its usage."""

from typing import Any

from agentbench.wire import failures, parts
from agentbench.wire.parts import Json, objects
from agentbench.wire.records import Event, RawUsage, Reply, ToolResult

_FINISHES = {
    **dict.fromkeys(("end_turn", "stop_sequence"), "stop"),
    "tool_use": "tool_calls",
    **dict.fromkeys(("max_tokens", "model_context_window_exceeded", "server_timeout"), "length"),
    **dict.fromkeys(("refusal", "schema_enforcement_failed"), "content_filter"),
    **dict.fromkeys(("pause_turn", "compaction"), "paused"),
}
_WITHOUT_WORDS_OR_CALLS = ("redacted_thinking", "container_upload", "compaction", "fallback")
_INPUT_COUNTS = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")


def assemble(events: list[Event]) -> Json:
    """Build the body that the server would have sent without streaming."""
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
                fragment = delta.get("text") or delta.get("partial_json") or delta.get("thinking")
                blocks[data["index"]][1].append(fragment or "")
            case "message_stop" if body:
                content = [_filled(block, "".join(fragments)) for block, fragments in blocks.values()]
                return body | {"content": [*(body.get("content") or ()), *content], "usage": usage}
    raise failures.cut_short()


def _filled(block: Json, streamed: str) -> Json:
    if (kind := block["type"]) in ("text", "thinking"):
        return block | {kind: block.get(kind, "") + streamed}
    return block | {"input": streamed or block.get("input")}


def read_body(body: Json) -> Reply:
    reply = Reply(parts.text_of(body["content"]), model=body.get("model"))
    for block in body["content"]:
        _add_block(reply, block)
    for block in objects(body.get("incomplete_content")):
        if block["type"].endswith("tool_use"):
            reply.unread.append("a call that was cut off")
    parts.set_finish(reply, body.get("stop_reason"), _FINISHES)
    _add_usage(reply, body.get("usage") or {})
    return reply


def _add_block(reply: Reply, block: Json) -> None:
    kind = block["type"]
    if kind.endswith("tool_use"):
        call = parts.make_call(len(reply.calls), block.get("id"), block.get("name"), block.get("input"))
        call.hosted = kind != "tool_use"
        reply.calls.append(call)
    elif kind.endswith("_tool_result"):
        content = block.get("content")
        is_error = isinstance(content, dict) and str(content.get("type")).endswith("_error")
        failed = is_error or bool(block.get("is_error"))
        reply.hosted_results.append(ToolResult(block["tool_use_id"], parts.result_text(content), failed))
    elif kind == "thinking":
        reply.reasoning += block.get("thinking") or ""
    elif kind == "mcp_tool_listing":
        reply.tools += parts.listed_tools(block.get("tools"))
    elif kind != "text" and kind not in _WITHOUT_WORDS_OR_CALLS:
        reply.unread.append(f"a block of type `{kind}`")


def _add_usage(reply: Reply, usage: Json) -> None:
    """Add the counts of all rounds, since the totals leave out those of a compaction and of an advisor."""
    rounds = objects(usage.get("iterations"))
    if not any(each.get("type") in ("message", "fallback_message") for each in rounds):
        rounds = [*rounds, usage]
    read = sum(each.get(key) or 0 for each in rounds for key in _INPUT_COUNTS)
    written = [each.get("output_tokens") for each in rounds]
    total = None if None in written else sum(filter(None, written))
    reply.input_tokens, reply.output_tokens = parts.tokens(read, total)
    reply.usage = RawUsage({"usage": usage, "speed": usage.get("speed")}, "anthropic")
    if len(rounds) > 1:
        rounds[-1] = rounds[-1] | {"server_tool_use": usage.get("server_tool_use") or {}}
        reply.usage.rounds = [{"usage": each, "model": each.get("model")} for each in rounds]
