"""Reads a vcrpy cassette as a trace, with a span for each request to a model."""

from collections.abc import Iterator

from agentbench.channels.cassettes.serializer import from_vcr
from agentbench.errors import CaseError
from agentbench.logs.messages import Messages
from agentbench.logs.records import Usage
from agentbench.logs.traces.spans import Span
from agentbench.wire import Reply, encode_body, format_of
from agentbench.wire.parts import Json, chat_call


def read_cassette(cassette: Json) -> Iterator[Span]:
    if "generator" in (cassette.get("metadata") or {}):
        raise ValueError("it is one of agentbench's own cassettes, which `run` replays")
    yield Span("", "cassette")
    for number, entry in enumerate(cassette["interactions"]):
        interaction = from_vcr(entry["request"], _completed(entry["response"]))
        request = interaction.request
        if not (wire := format_of(request)):
            continue
        span = Span("", str(number), start=number, kind="model")
        span.read_content([request.body], [])
        try:
            reply = wire.read_reply(interaction.response)
        except CaseError as error:
            span.error = error.message
        else:
            span.response, span.usage = _messages(reply), Usage(reply.input_tokens, reply.output_tokens)
        yield span


def _completed(response: Json) -> Json:
    if "content" in response:  # Older versions of vcrpy wrote the responses of httpx so.
        response = response | {
            "body": {"string": response["content"]},
            "status": {"code": response["status_code"]},
        }
    if not response.get("headers") and encode_body(response["body"]["string"]).startswith(
        (b"data:", b"event:")
    ):
        return response | {"headers": {"content-type": ["text/event-stream"]}}  # They were filtered out.
    return response


def _messages(reply: Reply) -> Messages:
    calls = [chat_call(call.id, call.name, call.arguments) for call in reply.calls]
    said = {"role": "assistant", "content": reply.text, "tool_calls": calls, "finish_reason": reply.finish}
    return Messages([said], bool(reply.reasoning), reply.unread)
