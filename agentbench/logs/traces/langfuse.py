"""Reads Langfuse's exports: a trace with its observations, or observations on their own."""

import re
from collections.abc import Iterator
from typing import Any

from agentbench.logs.records import LoggedUsage
from agentbench.logs.traces.conventions import read_attributes
from agentbench.logs.traces.spans import (
    NO_MESSAGE,
    Span,
    SpanKind,
    answer_in,
    count,
    mapping,
    parsed,
    parsed_arguments,
    seconds,
    usage_of,
)
from agentbench.wire.parts import Json, first, objects

_KINDS: dict[str, SpanKind] = {"GENERATION": "model", "TOOL": "tool", "AGENT": "agent"}
_ROLES = ("system", "developer", "user", "assistant", "model", "tool", "function")
_SPEAKER = re.compile(r"^(system|developer|user|assistant|tool): ", re.M)


def read_trace(value: Json) -> Iterator[Span]:
    trace = value.get("trace") or value
    session = first(trace, "sessionId", "session_id") or ""
    yield Span(trace["id"], trace["id"] + " as a whole", session=session)  # It may have no observation.
    for record in objects(value["observations"]):
        yield from read_observation(record | {"traceId": trace["id"]})


def read_observation(record: Json) -> Iterator[Span]:
    metadata = mapping(record.get("metadata"))
    span = Span(
        trace=record.get("traceId") or record["trace_id"],
        id=record["id"],
        parent=first(record, "parentObservationId", "parent_observation_id") or "",
        name=record.get("name") or "",
        start=seconds(first(record, "startTime", "start_time")),
        end=seconds(first(record, "endTime", "end_time")),
        kind=_KINDS.get(str(record["type"]).upper(), "other"),
        source=mapping(metadata.get("scope")).get("name", ""),
        session=first(record, "sessionId", "session_id") or "",
    )
    if record.get("level") == "ERROR":
        span.error = first(record, "statusMessage", "status_message") or NO_MESSAGE
    given, returned = parsed(record.get("input")), record.get("output")
    read_attributes(span, mapping(metadata.get("attributes")), [])
    if "embed" in str(record.get("model")):  # Older versions list these as generations.
        span.kind = "other"
    elif span.kind == "tool":
        span.arguments = parsed_arguments(given) if span.arguments is None else span.arguments
        span.result = returned if span.result is None else span.result
    elif span.kind == "model":
        request, tools = _request(given)
        span.read_content([request], [parsed(returned), answer_in(returned)])
        if span.request:
            span.request.tools += tools
        span.usage = _usage(record) or span.usage
    yield span


def _request(given: Any) -> tuple[Any, list[Json]]:
    """Undo what Langfuse's integrations do to a request. Return it with the tools that stood in it."""
    if isinstance(given, str):
        before, *rest = _SPEAKER.split(given)
        if before or not rest:
            return [{"role": "user", "content": given}], []
        pairs = zip(rest[::2], rest[1::2], strict=True)
        return [{"role": role, "content": text.strip()} for role, text in pairs], []
    if not isinstance(given, list):
        return given, []
    messages, tools = [], []
    for said in given:
        match said:
            case {"role": "tool", "content": {"function": _} | {"name": _, "description": _} as tool}:
                tools.append(tool)
            case {"role": name, "additional_kwargs": _} if name not in _ROLES:  # It is a tool's name.
                messages.append(said | {"role": "tool", "name": name})
            case {"role": "tool", "id": id, "event.name": _}:
                messages.append(said | {"tool_call_id": id})
            case {"additional_kwargs": {"tool_calls": calls}} if not said.get("tool_calls"):
                messages.append(said | {"tool_calls": calls})
            case _:
                messages.append(said)
    return messages, tools


def _usage(record: Json) -> LoggedUsage | None:
    """Sum up the usage. Cached and reasoning tokens have keys of their own, such as `input_cached`."""
    details = mapping(first(record, "usageDetails", "usage_details"))
    given, made = (
        sum(count(n) or 0 for key, n in details.items() if key.startswith(s)) for s in ("input", "output")
    )
    cost = mapping(first(record, "costDetails", "cost_details")).get("total")
    return usage_of(given, made, cost) if given else None
