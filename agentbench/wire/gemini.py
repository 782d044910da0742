"""Google's Gemini, at its own API and on Vertex. `gemini_reply.py` reads the replies."""

from itertools import groupby
from typing import Any
from urllib.parse import quote

from agentbench.transcript import Tool
from agentbench.wire import gemini_reply, histories, parts
from agentbench.wire.arguments import arguments_of, compact_text
from agentbench.wire.encodings import SERVER_SENT_EVENTS
from agentbench.wire.matching import numbered
from agentbench.wire.parameters import with_settings
from agentbench.wire.parts import Json, objects
from agentbench.wire.records import ChosenModel, Event, Reply, Request, Response, ToolResult
from agentbench.wire.urls import endpoint_of

NAME = "gemini"
TITLE = "Gemini"
HEADERS: set[str] = set()
STREAM = SERVER_SENT_EVENTS
HISTORY_KEY = "contents"
INSTRUCTIONS_KEY: str | None = "systemInstruction"

# The API takes each field in camel case and in snake case.
_CALLS = ("functionCall", "function_call")
_RESULTS = ("functionResponse", "function_response")
_WRAPPERS = ("result", "output", "return_value", "error")  # A result has to be an object, so SDKs wrap it.
_TYPES = dict(enumerate(("string", "number", "integer", "boolean", "array", "object", "null"), 1))
_FINISH_REASONS = {"length": "MAX_TOKENS", "content_filter": "SAFETY"}
_STATUSES = {401: "UNAUTHENTICATED", 403: "PERMISSION_DENIED", 429: "RESOURCE_EXHAUSTED", 503: "UNAVAILABLE"}
_GENERATION = {
    "temperature": "temperature",
    "top_p": "topP",
    "top_k": "topK",
    "seed": "seed",
    "stop": "stopSequences",
    "max_tokens": "maxOutputTokens",
    "presence_penalty": "presencePenalty",
    "frequency_penalty": "frequencyPenalty",
}

read_reply = gemini_reply.read_reply


def accepts(body: Json) -> bool:
    return True


def _asks_for_events(url: str) -> bool:
    return "alt=sse" in url.partition("?")[2]


def for_model(request: Request, model: ChosenModel) -> tuple[str, Json]:
    name = quote(model.id if "/" in model.id else f"models/{model.id}", safe="/@")
    path = f"/{name}:{endpoint_of(request.url).action}"
    group = "generation_config" if "generation_config" in request.body else "generationConfig"
    body = with_settings(request.body, model.settings, group, _GENERATION)
    body.pop("model", None)  # Some clients repeat the URL's model here.
    return path + ("?alt=sse" if _asks_for_events(request.url) else ""), body


def is_last(event: Event) -> bool:
    return False  # The usage may follow the finish reason, and nothing marks the end.


def write_reply(reply: Reply, request_body: Json, url: str = "") -> Response:
    def chunk(content: list[Json], **ending: Any) -> Json:
        candidate = {"content": {"role": "model", "parts": content}, "index": 0, **ending}
        return {"candidates": [candidate], "usageMetadata": usage, **names}

    endpoint, key = endpoint_of(url), parts.reply_id(reply, request_body.get("contents"))
    names = {"modelVersion": reply.model or endpoint.model or "fake", "responseId": key}
    usage = {"promptTokenCount": reply.input_tokens or 0, "candidatesTokenCount": reply.output_tokens or 0}
    usage["totalTokenCount"] = sum(usage.values())
    streams = endpoint.action == "streamGenerateContent"
    texts = parts.pieces(reply.text) if streams else [reply.text] if reply.text else []
    code, asked, ending = _write_calls(reply, key, request_body)
    content = [some for some in (code, *([{"text": text}] for text in texts), asked) if some]
    content = content or [[{"text": ""}]]
    ending["finishReason"] = _FINISH_REASONS.get(reply.finish or "", "STOP")
    if not streams:
        return parts.whole_response(chunk([part for some in content for part in some], **ending))
    chunks = [*map(chunk, content[:-1]), chunk(content[-1], **ending)]
    if _asks_for_events(url):
        return STREAM.response([Event(data) for data in chunks])
    return Response(200, chunks, {"content-type": "application/json"})


def _write_calls(reply: Reply, key: str, request_body: Json) -> tuple[list[Json], list[Json], Json]:
    """Return the parts for code that Google ran, those for functions, and the fields for Google's lookups."""
    offered = (name for tool in _listed(request_body.get("tools")) for name in tool) if reply.calls else ()
    hosted = set(map(gemini_reply.snake_case, offered))
    code: list[Json] = []
    asked: list[Json] = []
    fields: Json = {}
    for call, call_id in zip(reply.calls, parts.call_ids(reply, key), strict=True):
        args = arguments_of(call.arguments)
        match call.name if call.name in hosted and isinstance(args, dict) else None:
            case "google_search":
                searches = fields.setdefault("groundingMetadata", {"webSearchQueries": []})
                searches["webSearchQueries"].append(args.get("query", ""))
            case "url_context":
                pages = fields.setdefault("urlContextMetadata", {"urlMetadata": []})
                pages["urlMetadata"].append({"retrievedUrl": args.get("url", "")})
            case "code_execution":
                code += [{"executableCode": args}, {"codeExecutionResult": {"outcome": "OUTCOME_OK"}}]
            case _:
                asked.append({"functionCall": {"id": call_id, "name": call.name, "args": args}})
    return code, asked, fields


def write_error(status: int, message: str) -> Response:
    name = _STATUSES.get(status, "INTERNAL" if status >= 500 else "INVALID_ARGUMENT")
    body = {"error": {"code": status, "message": message, "status": name}}
    return Response(status, body, {"content-type": "application/json"})


def _listed(value: Any) -> list[Json]:
    """Return the objects of a list. The API also takes a single one in its place."""
    return [value] if isinstance(value, dict) else objects(value)


def _declarations(body: Json) -> list[Json]:
    """Return the declared functions, and a declaration for each tool that Google runs."""
    declared = []
    for tool in _listed(body.get("tools")):
        for key, value in tool.items():
            name = gemini_reply.snake_case(key)
            declared += _listed(value) if name == "function_declarations" else [{"name": name, key: value}]
    return declared


def tools(body: Json) -> list[Tool]:
    return [
        parts.make_tool(each.get("name"), _schema(each), each.get("description"))
        for each in _declarations(body)
    ]


def _schema(declared: Json) -> Any:
    given = parts.first(declared, "parametersJsonSchema", "parameters_json_schema")
    return given or _json_schema(declared.get("parameters"))


def _json_schema(schema: Any) -> Any:
    """Convert Google's own schema, whose types are in capitals or are numbers, and may be `nullable`."""
    if not isinstance(schema, dict):
        return schema
    converted = schema.copy()
    if isinstance(kind := converted.pop("type", None), int | str):
        name = _TYPES.get(kind) if isinstance(kind, int) else kind.lower()
        if name in _TYPES.values():
            converted["type"] = [name, "null"] if schema.get("nullable") and name != "null" else name
    if isinstance(properties := schema.get("properties"), dict):
        converted["properties"] = {name: _json_schema(inner) for name, inner in properties.items()}
    if "items" in schema:
        converted["items"] = _json_schema(schema["items"])
    if choices := objects(converted.pop("any_of", None) or schema.get("anyOf")):
        converted["anyOf"] = [_json_schema(choice) for choice in choices]
    return converted


def with_tools_by_name(body: Json) -> Json:
    keyed = parts.keyed_by_name({"tools": _declarations(body)}, tools(body))
    return body | keyed if isinstance(keyed["tools"], dict) else body


def canonical(body: Json) -> Any:
    return body | {"contents": numbered(body.get("contents"), "parts", _CALLS, _RESULTS, "id")}


def to_chat(messages: Any) -> list[Json]:
    converted: list[Json] = []
    # The SDK sends a streamed reply back as one message for each chunk.
    for is_model, run in groupby(_listed(messages), lambda said: said.get("role") == "model"):
        contents = [_listed(said.get("parts")) for said in run]
        if is_model:
            converted.append(_assistant_message([part for content in contents for part in content]))
        else:
            converted += [said for content in contents for said in _user_messages(content)]
    return histories.link(converted)


def _assistant_message(content: list[Json]) -> Json:
    text, asked = gemini_reply.text_of(content), objects([parts.first(part, *_CALLS) for part in content])
    calls = [parts.chat_call(call.get("id"), call.get("name"), call.get("args") or {}) for call in asked]
    return histories.reply_message(text, calls)


def _user_messages(content: list[Json]) -> list[Json]:
    answers = [
        _tool_message(result) for result in objects([parts.first(part, *_RESULTS) for part in content])
    ]
    text = gemini_reply.text_of(content)
    return [*answers, {"role": "user", "content": text}] if text or not answers else answers


def _tool_message(result: Json) -> Json:
    value = result.get("response")
    key = next(iter(value)) if isinstance(value, dict) and len(value) == 1 else None
    if key in _WRAPPERS and isinstance(value, dict):
        value = value[key]
    content = "null" if value is None else compact_text(value)
    failed = key == "error" and bool(value)
    return histories.tool_message(
        ToolResult(compact_text(result.get("id")), content, failed), result.get("name")
    )
