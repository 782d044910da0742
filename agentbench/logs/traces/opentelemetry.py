"""Reads OpenTelemetry's spans: as OTLP JSON, as Jaeger exports them, and as the Python SDK prints them."""

from collections.abc import Iterator
from typing import Any

from agentbench.logs.traces.conventions import read_attributes
from agentbench.logs.traces.spans import NO_MESSAGE, Span, seconds
from agentbench.wire.parts import Json, first, objects

_FAILED = (2, "2", "STATUS_CODE_ERROR", "ERROR")


def read_otlp(value: Json) -> Iterator[Span]:
    for resource in objects(first(value, "resourceSpans", "resource_spans", "batches")):
        session = _pairs((resource.get("resource") or {}).get("attributes")).get("session.id")
        for group in objects(first(resource, "scopeSpans", "scope_spans", "instrumentationLibrarySpans")):
            source = (first(group, "scope", "instrumentationLibrary") or {}).get("name", "")
            yield from (_otlp_span(each, source, session) for each in objects(group.get("spans")))
    yield from _read_records(value)


def _read_records(value: Json) -> Iterator[Span]:
    """Read the log records that hold a span's messages. Each stands as a span within that one."""
    for resource in objects(first(value, "resourceLogs", "resource_logs")):
        for group in objects(first(resource, "scopeLogs", "scope_logs")):
            for record in objects(first(group, "logRecords", "log_records")):
                event = {"event.name": first(record, "eventName", "event_name")}
                event |= _pairs(record.get("attributes"))
                event["gen_ai.event.content"] = _plain(record.get("body"))
                owner = first(record, "spanId", "span_id")
                if owner and str(event["event.name"]).startswith("gen_ai."):
                    time = int(first(record, "timeUnixNano", "observedTimeUnixNano") or 0) / 1e9
                    trace = first(record, "traceId", "trace_id")
                    yield Span(trace, "", parent=owner, start=time, event=event)


def _otlp_span(record: Json, source: str, session: Any) -> Span:
    span = Span(
        trace=record.get("traceId") or record["trace_id"],
        id=record.get("spanId") or record["span_id"],
        parent=first(record, "parentSpanId", "parent_span_id") or "",
        name=record.get("name", ""),
        start=int(record.get("startTimeUnixNano") or record["start_time_unix_nano"]) / 1e9,
        end=int(first(record, "endTimeUnixNano", "end_time_unix_nano") or 0) / 1e9,
        source=source,
    )
    if (status := record.get("status") or {}).get("code") in _FAILED:
        span.error = status.get("message") or NO_MESSAGE
    attributes = _pairs(record.get("attributes"))
    read_attributes(span, {"session.id": session} | attributes, _events(record))
    if int(record.get("droppedAttributesCount") or 0) and _may_cut_reply(list(attributes)):
        span.response, span.unreadable = None, "its span is over the limit of attributes"
    return span


def _may_cut_reply(keys: list[str]) -> bool:
    """Say whether dropped attributes may have held part of the reply. An SDK drops the first or the last."""
    return any(key.startswith(("llm.output_messages.", "gen_ai.completion.")) for key in keys[:1] + keys[-1:])


def _events(record: Json) -> list[Json]:
    events = objects(record.get("events"))
    return [{"event.name": event.get("name")} | _pairs(event.get("attributes")) for event in events]


def _pairs(pairs: Any) -> Json:
    if isinstance(pairs, dict):
        return pairs
    return {each["key"]: _plain(each.get("value")) for each in pairs or ()}


def _plain(value: Any) -> Any:
    """Unwrap one of OTLP's typed values. Jaeger's are plain already."""
    if not isinstance(value, dict) or not value:
        return None if value == {} else value
    kind, inner = next(iter(value.items()))
    if kind.startswith("array"):
        return [_plain(item) for item in inner.get("values", ())]
    return _pairs(inner.get("values")) if kind.startswith("kvlist") else inner


def read_jaeger(trace: Json) -> Iterator[Span]:
    for record in objects(trace["spans"]):
        tags, start = _pairs(record.get("tags")), record["startTime"] / 1e6
        parents = [each["spanID"] for each in objects(record.get("references"))]
        span = Span(
            trace=record["traceID"],
            id=record["spanID"],
            parent=parents[0] if parents else record.get("parentSpanID", ""),
            name=record.get("operationName", ""),
            start=start,
            end=start + record.get("duration", 0) / 1e6,
            source=first(tags, "otel.scope.name", "otel.library.name") or "",
        )
        if tags.get("otel.status_code") in _FAILED or tags.get("error") in (True, "true"):
            span.error = tags.get("otel.status_description") or NO_MESSAGE
        events = [_pairs(log.get("fields")) for log in objects(record.get("logs"))]
        read_attributes(span, tags, [{"event.name": event.get("event")} | event for event in events])
        yield span


def read_printed(record: Json) -> Iterator[Span]:
    """Read what the SDK's console exporter or a span's `to_json` writes."""
    span = Span(
        trace=record["context"]["trace_id"],
        id=record["context"]["span_id"],
        parent=record.get("parent_id") or "",
        name=record.get("name", ""),
        start=seconds(record["start_time"]),
        end=seconds(record.get("end_time")),
    )
    if (status := record.get("status") or {}).get("status_code") in _FAILED:
        span.error = status.get("description") or NO_MESSAGE
    read_attributes(span, _pairs(record.get("attributes")), _events(record))
    yield span
