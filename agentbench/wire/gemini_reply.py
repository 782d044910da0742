"""Reads Gemini's replies, whole or streamed."""

import re
from dataclasses import replace
from typing import Any

from agentbench.wire import failures, parts
from agentbench.wire.arguments import compact_text
from agentbench.wire.parts import Json
from agentbench.wire.records import Event, RawUsage, Reply, Response, ToolResult

_FILTERS = (
    "safety recitation language blocklist prohibited_content spii model_armor escalation "
    "pup_limited_disabled image_safety image_prohibited_content image_recitation"
)
FINISHES = {
    "stop": "stop",
    "max_tokens": "length",
    "continuation": "paused",
    **dict.fromkeys(_FILTERS.split(), "content_filter"),
    # Vertex's older SDK asks for numbers. Above these, Google's two APIs number the reasons differently.
    "1": "stop",
    "2": "length",
    "3": "content_filter",
    "4": "content_filter",
}
# These say something about a part, and hold nothing that the model said or did.
_ABOUT_A_PART = ("thought", "thoughtSignature", "partMetadata", "mediaResolution")


def snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()


def text_of(content: list[Json], *, thoughts: bool = False) -> str:
    return "".join(
        compact_text(part.get("text")) for part in content if bool(part.get("thought")) == thoughts
    )


def read_reply(response: Response) -> Reply:
    if isinstance(response.body, list):  # Without `alt=sse`, a stream is one array.
        response = replace(response, body=None, events=[Event(chunk) for chunk in response.body])
    return failures.read(response, _read_body, _assemble)


def _assemble(events: list[Event]) -> Json:
    body: Json = {}
    usage: Json = {}
    candidates: dict[int, Json] = {}
    contents: dict[int, list[Json]] = {}
    for chunk in failures.payloads(events):
        body |= chunk
        usage |= chunk.get("usageMetadata") or {}
        for candidate in chunk.get("candidates") or ():
            index = candidate.get("index", 0)
            contents.setdefault(index, []).extend(_content(candidate))
            known = candidates.setdefault(index, {"content": {"parts": contents[index]}})
            known |= {key: value for key, value in candidate.items() if value and key != "content"}
    if not _is_blocked(body) and not any("finishReason" in each for each in candidates.values()):
        raise failures.cut_short()
    return body | {"candidates": [candidates[index] for index in sorted(candidates)], "usageMetadata": usage}


def _content(candidate: Json) -> list[Json]:
    return list((candidate.get("content") or {}).get("parts") or ())


def _is_blocked(body: Json) -> bool:
    return bool((body.get("promptFeedback") or {}).get("blockReason"))


def _read_body(body: Json) -> Reply:
    usage = body.get("usageMetadata") or {}
    counts = parts.tokens(
        usage.get("promptTokenCount", 0) + usage.get("toolUsePromptTokenCount", 0),
        usage.get("candidatesTokenCount", 0) + usage.get("thoughtsTokenCount", 0),  # Zeros are left out.
    )
    reply = Reply("", [], *counts, body.get("modelVersion"))
    reply.usage = RawUsage({"usageMetadata": usage}, "google")
    if _is_blocked(body):
        return replace(reply, finish="content_filter")
    candidate, *others = body["candidates"] or [None]
    content, reason = _content(candidate), candidate.get("finishReason")
    reply.text, reply.reasoning = text_of(content), text_of(content, thoughts=True)
    parts.set_finish(reply, reason, FINISHES)
    for part in content:
        for kind, value in part.items():
            if value is not None and kind != "text" and kind not in _ABOUT_A_PART:
                _read_part(reply, kind, value)
    _read_grounding(reply, candidate)
    if others:
        reply.other_choices = [_read_body({"candidates": [other]}) for other in others]
        reply.unread.append("more than one candidate")
    return reply


def _read_part(reply: Reply, kind: str, value: Any) -> None:
    match kind:
        case "functionCall" if not (value.get("partialArgs") or value.get("willContinue")):
            if value:  # An empty one ends a call that came in pieces.
                _add_call(reply, value.get("id"), value["name"], value.get("args") or {}, hosted=False)
        case "functionCall":
            reply.unread.append("a call whose arguments came in pieces")
        case "executableCode":
            _add_call(reply, value.get("id"), "code_execution", _without_id(value))
        case "toolCall":
            name = value.get("toolName") or str(value.get("toolType")).lower()
            _add_call(reply, value.get("id"), name, value.get("args") or {})
        case "codeExecutionResult":
            _add_result(reply, value, value.get("output"), value.get("outcome") not in ("OUTCOME_OK", 1))
        case "toolResponse":
            _add_result(reply, value, value.get("response"), False)
        case _:
            reply.unread.append(f"a part of type `{kind}`")


def _without_id(value: Json) -> Json:
    return {key: item for key, item in value.items() if key != "id"}


def _add_call(reply: Reply, call_id: Any, name: str, arguments: Any, *, hosted: bool = True) -> None:
    reply.calls.append(replace(parts.make_call(len(reply.calls), call_id, name, arguments), hosted=hosted))


def _add_result(reply: Reply, part: Json, content: Any, is_error: bool) -> None:
    latest = next((call.id for call in reversed(reply.calls) if call.hosted), "")
    reply.hosted_results.append(ToolResult(part.get("id") or latest, compact_text(content), is_error))


def _add_lookup(reply: Reply, name: str, arguments: Json, status: Any = None) -> None:
    """Add a call that has ended. An open one would hide the next equal call, which gets the same id."""
    _add_call(reply, None, name, arguments)
    _add_result(reply, {}, status or "completed", False)


def _read_grounding(reply: Reply, candidate: Json) -> None:
    """Read the searches and fetches that Google reports beside the content, unless it has them as parts."""
    if any("toolCall" in part for part in _content(candidate)):
        return
    grounding = candidate.get("groundingMetadata") or {}
    queries = [*grounding.get("webSearchQueries", ()), *grounding.get("imageSearchQueries", ())]
    for query in queries:
        _add_lookup(reply, "google_search", {"query": query})
    for query in grounding.get("retrievalQueries", ()):
        _add_lookup(reply, "retrieval", {"query": query})
    fetched = (candidate.get("urlContextMetadata") or {}).get("urlMetadata", ())
    for page in fetched:
        _add_lookup(reply, "url_context", {"url": page.get("retrievedUrl")}, page.get("urlRetrievalStatus"))
    if grounding.get("groundingChunks") and not (queries or fetched or grounding.get("retrievalQueries")):
        reply.unread.append("sources from a tool that Google ran")
    if queries and reply.usage:
        reply.usage.fees["web_searches"] = len(queries)
