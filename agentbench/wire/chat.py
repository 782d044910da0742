"""OpenAI's Chat Completions, and the servers that call themselves compatible."""

import re
from collections.abc import Callable
from typing import Any

from agentbench.transcript import Tool
from agentbench.wire import chat_stream, failures, parameters, parts
from agentbench.wire.arguments import compact_text, is_object, normalized
from agentbench.wire.encodings import SERVER_SENT_EVENTS
from agentbench.wire.matching import CallNumbers, without_cache_key
from agentbench.wire.parts import Json, objects
from agentbench.wire.records import ChosenModel, Event, RawUsage, Reply, Request, Response, ToolCall

NAME = "chat"
TITLE = "Chat Completions"
PATH = "/chat/completions"
HEADERS = {"openai-beta"}
STREAM = SERVER_SENT_EVENTS
HISTORY_KEY = "messages"
INSTRUCTIONS_KEY: str | None = None

_MESSAGE_FIELDS = frozenset({"role", "content", "tool_calls", "function_call", "name"})
_CALL_FIELDS = frozenset({"id", "index", "type", "function", "custom"})
# Servers need their reasoning and its signatures back. Some refuse the other fields of their own replies.
_SENT_BACK = r"reasoning|thinking|signature|extra_content|encrypted_content"
# Compatible servers have words of their own.
_FINISHES = {
    **dict.fromkeys(("stop", "eos", "eos_token", "end", "end_turn", "stop_sequence", "complete"), "stop"),
    **dict.fromkeys(("completed", "finished", "normal", "null", "none", "endturn"), "stop"),
    **dict.fromkeys(("tool_calls", "function_call", "tool_call", "tool_use"), "tool_calls"),
    **dict.fromkeys(("length", "max_tokens", "model_length", "model_context_window_exceeded"), "length"),
    **dict.fromkeys(("content_filter", "content_filtered", "guardrail_intervened"), "content_filter"),
    **dict.fromkeys(("refusal", "safety", "sensitive", "recitation", "prohibited_content"), "content_filter"),
}
_BROKEN_OFF = ("error", "abort", "network_error", "insufficient_system_resource")

write_error = parts.error_response


def accepts(body: Json) -> bool:
    return True


def for_model(request: Request, model: ChosenModel) -> tuple[str, Json]:
    return PATH, parameters.for_chat(request.body, model)


def kernel_body(request: Json, model: ChosenModel) -> Json:
    """Complete a request of the kernel. It reads any shape, so the model's settings decide on streaming."""
    body = parameters.for_chat(request, model)
    if "stream" in model.settings:
        body["stream"] = model.settings["stream"]
    if body.get("stream"):
        body.setdefault("stream_options", {"include_usage": True})
    return body


def read_reply(response: Response) -> Reply:
    return failures.read(response, _read_body, chat_stream.assemble)


def _read_body(body: Json) -> Reply:
    choice, *others = body["choices"] or [None]
    finish = choice.get("finish_reason")
    if finish in _BROKEN_OFF or choice.get("error"):
        raise failures.server_error(choice.get("error") or f"its finish reason is `{finish}`")
    said, usage = choice["message"], body.get("usage") or {}
    reply = Reply(
        _text_of(said),
        [_read_call(position, call) for position, call in enumerate(parts.calls_in(said))],
        *parts.tokens(usage.get("prompt_tokens"), usage.get("completion_tokens"), usage.get("total_tokens")),
        body.get("model"),
        usage=RawUsage({"usage": usage, "service_tier": body.get("service_tier")}, "openai", "chat"),
    )
    _read_details(reply, said, finish)
    reply.other_choices = list(map(_read_other_choice, others))
    if any(parts.calls_in(other.get("message") or {}) for other in others):
        reply.unread.append("calls in a choice other than the first")
    return reply


def _read_other_choice(choice: Json) -> Reply:
    """Read a choice after the first. One that broke off fails no request, since the agent may not use it."""
    said = choice.get("message") or {}
    reply = Reply(_text_of(said))
    _read_details(reply, said, "error" if choice.get("error") else choice.get("finish_reason"))
    return reply


def _text_of(said: Json) -> str:
    text = said.get("content") or said.get("refusal") or (said.get("audio") or {}).get("transcript")
    return parts.text_of(text or "")


def _read_details(reply: Reply, said: Json, finish: Any) -> None:
    """Read how a choice ended, and what its message holds besides text and calls."""
    parts.set_finish(reply, finish and str(finish).partition(":")[0], _FINISHES)  # Gemini adds a detail.
    if isinstance(content := said.get("content"), list):
        parts.check_parts(reply, content, "thinking")
    if not _MESSAGE_FIELDS.issuperset(said):
        _read_other_fields(reply, said)


def _read_other_fields(reply: Reply, said: Json) -> None:
    reply.extra = _extra(said, _MESSAGE_FIELDS)
    reply.reasoning = parts.text_of(said.get("reasoning_content") or said.get("reasoning"))
    reply.has_unlisted_calls = parts.cites_a_search(said)
    if said.get("refusal"):
        reply.finish = "content_filter"
    if said.get("executed_tools"):
        reply.unread.append("tools that the server ran, under `executed_tools`")


def _read_call(position: int, sent: Json) -> ToolCall:
    if not isinstance(sent.get("function") or sent.get("custom"), dict):
        raise TypeError("a call has no function")
    call = parts.make_call(position, sent.get("id"), *_name_and_arguments(sent))
    call.extra = _extra(sent, _CALL_FIELDS)
    return call


def _name_and_arguments(call: Json) -> tuple[str, Any]:
    function = call.get("function") or call.get("custom")
    if not isinstance(function, dict):  # An agent's request need not be valid.
        return "", None
    return compact_text(function.get("name")), function.get("arguments", function.get("input"))


def _extra(fields: Json, known: frozenset[str]) -> Json:
    if known.issuperset(fields):
        return {}
    return {key: value for key, value in fields.items() if value is not None and re.search(_SENT_BACK, key)}


def text_delta(event: Event) -> str:
    """Return the text that an event adds to the reply."""
    choices = objects(event.data.get("choices")) if isinstance(event.data, dict) else []
    for choice in choices:
        if not choice.get("index") and isinstance(delta := choice.get("delta"), dict):
            return parts.text_of(delta.get("content") or delta.get("refusal"))
    return ""


def passing_text_to(on_text: Callable[[str], None] | None) -> Callable[[Event], None] | None:
    """Return a listener to a stream's events that passes on their text, if anyone wants it."""

    def on_event(event: Event) -> None:
        if on_text and (text := text_delta(event)):
            on_text(text)

    return on_event if on_text else None


def is_last(event: Event) -> bool:
    return bool(event.data == "[DONE]")


def message(reply: Reply) -> Json:
    """Write the reply for the history. Invalid arguments become `{}`, since servers refuse them there."""
    return _message(reply, [(c.id, c.arguments if is_object(c.arguments) else "{}") for c in reply.calls])


def _message(reply: Reply, ids_and_arguments: list[tuple[str, str]]) -> Json:
    said = {"role": "assistant", "content": reply.text, **reply.extra}
    if reply.calls:
        said["content"] = reply.text or None
        said["tool_calls"] = [
            parts.chat_call(call_id, call.name, arguments) | call.extra
            for call, (call_id, arguments) in zip(reply.calls, ids_and_arguments, strict=True)
        ]
    return said


def write_reply(reply: Reply, request_body: Json, url: str = "") -> Response:
    key = parts.reply_id(reply, request_body.get("messages"))
    ids = parts.call_ids(reply, key)
    said = _message(reply, [(i, call.arguments) for i, call in zip(ids, reply.calls, strict=True)])
    finish = reply.finish or ("tool_calls" if reply.calls else "stop")
    if len(ids) == 1 and "functions" in request_body:  # the API's older form
        said["function_call"], finish = said.pop("tool_calls")[0]["function"], "function_call"
    for call in said.get("tool_calls", ()):
        _mark_if_custom(call, objects(request_body.get("tools")))
    read, written = reply.input_tokens or 0, reply.output_tokens or 0  # agents count on numbers
    body = {
        "id": f"chatcmpl-{key}",
        "object": "chat.completion",
        "created": 1,
        "model": reply.model or request_body.get("model") or "fake",
        "choices": [{"index": 0, "message": said, "finish_reason": finish}],
        "usage": {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written},
    }
    if not request_body.get("stream"):
        return parts.whole_response(body)
    options = request_body.get("stream_options")
    if not (isinstance(options, dict) and options.get("include_usage")):
        del body["usage"]
    return STREAM.response(chat_stream.disassemble(body))


def _mark_if_custom(call: Json, offered: list[Json]) -> None:
    """Rewrite a call of a custom tool, which takes free text, in the form that such a call has."""
    name, arguments = _name_and_arguments(call)
    if any("custom" in tool and _name_and_arguments(tool)[0] == name for tool in offered):
        del call["function"]
        call |= {"type": "custom", "custom": {"name": name, "input": arguments}}


def tools(body: Json) -> list[Tool]:
    offered = [tool.get("function") or tool.get("custom") for tool in objects(body.get("tools"))]
    functions = objects(offered) + objects(body.get("functions"))
    return [parts.make_tool(f.get("name"), f.get("parameters"), f.get("description")) for f in functions]


def with_tools_by_name(body: Json) -> Json:
    return parts.keyed_by_name(body, tools(body))


def canonical(body: Json) -> Any:
    copy = without_cache_key(body)
    if isinstance(history := body.get("messages"), list):
        numbers, messages = CallNumbers("tool_call_id"), []
        for said in history:
            if isinstance(said, dict):
                if said.get("role") == "tool":
                    said = numbers.result(said)
                elif said.get("role") == "assistant":
                    said = _without_echoes(said, _MESSAGE_FIELDS)
                    if isinstance(calls := said.get("tool_calls"), list):
                        said["tool_calls"] = [_canonical_call(call, numbers) for call in calls]
            messages.append(said)
        copy["messages"] = numbers.ordered(messages)
    return copy


def _without_echoes(fields: Json, known: frozenset[str]) -> Json:
    """Copy a reply in the history without the fields that a client may or may not send back."""
    return {key: value for key, value in fields.items() if key in known} | _extra(fields, known)


def _canonical_call(call: Any, numbers: CallNumbers) -> Any:
    if not isinstance(call, dict):
        return call
    copy = _without_echoes(call, _CALL_FIELDS) | {"id": numbers.call(call.get("id"))}
    if isinstance(function := call.get("function"), dict):
        copy["function"] = {**function, "arguments": normalized(compact_text(function.get("arguments")))}
    return copy


def to_chat(messages: Any) -> list[Json]:
    converted = []
    for said in objects(messages):
        role, content = said.get("role"), parts.plain_content(said.get("content"))
        if role in ("tool", "function"):
            converted.append(
                {"role": "tool", "content": content, "tool_call_id": said.get("tool_call_id") or ""}
            )
        elif calls := role == "assistant" and objects(parts.calls_in(said)):
            sent = [parts.chat_call(call.get("id") or "", *_name_and_arguments(call)) for call in calls]
            converted.append({"role": role, "content": content or None, "tool_calls": sent})
        else:
            converted.append({"role": role, "content": content})
    return converted
