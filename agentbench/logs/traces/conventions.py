"""Reads a span's attributes by OpenTelemetry's GenAI conventions, old and new, and by OpenInference's."""

import re
from collections.abc import Iterator
from typing import Any

from agentbench.logs.messages import first
from agentbench.logs.traces.spans import (
    NO_MESSAGE,
    Kind,
    Span,
    mapping,
    parsed,
    parsed_arguments,
    usage_of,
)
from agentbench.values import as_list
from agentbench.wire.parts import Json, objects, text_of

_KINDS: dict[str, Kind] = {
    **dict.fromkeys(("llm", "chat", "text_completion", "completion", "generate_content"), "model"),
    **dict.fromkeys(("tool", "execute_tool", "ai.toolcall"), "tool"),
    **dict.fromkeys(("agent", "invoke_agent"), "agent"),
}
_KIND_KEYS = (
    "openinference.span.kind",
    "gen_ai.operation.name",
    "traceloop.span.kind",
    "llm.request.type",
    "langfuse.observation.type",
    "langsmith.span.kind",
)
_SESSION_KEYS = ("gen_ai.conversation.id", "session.id", "langfuse.session.id", "gcp.vertex.agent.session_id")
_ARGUMENTS_KEYS = ("gen_ai.tool.call.arguments", "tool_arguments", "gcp.vertex.agent.tool_call_args")
_RESULT_KEYS = ("gen_ai.tool.call.result", "tool_response", "gcp.vertex.agent.tool_response")
_INPUT_KEYS = ("input.value", "traceloop.entity.input", "langfuse.observation.input")
_OUTPUT_KEYS = ("output.value", "traceloop.entity.output", "langfuse.observation.output")
_HIDDEN = "__REDACTED__"  # OpenInference writes this in place of content that it is told to hide.
_NO_TOOLS = ("(merged)", "(merged tools)")  # ADK sums parallel calls up in one more span.


def read_attributes(span: Span, attributes: Json, events: list[Json]) -> None:
    """Fill the span in. Each event is its attributes, with its name under `event.name`."""
    found = {key: value for key, value in attributes.items() if value != _HIDDEN}
    span.session = span.session or str(
        first(found, *_SESSION_KEYS) or mapping(found.get("metadata")).get("thread_id") or ""
    )
    span.kind = _kind(found) or span.kind
    span.agent = first(found, "gen_ai.agent.name", "agent.name", "agent_name") or span.agent
    if span.error == NO_MESSAGE:
        span.error = str(next(filter(None, (event.get("exception.message") for event in events)), NO_MESSAGE))
    if "error.type" in found and span.error in (None, NO_MESSAGE):
        span.error = str(found["error.type"])
    if span.kind == "agent":
        span.agent = span.agent or re.sub(r"^agent_run \[(.*)]$|^invoke_agent ", r"\1", span.name)
    elif span.kind == "tool":
        _read_tool(span, found, events)
    elif span.kind == "model":
        _read_model(span, found, [*events, *objects(parsed(found.get("events")))])


def _kind(found: Json) -> Kind | None:
    if found.get("gen_ai.tool.name") in _NO_TOOLS or found.get("tool.name") in _NO_TOOLS:
        return "other"
    named = [str(found[key]).lower() for key in _KIND_KEYS if key in found]
    if any(name.startswith("embedding") for name in named):
        return "other"
    if kind := next((_KINDS[name] for name in named if name in _KINDS), None):
        return kind
    if "gen_ai.tool.name" in found or "ai.toolCall.name" in found:
        return "tool"
    return "model" if "generation" in named or (not named and "gen_ai.request.model" in found) else None


def _read_tool(span: Span, found: Json, events: list[Json]) -> None:
    name = first(found, "gen_ai.tool.name", "tool.name", "ai.toolCall.name", "traceloop.entity.name")
    if not name and span.name.startswith("handoff"):  # The model's own call stands for a handoff.
        span.kind = "other"
    span.name = str(name or span.name.removeprefix("execute_tool "))
    span.call_id = str(first(found, "gen_ai.tool.call.id", "tool.id", "tool_call.id", "ai.toolCall.id") or "")
    span.arguments = parsed_arguments(first(found, *_ARGUMENTS_KEYS, "ai.toolCall.args", *_INPUT_KEYS))
    span.result = first(found, *_RESULT_KEYS, "ai.toolCall.result", *_OUTPUT_KEYS)
    if span.arguments is None:  # Strands writes them as an event.
        said = (event.get("content") for event in events if event.get("event.name") == "gen_ai.tool.message")
        span.arguments = parsed(next(said, None))


def _read_model(span: Span, found: Json, events: list[Json]) -> None:
    for event in events:  # Content may stand in an event, under the names that it has as an attribute.
        found = {
            key: value for key, value in event.items() if key.endswith(("messages", "instructions"))
        } | found
    span.read_content(_requests(found, events), _responses(found, events))
    if span.request:
        span.request.instructions = span.request.instructions or "".join(
            text_of(part.get("content")) for part in objects(parsed(found.get("gen_ai.system_instructions")))
        )
        span.request.tools += _tools(found)
    reasons = as_list(parsed(first(found, "gen_ai.response.finish_reasons", "llm.finish_reason")))
    if span.response and reasons and not span.response.chat[-1].get("finish_reason"):
        span.response.chat[-1]["finish_reason"] = reasons[0]
    span.usage = usage_of(
        first(found, "gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens", "llm.token_count.prompt"),
        first(
            found,
            "gen_ai.usage.output_tokens",
            "gen_ai.usage.completion_tokens",
            "llm.token_count.completion",
        ),
        first(found, "llm.cost.total", "gen_ai.usage.cost", "operation.cost"),
    )


def _requests(found: Json, events: list[Json]) -> Iterator[Any]:
    """Yield each form in which the request may stand, the most faithful first."""
    for key in ("gen_ai.input.messages", "gcp.vertex.agent.llm_request", "ai.prompt.messages", *_INPUT_KEYS):
        yield parsed(found.get(key))
    yield [_openinference_message(each.get("message", {})) for each in _listed(found, "llm.input_messages")]
    yield [_flat_message(each, "user") for each in _listed(found, "gen_ai.prompt")]
    yield parsed(found.get("gen_ai.prompt"))
    yield [event_message(event) for event in events if str(event.get("event.name")).endswith(".message")]


def _responses(found: Json, events: list[Json]) -> Iterator[Any]:
    yield parsed(found.get("gen_ai.output.messages"))
    yield parsed(found.get("gcp.vertex.agent.llm_response"))
    raw = parsed(first(found, *_OUTPUT_KEYS))
    yield (
        raw
        if isinstance(raw, dict) and not raw.keys().isdisjoint(("choices", "output", "candidates"))
        else None
    )
    yield [_openinference_message(each.get("message", {})) for each in _listed(found, "llm.output_messages")]
    yield [_flat_message(each, "assistant") for each in _listed(found, "gen_ai.completion")[:1]]
    yield parsed(found.get("gen_ai.completion"))
    yield [event_message(event) for event in events if event.get("event.name") == "gen_ai.choice"][:1]
    text, calls = found.get("ai.response.text"), parsed(found.get("ai.response.toolCalls"))
    yield (text or calls) and {"role": "assistant", "content": text, "tool_calls": calls}
    yield raw


def _tools(found: Json) -> list[Any]:
    return [
        *objects(parsed(found.get("gen_ai.tool.definitions"))),
        *objects(mapping(found.get("model_request_parameters")).get("function_tools")),
        *(parsed(each.get("tool", {}).get("json_schema")) for each in _listed(found, "llm.tools")),
        *(f | {"parameters": parsed(f.get("parameters"))} for f in _listed(found, "llm.request.functions")),
    ]


def _listed(found: Json, prefix: str) -> list[Json]:
    """Rebuild a list of objects from flattened attributes, such as `prefix.0.message.role`."""
    tree: Json = {}
    for key, value in found.items():
        if key.startswith(prefix + "."):
            *steps, last = key[len(prefix) + 1 :].split(".")
            branch = tree
            for step in steps:
                branch = branch.setdefault(step, {})
            branch[last] = value
    return _items(tree)


def _items(numbered: Any) -> list[Json]:
    if isinstance(numbered, dict):
        return objects([numbered[key] for key in sorted(filter(str.isdecimal, numbered), key=int)])
    return objects(parsed(numbered))


def _openinference_message(said: Json) -> Json:
    blocks = [each.get("message_content", {}) for each in _items(said.get("contents"))]
    older = {"name": said.get("function_call_name"), "arguments": said.get("function_call_arguments_json")}
    return {
        "role": said.get("role", "assistant"),
        "content": said.get("content")
        or "".join(b.get("text", "") for b in blocks if b.get("type") != "reasoning"),
        "tool_calls": [each.get("tool_call", each) for each in _items(said.get("tool_calls"))],
        "function_call": older,
        "tool_call_id": said.get("tool_call_id"),
        "name": said.get("name"),
    }


def _flat_message(said: Json, role: str) -> Json:
    return {"role": role, "content": None} | said | {"tool_calls": _items(said.get("tool_calls"))}


def event_message(event: Json) -> Json:
    """Read an event of the older conventions, such as `gen_ai.user.message` or `gen_ai.choice`."""
    body = event | mapping(event.get("gen_ai.event.content"))
    is_choice = event.get("event.name") == "gen_ai.choice"
    said = body | (mapping(body.get("message")) or ({"content": body.get("message")} if is_choice else {}))
    blocks = objects(parsed(said.get("content")))  # Strands writes Bedrock's blocks.
    is_blocks = blocks and all(block.keys() & {"text", "toolUse", "toolResult"} for block in blocks)
    role = "assistant" if is_choice else str(event.get("event.name")).split(".")[1]
    return {
        "role": "user" if is_blocks and "toolResult" in blocks[0] else role,
        "content": blocks if is_blocks else said.get("content"),
        "tool_calls": parsed(said.get("tool_calls")),
        "tool_call_id": said.get("id"),
        "finish_reason": said.get("finish_reason"),
    }
