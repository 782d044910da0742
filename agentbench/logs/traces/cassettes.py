"""Reads a vcrpy cassette as a trace, with a span for each request to a model."""

from collections.abc import Iterator

from agentbench.channels.cassettes.serializer import from_vcr
from agentbench.channels.endpoints import is_for_provider, may_hide_a_reply, path_of
from agentbench.errors import CaseError
from agentbench.logs.records import LoggedUsage
from agentbench.logs.shapes import HOSTED_TOOL, Messages
from agentbench.logs.traces.spans import Span
from agentbench.wire import Format, Response, encode_body, format_of
from agentbench.wire.parts import Json, chat_call


def read_cassette(cassette: Json) -> Iterator[Span]:
    if "generator" in (cassette.get("metadata") or {}):
        raise ValueError("it is one of agentbench's own cassettes, which `run` replays")
    yield Span("", "cassette")
    for number, entry in enumerate(cassette["interactions"]):
        interaction = from_vcr(entry["request"], _completed(entry["response"]))
        request = interaction.request
        span = Span("", str(number), start=number, kind="model")
        if wire := format_of(request):
            span.read_content([request.body], [])
            _read_reply(span, wire, interaction.response)
            yield span
        elif is_for_provider(request) and may_hide_a_reply(request):
            span.unreadable = f"{path_of(request)} is in no known format"
            yield span


def _completed(response: Json) -> Json:
    if "content" in response:  # Older versions of vcrpy wrote the responses of httpx so.
        response = response | {
            "body": {"string": response["content"]},
            "status": {"code": response["status_code"]},
        }
    is_stream = encode_body(response["body"]["string"]).startswith((b"data:", b"event:"))
    if is_stream and not response.get("headers"):
        return response | {"headers": {"content-type": ["text/event-stream"]}}  # They were filtered out.
    return response


def _read_reply(span: Span, wire: Format, response: Response) -> None:
    try:
        reply = wire.read_reply(response)
    except CaseError as error:
        span.error = error.message
        return
    calls = [chat_call(call.id, call.name, call.arguments) for call in reply.calls]
    said = {"role": "assistant", "content": reply.text, "tool_calls": calls, "finish_reason": reply.finish}
    unread = reply.unread + ([HOSTED_TOOL] if reply.has_unlisted_calls else [])
    span.response = Messages([said], bool(reply.reasoning), unread)
    span.usage = LoggedUsage(reply.input_tokens, reply.output_tokens)
