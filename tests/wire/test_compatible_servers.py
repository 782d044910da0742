"""What servers that call themselves compatible really send, and the right reading of it."""

import pytest

from agentbench.wire import Event, ModelError, Reply, Response, ToolCall, chat, parse_arguments

DONE = Event("[DONE]")


def chunk(finish=None, **delta):
    return Event({"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]})


def part(name=None, arguments="", **fields):
    return {**fields, "function": {"arguments": arguments} | ({"name": name} if name else {})}


def streamed(*events):
    return chat.read_reply(Response(events=list(events)))


def whole(finish="stop", **message):
    return chat.read_reply(Response(body={"choices": [{"message": message, "finish_reason": finish}]}))


TWO = [("f", '{"x":1}'), ("g", '{"x":2}')]
TWICE = [("f", '{"x":1}'), ("f", '{"x":2}')]
STREAMS = {
    "no index": (
        [part("f", '{"x"', id="a"), part(None, ":1}"), part("g", id="b"), part(None, '{"x":2}')],
        TWO,
    ),
    "no index or id": ([part("f", '{"x"'), part(None, ":1}"), part("g", '{"x":2}')], TWO),
    "no index or id, one name": ([part("f", '{"x":1}'), part("f"), part(None, '{"x":2}')], TWICE),
    "all index 0": ([part("f", '{"x":1}', id="a", index=0), part("f", '{"x":2}', id="b", index=0)], TWICE),
    "all index 0, no id": ([part("f", '{"x":1}', index=0), part("f", '{"x":2}', index=0)], TWICE),
    "one id for all": ([part("f", '{"x":1}', id="0", index=0), part("g", '{"x":2}', id="0", index=1)], TWO),
    "interleaved by index": (
        [
            part("f", index=0),
            part("g", index=1),
            part(None, '{"x":1}', index=0),
            part(None, '{"x":2}', index=1),
        ],
        TWO,
    ),
    "interleaved by id": (
        [part("f", id="a"), part("g", id="b"), part(None, '{"x":1}', id="a"), part(None, '{"x":2}', id="b")],
        TWO,
    ),
    "id and name repeated": ([part("f", piece, id="a", index=0) for piece in ('{"x"', ":1}", "")], TWO[:1]),
    "an id for each fragment": (
        [part("f", '{"x"', id="a", index=0), part(None, ":1}", id="b", index=0)],
        TWO[:1],
    ),
    "name in fragments": ([part("get_", id="a", index=0), part("it", "{}", index=0)], [("get_it", "{}")]),
    "arguments as an object": ([part("f", {"x": 1}, id="a")], TWO[:1]),
    "an empty delta": ([part("f", '{"x":1}', index=0), part(index=1)], TWO[:1]),
}


@pytest.mark.parametrize("name", STREAMS)
def test_streamed_calls(name):
    deltas, expected = STREAMS[name]
    reply = streamed(*(chunk(tool_calls=[delta]) for delta in deltas), chunk("stop"), DONE)
    assert [(call.name, call.arguments) for call in reply.calls] == expected


def test_missing_ids_are_distinct_and_repeatable():
    def ids():
        reply = whole(tool_calls=[part("f", id=""), part("f"), part("f", id=None)])
        assert [call["id"] for call in chat.message(reply)["tool_calls"]] == [call.id for call in reply.calls]
        return [call.id for call in reply.calls]

    assert ids() == ids() and len(set(ids())) == 3 and all(ids())


def test_calls_are_known_by_their_presence():
    assert whole("stop", tool_calls=[part("f", {"a": "é"})]).calls[0].arguments == '{"a":"é"}'
    assert whole("tool_calls", content="hi", tool_calls=None).calls == []
    assert whole(function_call={"name": "old", "arguments": "{}"}).calls[0].name == "old"
    assert (
        whole(tool_calls=[{"type": "custom", "custom": {"name": "sh", "input": "ls"}}]).calls[0].arguments
        == "ls"
    )


@pytest.mark.parametrize("arguments", ["", " ", '{"city":', "[1]", '{"n": NaN}', "null"])
def test_the_history_holds_only_objects(arguments):
    (call,) = chat.message(Reply(calls=[ToolCall("a", "f", arguments)]))["tool_calls"]
    assert call["function"]["arguments"] == "{}"


def test_no_arguments_are_an_empty_object():
    assert parse_arguments(whole(tool_calls=[part("f", "")]).calls[0].arguments) == {}


@pytest.mark.parametrize("arguments", ['{"city":', ""])
def test_arguments_cut_off_by_length_are_malformed(arguments):
    with pytest.raises(ValueError):
        parse_arguments(whole("length", tool_calls=[part("f", arguments)]).calls[0].arguments)


def test_azures_chunks_without_a_choice_or_a_delta_are_skipped():
    events = [Event({"choices": [], "model": ""}), chunk(content="a"), Event({"choices": [{"index": 0}]})]
    assert streamed(*events, chunk("stop")).text == "".join(map(chat.text_delta, events)) == "a"


def test_only_the_first_choice_is_read():
    other = Event({"choices": [{"index": 1, "delta": {"content": "b"}, "finish_reason": "stop"}]})
    assert streamed(chunk(content="a"), other, chunk("stop")).text == "a"
    assert chat.text_delta(other) == ""


def test_extra_fields_go_back_as_they_came():
    signed = part("f", "{}", id="a", type="function", extra_content={"google": {"thought_signature": "s"}})
    expected = {"role": "assistant", "content": None, "reasoning_content": "hm hm", "tool_calls": [signed]}
    thinking = [chunk(role="assistant", reasoning_content="hm "), chunk(reasoning_content="hm")]
    assert chat.message(streamed(*thinking, chunk(tool_calls=[signed | {"index": 0}]), DONE)) == expected
    assert chat.message(whole(**expected, refusal=None)) == expected


def test_text_in_parts_and_refusals():
    assert whole(content=[{"type": "thinking", "thinking": []}, {"type": "text", "text": "a"}]).text == "a"
    assert whole(content=None, refusal="No.").text == "No."


@pytest.mark.parametrize(
    "ending",
    [
        [],
        [Event({"error": {"message": "overloaded"}}), DONE],
        [Event("overloaded", "error"), DONE],
        [chunk("error"), DONE],
        [chunk("stop"), Event({"error": "late"})],
        [Event('{"choices": [{"del'), chunk("stop"), DONE],
    ],
)
def test_a_broken_stream_is_never_a_short_reply(ending):
    with pytest.raises(ModelError):
        streamed(chunk(content="Half a"), *ending)


def test_counts_of_zero_are_unknown():
    body = {"choices": [{"message": {}}], "usage": {"prompt_tokens": 0, "completion_tokens": 0}}
    reply = chat.read_reply(Response(body=body))
    assert (reply.input_tokens, reply.output_tokens) == (None, None)
