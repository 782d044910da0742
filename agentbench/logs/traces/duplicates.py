"""Finds the requests and tool runs among a conversation's spans, each once.

Instrumentations stack: a framework and the SDK below it each write a span for the same request.
"""

from collections import defaultdict
from collections.abc import Iterator

from agentbench.logs.traces.spans import Span, completeness


def distinct_spans(spans: list[Span]) -> dict[Span | None, list[Span]]:
    """Group the spans of models and tools by the tool's span that they ran in, and sort them by time."""
    by_id = {(span.trace, span.id): span for span in spans}
    steps = sorted((span for span in by_id.values() if span.kind in ("model", "tool")), key=_order)
    above = {span: list(_ancestors(span, by_id)) for span in steps}
    inner: dict[Span, list[Span]] = defaultdict(list)
    for span in steps:
        span.agent = span.agent or next((each.agent for each in above[span] if each.agent), None)
        outer = next((each for each in above[span] if each.kind != "other"), None)
        if outer and outer.kind == span.kind and (span.kind == "model" or _is_same_tool(outer, span)):
            inner[outer].append(span)
    replaced: dict[Span, Span | None] = {}  # A span that repeats another leads to that one.
    for outer in sorted(inner, key=lambda span: -len(above[span])):
        _collapse(outer, inner, replaced)
    groups: dict[Span | None, list[Span]] = defaultdict(list)
    for span in steps:
        if span not in replaced:
            owner = next((each for each in above[span] if each.kind == "tool"), None)
            while owner in replaced and owner:
                owner = replaced[owner]
            if twin := next((each for each in groups[owner][-20:] if _are_twins(each, span)), None):
                _merge(twin, span)
                replaced[span] = twin
            else:
                groups[owner].append(span)
    return groups


def _order(span: Span) -> tuple[float, bool, float]:
    """Sort by time. Some exports keep only milliseconds, so on a tie a request comes before a tool."""
    return span.start, span.kind == "tool", span.end


def _ancestors(span: Span, by_id: dict[tuple[str, str], Span]) -> Iterator[Span]:
    seen = {span}
    while (parent := by_id.get((span.trace, span.parent))) and parent not in seen:
        seen.add(span := parent)
        yield parent


def _collapse(outer: Span, inner: dict[Span, list[Span]], replaced: dict[Span, Span | None]) -> None:
    """Merge a span with the one inside it. One that wraps several requests gives way to them."""
    answered = [span for span in inner[outer] if not span.error]
    is_wrapper = any(span in replaced for span in answered) or any(
        not _are_twins(answered[0], span) for span in answered[1:]
    )
    if outer.kind == "model" and is_wrapper:
        replaced[outer] = None
        return
    for span in answered or inner[outer]:
        _merge(outer, span)
    replaced.update(dict.fromkeys(inner[outer], outer))


def _is_same_tool(one: Span, other: Span) -> bool:
    if one.call_id and other.call_id:
        return one.call_id == other.call_id
    return one.name == other.name and (one.arguments == other.arguments or one.source != other.source)


def _are_twins(one: Span, other: Span) -> bool:
    """Say whether two instrumentations wrote these spans side by side, for the same request or run."""
    if one.kind != other.kind or other.start > one.end:
        return False
    if one.kind == "tool":
        return one.source != other.source and (one.name, one.arguments) == (other.name, other.arguments)
    if (one.source or one.name) == (other.source or other.name):
        return False
    return one.reply_key == other.reply_key if one.response and other.response else other.end <= one.end


def _merge(kept: Span, other: Span) -> None:
    """Fill in what the kept span lacks. Of two replies, the one with more calls has lost none."""
    if kept.request and other.request:
        kept.request.tools += other.request.tools
    if completeness(other.response) > completeness(kept.response):
        kept.response = other.response
    kept.request, kept.unreadable = kept.request or other.request, kept.unreadable or other.unreadable
    kept.usage = other.usage if kept.usage.input_tokens is None else kept.usage
    kept.agent, kept.call_id = kept.agent or other.agent, kept.call_id or other.call_id
    kept.arguments = other.arguments if kept.arguments is None else kept.arguments
    kept.result = other.result if kept.result is None else kept.result
    kept.error, kept.asks_for_call = kept.error or other.error, kept.asks_for_call or other.asks_for_call
