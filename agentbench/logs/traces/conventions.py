"""Reads a span's attributes by OpenTelemetry's GenAI conventions, old and new, and by OpenInference's."""

import re
from collections.abc import Iterator
from typing import Any

from agentbench.logs.conversations import SESSION_KEYS
from agentbench.logs.omissions import CUT_OFF, is_hidden
from agentbench.logs.traces.flat_messages import event_message, flat_messages, listed, openinference_messages
from agentbench.logs.traces.spans import (
    NO_MESSAGE,
    Span,
    SpanKind,
    count,
    mapping,
    parsed,
    parsed_arguments,
    usage_of,
)
from agentbench.values import as_list
from agentbench.wire.parts import Json, first, objects, text_of

_KINDS: dict[str, SpanKind] = {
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
# A span of one of these kinds may name a model, but is no request to it.
_NO_REQUEST = re.compile("embed|rerank|retriev|chain|workflow|task|agent|prompt|guardrail|evaluat|span|event")
_SESSION_KEYS = (
    "gen_ai.conversation.id",
    "session.id",
    "langfuse.session.id",
    "gcp.vertex.agent.session_id",
    "ai.telemetry.metadata.sessionId",
    *(f"traceloop.association.properties.{key}" for key in SESSION_KEYS),
    *(f"langsmith.metadata.{key}" for key in SESSION_KEYS),
)
_MODEL_KEYS = ("gen_ai.request.model", "gen_ai.output.messages", "llm.output_messages.0.message.role")
_EVENT_CONTENT = ("messages", "instructions", "gen_ai.prompt", "gen_ai.completion")
_ARGUMENTS_KEYS = ("gen_ai.tool.call.arguments", "tool_arguments", "gcp.vertex.agent.tool_call_args")
_RESULT_KEYS = ("gen_ai.tool.call.result", "tool_response", "gcp.vertex.agent.tool_response")
_INPUT_KEYS = ("input.value", "traceloop.entity.input", "langfuse.observation.input")
_OUTPUT_KEYS = ("output.value", "traceloop.entity.output", "langfuse.observation.output")
_READ_KEYS = ("gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens", "llm.token_count.prompt")
_WRITTEN_KEYS = ("gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens", "llm.token_count.completion")
_COST_KEYS = ("llm.cost.total", "gen_ai.usage.cost", "operation.cost")
_JSON_KEYS = (
    "gen_ai.input.messages",
    "gen_ai.output.messages",
    "ai.prompt.messages",
    *_INPUT_KEYS,
    *_OUTPUT_KEYS,
)
_CONTENT_KEY = re.compile(r"(content|text|arguments|result|output|output\.value)$")
_SETUP = ("create_agent", "embedding", "embeddings")
_NO_TOOLS = ("(merged)", "(merged tools)")  # ADK sums parallel calls up in one more span.


def read_attributes(span: Span, attributes: Json, events: list[Json]) -> None:
    """Fill the span in. Each event is its attributes, with its name under `event.name`."""
    found = {key: value for key, value in attributes.items() if "tool_call" in key or not is_hidden(value)}
    found |= {key: found[key] + CUT_OFF for key in _cut_off(found)}
    span.is_setup = any(str(found.get(key)).lower() in _SETUP for key in _KIND_KEYS)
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
        span.read_content([], [parsed(found.get("gen_ai.output.messages"))])
    elif span.kind == "tool":
        _read_tool(span, found, events)
    elif span.kind == "model":
        _read_model(span, found, [*events, *objects(parsed(found.get("events")))])


def _cut_off(found: Json) -> list[str]:
    """List the attributes that a limit on their length has cut. JSON that breaks off shows the limit."""
    lengths = {key: len(value) for key, value in found.items() if isinstance(value, str)}
    limit = max(lengths.values(), default=0)
    longest = [key for key, length in lengths.items() if length == limit]
    is_cut = any(
        key in _JSON_KEYS
        and found.get(key.replace(".value", ".mime_type")) != "text/plain"
        and found[key].startswith(('{"', '[{"'))
        and isinstance(parsed(found[key]), str)
        for key in longest
    )
    return [key for key in longest if _CONTENT_KEY.search(key)] if is_cut else []


def _kind(found: Json) -> SpanKind | None:
    if found.get("gen_ai.tool.name") in _NO_TOOLS or found.get("tool.name") in _NO_TOOLS:
        return "other"
    named = [str(found[key]).lower() for key in _KIND_KEYS if key in found]
    if any(name.startswith("embedding") for name in named):
        return "other"
    if kind := next((_KINDS[name] for name in named if name in _KINDS), None):
        return kind
    if "gen_ai.tool.name" in found or "ai.toolCall.name" in found:
        return "tool"
    is_request = any(key in found for key in _MODEL_KEYS) and not any(map(_NO_REQUEST.search, named))
    return "model" if is_request or "generation" in named else None


def _read_tool(span: Span, found: Json, events: list[Json]) -> None:
    name = first(found, "gen_ai.tool.name", "tool.name", "ai.toolCall.name", "traceloop.entity.name")
    if not name and span.name.startswith("handoff"):  # The model's own call stands for a handoff.
        span.kind = "other"
    span.name = str(name or span.name.removeprefix("execute_tool "))
    span.call_id = str(first(found, "gen_ai.tool.call.id", "tool.id", "tool_call.id", "ai.toolCall.id") or "")
    span.arguments = parsed_arguments(first(found, *_ARGUMENTS_KEYS, "ai.toolCall.args", *_INPUT_KEYS))
    span.result = first(found, *_RESULT_KEYS, "ai.toolCall.result", *_OUTPUT_KEYS)
    if span.result is None:  # A hand-written span may record its exception, and set no status.
        raised = (event.get("exception.message") or event.get("exception.type") for event in events)
        span.error = span.error or next(filter(None, raised), None)
    if span.arguments is None:  # Strands writes them as an event.
        said = (event.get("content") for event in events if event.get("event.name") == "gen_ai.tool.message")
        span.arguments = parsed(next(said, None))


def read_content(span: Span, found: Json, events: list[Json]) -> None:
    """Read a request and its reply from a span's attributes and events."""
    for event in events:  # Content may stand in an event, under the names that it has as an attribute.
        found = {key: value for key, value in event.items() if key.endswith(_EVENT_CONTENT)} | found
    responses = (_as_choices(form, found) for form in _responses(found, events))
    span.read_content(_requests(found, events), responses)
    if span.request:
        given = parsed(found.get("gen_ai.system_instructions"))
        parts = [part.get("content") for part in objects(given)] or [given or ""]
        span.request.instructions = span.request.instructions or "".join(map(text_of, parts))
        span.request.tools += _tools(found)


def _read_model(span: Span, found: Json, events: list[Json]) -> None:
    read_content(span, found, events)
    reasons = as_list(parsed(first(found, "gen_ai.response.finish_reasons", "llm.finish_reason")))
    if span.response and reasons and not span.response.chat[-1].get("finish_reason"):
        span.response.chat[-1]["finish_reason"] = reasons[0]
    span.asks_for_call = "gen_ai.tool.name" in found  # OpenLIT names the call here, and not in the reply.
    span.usage = usage_of(first(found, *_READ_KEYS), first(found, *_WRITTEN_KEYS), first(found, *_COST_KEYS))


def _requests(found: Json, events: list[Json]) -> Iterator[Any]:
    """Yield each form in which the request may stand, the most faithful first."""
    for key in ("gen_ai.input.messages", "gcp.vertex.agent.llm_request", "ai.prompt.messages", *_INPUT_KEYS):
        yield parsed(found.get(key))
    yield openinference_messages(found, "llm.input_messages")
    yield flat_messages(found, "gen_ai.prompt", "user")
    prompt = parsed(found.get("gen_ai.prompt"))
    yield prompt and ({"messages": prompt} if isinstance(prompt, str) else prompt)
    yield [event_message(event) for event in events if str(event.get("event.name")).endswith(".message")]


def _responses(found: Json, events: list[Json]) -> Iterator[Any]:
    yield parsed(found.get("gen_ai.output.messages"))
    yield parsed(found.get("gcp.vertex.agent.llm_response"))
    raw = parsed(first(found, *_OUTPUT_KEYS))
    if isinstance(raw, dict) and not raw.keys().isdisjoint(("choices", "output", "candidates")):
        yield raw
    yield openinference_messages(found, "llm.output_messages")
    yield flat_messages(found, "gen_ai.completion", "assistant")
    yield parsed(found.get("gen_ai.completion"))
    yield [event_message(event) for event in events if event.get("event.name") == "gen_ai.choice"]
    text = first(found, "ai.response.text", "ai.response.object")
    calls = parsed(found.get("ai.response.toolCalls"))
    yield (text or calls) and {"role": "assistant", "content": text, "tool_calls": calls}
    yield raw


def _as_choices(response: Any, found: Json) -> Any:
    """Mark a list of messages as choices, unless they are the items of one reply, as Responses gives them."""
    if not isinstance(response, list) or len(response) < 2:
        return response
    settings = mapping(found.get("llm.invocation_parameters"))
    asked = count(found.get("gen_ai.request.choice.count") or first(settings, "n", "candidate_count"))
    if asked is None and not str(found.get("gen_ai.response.id")).startswith("resp_"):
        asked = sum(map(_is_whole_reply, objects(response)))
    return {"choices": response} if asked and asked > 1 else response


def _is_whole_reply(said: Json) -> bool:
    has_text = said.get("content") or any(part.get("type") == "text" for part in objects(said.get("parts")))
    return bool(has_text and said.get("finish_reason"))


def _tools(found: Json) -> list[Any]:
    return [
        *objects(parsed(found.get("gen_ai.tool.definitions"))),
        *map(parsed, as_list(parsed(found.get("ai.prompt.tools")))),
        *objects(mapping(found.get("model_request_parameters")).get("function_tools")),
        *(parsed(each.get("tool", {}).get("json_schema")) for each in listed(found, "llm.tools")),
        *(f | {"parameters": parsed(f.get("parameters"))} for f in listed(found, "llm.request.functions")),
    ]
