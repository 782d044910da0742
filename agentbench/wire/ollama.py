"""Ollama's own chat API."""

from typing import Any

from agentbench.wire import chat, failures, histories, parts
from agentbench.wire.arguments import arguments_of, compact_text
from agentbench.wire.encodings import JSON_LINES
from agentbench.wire.parameters import with_settings
from agentbench.wire.parts import Json, objects
from agentbench.wire.records import ChosenModel, Event, RawUsage, Reply, Request, Response

NAME = "ollama"
TITLE = "Ollama's chat"
PATH = "/api/chat"
HEADERS: set[str] = set()
STREAM = JSON_LINES
HISTORY_KEY = "messages"
INSTRUCTIONS_KEY: str | None = None

_SAME_NAME = ("temperature", "top_p", "top_k", "seed", "stop", "presence_penalty", "frequency_penalty")
_OPTIONS = {name: name for name in _SAME_NAME} | {"max_tokens": "num_predict"}
_MESSAGE_FIELDS = ("role", "content", "thinking", "tool_calls", "tool_name", "tool_call_id")
_FINISHES = {"stop": "stop", "length": "length", "load": "stop", "unload": "stop"}

tools = chat.tools
with_tools_by_name = chat.with_tools_by_name
canonical = chat.canonical


def accepts(body: Json) -> bool:
    return "model" in body and isinstance(body.get("messages"), list)


def for_model(request: Request, model: ChosenModel) -> tuple[str, Json]:
    return PATH, with_settings(request.body | {"model": model.id}, model.settings, "options", _OPTIONS)


def read_reply(response: Response) -> Reply:
    if response.status == 200 and isinstance(response.body, str) and response.body.startswith("{"):
        response = STREAM.with_events(response)
    return failures.read(response, _read_body, _assemble)


def _assemble(events: list[Event]) -> Json:
    message: Json = {}
    for chunk in failures.payloads(events):
        for key, piece in (chunk.get("message") or {}).items():
            if piece and key != "role":
                message[key] = message[key] + piece if key in message else piece
        if chunk.get("done"):
            return chunk | {"message": message}
    raise failures.cut_short()


def _read_body(body: Json) -> Reply:
    if body.get("done") is False:
        raise failures.cut_short()
    message, reason = body["message"], body.get("done_reason")
    calls = [
        parts.make_call(n, call.get("id"), call["function"].get("name"), call["function"].get("arguments"))
        for n, call in enumerate(message.get("tool_calls") or ())
    ]
    counts = parts.tokens(body.get("prompt_eval_count"), body.get("eval_count"))
    reply = Reply(compact_text(message.get("content")), calls, *counts, body.get("model"))
    reply.reasoning = compact_text(message.get("thinking"))
    reply.usage = RawUsage({}, NAME, has_unlisted_fees=True)  # Other providers price models of these names.
    reply.unread = [f"the field `{key}`" for key in message if message[key] and key not in _MESSAGE_FIELDS]
    parts.set_finish(reply, reason, _FINISHES)
    return reply


def is_last(event: Event) -> bool:
    return isinstance(event.data, dict) and bool(event.data.get("done"))


def write_reply(reply: Reply, request_body: Json, url: str = "") -> Response:
    def chunk(**message: Any) -> Json:
        said = {"role": "assistant", "content": "", **message}
        return {"model": model, "created_at": "2025-01-01T00:00:00Z", "message": said, "done": False}

    model = reply.model or request_body.get("model") or "fake"
    ids = parts.call_ids(reply, parts.reply_id(reply, request_body.get("messages")))
    calls = [
        {"id": ids[n], "function": {"index": n, "name": call.name, "arguments": arguments_of(call.arguments)}}
        for n, call in enumerate(reply.calls)
    ]
    ending = {
        "done": True,
        "done_reason": "length" if reply.finish == "length" else "stop",
        "prompt_eval_count": reply.input_tokens or 0,
        "eval_count": reply.output_tokens or 0,
    }
    asking = {"tool_calls": calls} if calls else {}
    if request_body.get("stream") is False:  # Ollama streams unless it is told not to.
        return parts.whole_response(chunk(content=reply.text, **asking) | ending)
    chunks = [chunk(content=piece) for piece in parts.pieces(reply.text)]
    chunks += [chunk(**asking)] if calls else []
    return STREAM.response([Event(data) for data in (*chunks, chunk() | ending)])


def write_error(status: int, message: str) -> Response:
    return Response(status, {"error": message}, {"content-type": "application/json"})


def to_chat(messages: Any) -> list[Json]:
    converted = chat.to_chat(messages)
    for said, plain in zip(objects(messages), converted, strict=True):
        if plain["role"] == "tool":
            plain["name"] = said.get("tool_name") or said.get("name")
    return histories.link(converted)
