import pickle
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.wire import results_of

from agentbench.wire import Event, ModelError, Reply, Response, ToolCall, anthropic, chat, responses

every_format = pytest.mark.parametrize("form", [chat, responses, anthropic])


def failure(form, response):
    with pytest.raises(ModelError) as raised:
        form.read_reply(response)
    return raised.value


@pytest.mark.parametrize(
    ("status", "error", "kind"),
    [
        (401, {"message": "No."}, "auth"),
        (403, {"message": "Your API key does not have permission to use the specified resource."}, "auth"),
        (403, {"message": "Country, region, or territory not supported"}, "outage"),
        (400, {"message": "Too long.", "code": "context_length_exceeded"}, "context"),
        (400, {"message": "This model's maximum context length is 8192 tokens."}, "context"),
        (400, {"message": "Your input exceeds the context window of this model."}, "context"),
        (400, {"message": "prompt is too long: 200251 tokens > 200000 maximum"}, "context"),
        (400, {"message": "input length and `max_tokens` exceed context limit: 1 + 2 > 2"}, "context"),
        (200, {"message": "the request exceeds the available context size"}, "context"),
        (429, {"message": "Request too large for gpt-4o on tokens per min"}, "outage"),
        (200, {"message": "Upstream is down"}, "outage"),
    ],
)
@every_format
def test_kinds(form, status, error, kind):
    raised = failure(form, Response(status, {"error": error}))
    assert (raised.kind, raised.status) == (kind, None if status == 200 else status)
    assert error["message"] in raised.message


@pytest.mark.parametrize(
    "body", [None, "<html>Log in</html>", b"\xff", [], {}, {"choices": []}, {"content": "a"}]
)
@every_format
def test_a_body_that_is_no_reply(form, body):
    assert "not a reply" in failure(form, Response(200, body)).message


@every_format
def test_a_stream_cut_anywhere_is_an_error_or_the_whole_reply(form):
    events = form.write_reply(Reply("a b", [ToolCall("c", "f", '{"x": 1}')]), {"stream": True}).events
    whole = len(events) - (form is chat)  # `[DONE]` adds nothing to a finish reason
    for length in range(whole):
        assert "stopped" in failure(form, Response(events=events[:length])).message
    error = Event({"type": "error", "message": "Overloaded"}, "error")
    assert "Overloaded" in failure(form, Response(events=[*events[:2], error, *events[2:]])).message


def test_a_response_that_failed_or_is_not_done():
    failed = {"type": "response.failed", "response": {"error": {"message": "Boom"}, "output": []}}
    assert "Boom" in failure(responses, Response(events=[Event(failed)])).message
    assert "queued" in failure(responses, Response(body={"status": "queued", "output": []})).message


def test_a_long_message_is_cut_between_words():
    message = failure(chat, Response(502, "word " * 98 + "sk-a-secret-that-straddles-the-cut")).message
    assert message.endswith("word …")


def test_it_crosses_processes():
    copy = pickle.loads(pickle.dumps(ModelError("No.", 401)))
    assert (copy.kind, copy.status, copy.message) == ("auth", 401, "No.")


KEYS = """choices message delta content tool_calls function name arguments id index usage output type response
item input role messages tools call_id tool_call_id content_block text finish_reason stop_reason"""
WORDS = """tool assistant text tool_use tool_result function_call function_call_output message message_start
message_stop content_block_start response.completed stop"""
SHAPES = st.recursive(
    st.none() | st.integers(0, 1) | st.sampled_from(WORDS.split()),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(KEYS.split()), inner, max_size=4)
    ),
    max_leaves=12,
)


@every_format
@settings(derandomize=True, max_examples=100, deadline=None, database=None)
@given(shapes=st.lists(SHAPES, max_size=3))
def test_no_shape_ends_in_a_traceback(form, shapes):
    body = dict.fromkeys(("messages", "input", "tools", "choices", "output", "content"), shapes)
    events = [Event(shape) for shape in shapes]
    for response in Response(body=body), Response(events=events), Response(500, shapes):
        with suppress(ModelError):
            assert isinstance(form.read_reply(response).text, str)
    assert all(isinstance(chat.text_delta(event), str) for event in events)
    assert form.canonical(body).keys() == body.keys()
    assert isinstance(form.tools(body) + results_of(form, body) + form.to_chat(shapes), list)
    assert form.read_reply(form.write_reply(Reply("a"), body)).text == "a"
