"""Reads a reply in OpenAI's Responses format: its items, its status and its usage."""

from typing import Any

from agentbench.wire import failures, parts
from agentbench.wire.arguments import compact_text
from agentbench.wire.parts import Json, objects
from agentbench.wire.records import Event, RawUsage, Reply, ToolCall, ToolResult
from agentbench.wire.responses_tools import name_of, tools_in

LAST_EVENTS = ("response.completed", "response.incomplete", "response.failed")

# These calls hold their own outcome, under this key.
OUTCOME_KEYS = {
    "web_search_call": "results",
    "file_search_call": "results",
    "code_interpreter_call": "outputs",
    "image_generation_call": "revised_prompt",  # its `result` is the image itself
    "mcp_call": "output",
}
_HOSTED_CALLS = (*OUTCOME_KEYS, "mcp_approval_request", "clock_call", "program")
_OTHER_CALLS = (
    *("function_call", "custom_tool_call", "computer_call", "local_shell_call", "shell_call"),
    *("apply_patch_call", "tool_search_call", "video_metadata_call", "video_read_call"),
)
_WITHOUT_WORDS_OR_CALLS = (
    *("compaction", "configuration_update", "current_time_reminder"),
    *("reasoning_deadline", "mcp_approval_response"),
)
_FEES = {"web_search_call": "web_searches", "file_search_call": "storage_searches"}
_UNLISTED_FEES = ("code_interpreter_call", "image_generation_call")


def assemble(events: list[Event]) -> Any:
    """Build the body that the server would have sent without streaming."""
    items = []
    for data in failures.payloads(events):
        if data.get("type") == "response.output_item.done":
            items.append(data["item"])
        elif data.get("type") in LAST_EVENTS:
            status = data["type"].removeprefix("response.")
            return {"status": status, **data["response"], "output": data["response"].get("output") or items}
    raise failures.cut_short()


def read_body(body: Json) -> Reply:
    if (status := body.get("status")) not in (None, "completed", "incomplete"):
        raise failures.ModelError(f"The model's response has the status `{status}`, and no reply.")
    reply = read_usage(body)
    for item in body["output"]:
        _add_item(reply, item)
    answered = {result.id for result in reply.hosted_results}
    for call in reply.calls:
        call.hosted = call.hosted or call.id in answered
    if status == "incomplete":
        filtered = (body.get("incomplete_details") or {}).get("reason") == "content_filter"
        reply.finish = "content_filter" if filtered else "length"
    reply.finish = reply.finish or ("stop" if all(call.hosted for call in reply.calls) else "tool_calls")
    return reply


def read_usage(body: Json) -> Reply:
    """Return a reply with nothing but the body's usage."""
    usage = body.get("usage") or {}
    raw = RawUsage({"usage": usage, "service_tier": body.get("service_tier")}, "openai", "responses")
    for item in objects(body.get("output")):
        kind = item.get("type")
        raw.has_unlisted_fees |= kind in _UNLISTED_FEES
        if kind in _FEES and (item.get("action") or {}).get("type", "search") == "search":
            raw.fees[_FEES[kind]] = raw.fees.get(_FEES[kind], 0) + 1
    counts = parts.tokens(usage.get("input_tokens"), usage.get("output_tokens"), usage.get("total_tokens"))
    return Reply("", [], *counts, body.get("model"), usage=raw)


def _add_item(reply: Reply, item: Json) -> None:
    kind = str(item.get("type"))
    reply.tools += [
        parts.make_tool(name_of(tool), tool.get("parameters") or tool.get("input_schema"))
        for tool in tools_in(item)
    ]
    if kind == "message":
        reply.text += parts.text_of(content := item.get("content"))
        parts.check_parts(reply, content)
    elif kind == "reasoning":
        thoughts = objects(item.get("content") or item.get("summary"))
        reply.reasoning += "\n".join(part.get("text") or "" for part in thoughts)
    elif kind.endswith("_call") or kind in _HOSTED_CALLS:
        _add_call(reply, item)
    elif kind.endswith("_output"):
        result = read_result(item)
        outcomes = objects([each.get("outcome") for each in objects(item.get("output"))])  # of a shell
        timed_out = any(outcome.get("type") == "timeout" for outcome in outcomes)
        result.is_error |= timed_out or item.get("status") == "incomplete"
        if not item.get("call_id") and reply.calls:  # the server's own search for tools has no id
            result.id = reply.calls[-1].id
        reply.hosted_results.append(result)
    elif kind == "mcp_list_tools" and item.get("error"):
        server = item.get("server_label")
        reply.unread.append(f"an error in place of the tools of `{server}` ({item['error']})")
    elif kind not in (*_WITHOUT_WORDS_OR_CALLS, "mcp_list_tools", "additional_tools"):
        reply.unread.append(f"an item of type `{kind}`")


def _add_call(reply: Reply, item: Json) -> None:
    kind, status, call = item["type"], item.get("status"), read_call(len(reply.calls), item)
    reply.calls.append(call)
    call.hosted = kind in _HOSTED_CALLS or item.get("execution") == "server"
    if kind == "mcp_approval_request":
        call.needs_approval, reply.finish = True, "paused"
    elif kind in OUTCOME_KEYS:
        if (error := item.get("error")) or status in ("failed", "incomplete"):
            said = error.get("message", error) if isinstance(error, dict) else error
            reply.hosted_results.append(ToolResult(call.id, compact_text(said or status), is_error=True))
        elif status in (None, "completed") or item.get("result"):
            outcome = item.get(OUTCOME_KEYS[kind])
            text = "completed" if outcome is None else compact_text(outcome)
            reply.hosted_results.append(ToolResult(call.id, text))
    elif kind not in (*_HOSTED_CALLS, *_OTHER_CALLS):
        reply.unread.append(f"an item of type `{kind}`")


def read_call(position: int, item: Json) -> ToolCall:
    """Read a call. One that was approved has the id of the request for approval."""
    arguments = next((item[key] for key in ("arguments", "input", "action", "operation") if key in item), "")
    if not arguments or item["type"] == "image_generation_call":
        arguments = {key: item[key] for key in ("actions", "queries", "code") if item.get(key)} or ""
    name = item.get("name") or item["type"].removesuffix("_call")
    call_id = item.get("approval_request_id") or item.get("call_id") or item.get("id")
    return parts.make_call(position, call_id, name, arguments)


def read_result(item: Json) -> ToolResult:
    output = next((item[key] for key in ("output", "result", "tools") if key in item), None)
    call_id = item.get("call_id") or item.get("id")
    return ToolResult(compact_text(call_id), parts.result_text(output), item.get("status") == "failed")
