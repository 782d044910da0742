"""What we write is read by the real SDKs, their stream helpers and their strict models."""

import json
import math

import openai
import pytest
from openai.types.chat import ChatCompletion, ChatCompletionChunk
from openai.types.responses import ResponseStreamEvent
from pydantic import TypeAdapter
from support.loopback import ModelServer

from agentbench.wire import Reply, ToolCall, anthropic, chat, embeddings, responses

every_format = pytest.mark.parametrize("form", [chat, responses, anthropic])
CALLS = [ToolCall("a", "f", '{"city": "São Paulo"}'), ToolCall("b", "g", "{}")]
every_reply = pytest.mark.parametrize(
    "reply",
    [Reply(" Two\n words "), Reply(), Reply(calls=CALLS), Reply("Wait.", CALLS, 7, 3)],
    ids=["text", "empty", "calls", "all"],
)
ASK = [{"role": "user", "content": "Hi"}]


@pytest.fixture(scope="module")
def server():
    with ModelServer() as server:
        yield server


@pytest.fixture(scope="module")
def sdk(server):
    with openai.OpenAI(base_url=server.url, api_key="unused") as client:
        yield client


@pytest.fixture(scope="module")
def claude(server):
    with pytest.importorskip("anthropic").Anthropic(base_url=server.origin, api_key="unused") as client:
        yield client


def summary(reply):
    calls = [(call.id, call.name, json.loads(call.arguments)) for call in reply.calls]
    return reply.text, calls, reply.input_tokens, reply.output_tokens


@every_format
@every_reply
@pytest.mark.parametrize("stream", [False, True])
def test_what_is_written_is_read_back(form, reply, stream):
    body = {"stream": stream, "stream_options": {"include_usage": True}}
    assert summary(form.read_reply(form.write_reply(reply, body))) == summary(reply)
    assert form.write_reply(reply, body) == form.write_reply(reply, body)


@every_format
@pytest.mark.parametrize("stream", [False, True])
def test_malformed_arguments_are_sent_as_they_stand(form, stream):
    sent = Reply(calls=[ToolCall("a", "f", '{"city": ')], finish="length")
    reply = form.read_reply(form.write_reply(sent, {"stream": stream}))
    assert (reply.calls[0].arguments, reply.finish) == ('{"city": ', "length")


@every_format
def test_equal_replies_in_one_conversation_have_different_ids(form):
    bodies = [{"messages": ASK * turns, "input": ASK * turns} for turns in (1, 2, 3)]
    assert len({form.write_reply(Reply("Yes."), body).body["id"] for body in bodies}) == 3


@every_reply
def test_chat_completions(server, sdk, reply):
    server.respond = lambda body: reply
    with sdk.chat.completions.stream(
        model="m", messages=ASK, stream_options={"include_usage": True}
    ) as stream:
        streamed = stream.get_final_completion()
    for completion in streamed, sdk.chat.completions.create(model="m", messages=ASK):
        said, usage = completion.choices[0].message, completion.usage
        calls = [ToolCall(c.id, c.function.name, c.function.arguments) for c in said.tool_calls or ()]
        counts = usage.prompt_tokens or None, usage.completion_tokens or None
        assert summary(Reply(said.content or "", calls, *counts)) == summary(reply)
    ChatCompletion.model_validate(chat.write_reply(reply, {}).body)
    for event in chat.write_reply(reply, {"stream": True}).events[:-1]:
        ChatCompletionChunk.model_validate(event.data)


def test_the_older_form_of_calls(server, sdk):
    server.respond = lambda body: Reply(calls=CALLS[1:])
    completion = sdk.chat.completions.create(model="m", messages=ASK, functions=[{"name": "g"}])
    assert completion.choices[0].message.function_call.name == "g"


@pytest.fixture(scope="module")
def strict_event():
    return TypeAdapter(ResponseStreamEvent)


@every_reply
def test_responses(server, sdk, strict_event, reply):
    server.respond = lambda body: reply
    with sdk.responses.stream(model="m", input="Hi") as stream:
        assert "".join(e.delta for e in stream if e.type == "response.output_text.delta") == reply.text
        streamed = stream.get_final_response()
    for response in streamed, sdk.responses.create(model="m", input="Hi"):
        calls = [
            ToolCall(i.call_id, i.name, i.arguments) for i in response.output if i.type == "function_call"
        ]
        counts = response.usage.input_tokens or None, response.usage.output_tokens or None
        assert summary(Reply(response.output_text, calls, *counts)) == summary(reply)
    for event in responses.write_reply(reply, {"stream": True}).events:
        strict_event.validate_python(event.data)


@every_reply
def test_messages(server, claude, reply):
    server.respond = lambda body: reply
    with claude.messages.stream(model="m", messages=ASK, max_tokens=9) as stream:
        assert "".join(stream.text_stream) == reply.text
        streamed = stream.get_final_message()
    for message in streamed, claude.messages.create(model="m", messages=ASK, max_tokens=9):
        text = "".join(block.text for block in message.content if block.type == "text")
        calls = [(block.id, block.name, block.input) for block in message.content if block.type == "tool_use"]
        assert (text, calls, message.usage.input_tokens or None) == summary(reply)[:3]
        assert message.stop_reason == ("tool_use" if calls else "end_turn")


def test_the_sdks_do_not_retry_an_error(server, sdk, claude):
    server.requests.clear()
    server.faults += [form.write_error(429, "Scripted.") for form in (chat, responses, anthropic)]
    with pytest.raises(openai.RateLimitError, match="Scripted"):
        sdk.chat.completions.create(model="m", messages=ASK)
    with pytest.raises(openai.RateLimitError, match="Scripted"):
        sdk.responses.create(model="m", input="Hi")
    with pytest.raises(pytest.importorskip("anthropic").RateLimitError, match="Scripted"):
        claude.messages.create(model="m", messages=ASK, max_tokens=9)
    assert len(server.requests) == 3


def test_embeddings(server, sdk):
    def vectors(text, model="m", **options):
        return [item.embedding for item in sdk.embeddings.create(model=model, input=text, **options).data]

    a, b, again = vectors(["a", "b", "a"])
    assert server.requests[-1].body["encoding_format"] == "base64"
    assert a == again != b and len(a) == 1536 and math.hypot(*a) == pytest.approx(1)
    assert vectors("a", encoding_format="float") == [a]
    assert vectors([1, 2], dimensions=8) == vectors([[1, 2], [3]], dimensions=8)[:1]
    assert [len(*vectors("a", dimensions=8)), len(*vectors("a", "text-embedding-3-large"))] == [8, 3072]


@pytest.mark.parametrize("body", [None, {"input": []}, {"input": "a", "dimensions": 10**9}, {"input": 1}])
def test_a_bad_request_for_embeddings(body):
    assert embeddings.write(body).status == 400
