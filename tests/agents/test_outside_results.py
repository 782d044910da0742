"""What is read from the wire alone: which result is whose, what it was, and whether the call failed."""

import json

import pytest

from agentbench.agents.coercion import as_received
from agentbench.channels import Channel, Routes, Script
from agentbench.channels.sent_results import value_of
from agentbench.checks.text_results import may_have_failed, result_fit
from agentbench.transcript import UNOBSERVED, Call
from agentbench.wire import Reply, Request, ToolCall, chat, responses

TOOLS = [{"type": "function", "function": {"name": name}} for name in ("f", "g")]


def asked(*calls):
    sent = [
        {"id": id, "function": {"name": name, "arguments": json.dumps({"n": n})}} for id, name, n in calls
    ]
    return {"role": "assistant", "tool_calls": sent}


def result(id, content):
    return {"role": "tool", "tool_call_id": id, "content": content}


def live_channel():
    channel = Channel(Routes("own"), Script(), None)
    channel.start_turn("")
    return channel


def exchange(channel, wire, body, calls):
    begun = channel.begin(Request("POST", f"http://model.example/v1{wire.PATH}", {"model": "m", **body}))
    channel.finish(begun, wire.write_reply(Reply("", calls), body))


def results_after(*steps):
    """A step is a request's messages, and then the calls of its reply."""
    channel = live_channel()
    for messages, *calls in steps:
        calls = [ToolCall(id, name, json.dumps({"n": n})) for id, name, n in calls]
        exchange(channel, chat, {"messages": messages, "tools": TOOLS}, calls)
    calls = channel.builder.transcript.calls
    return [call.result if call.error is None else f"error: {call.error}" for call in calls]


A, B = ("a", "f", 1), ("b", "f", 2)


@pytest.mark.parametrize(
    ("messages", "expected"),
    [
        ([asked(A, B), result("b", "two"), result("a", "one")], ["one", "two"]),
        ([result("b", "two")], [UNOBSERVED, "two"]),
        ([asked(("x", "f", 1), ("y", "f", 2)), result("y", "two"), result("x", "one")], ["one", "two"]),
        ([asked(("", "f", 1), ("", "f", 2)), result("", "one"), result("", "two")], ["one", "two"]),
        ([result("", "one"), result("", "two")], ["one", "two"]),
        ([result("", "whose?")], [UNOBSERVED, UNOBSERVED]),
        ([asked(("a", "g", 1)), result("a", "another's")], [UNOBSERVED, UNOBSERVED]),
    ],
)
def test_a_result_finds_its_call_whatever_the_ids(messages, expected):
    assert results_after(([], A, B), (messages,)) == expected


def test_an_id_may_be_repeated():
    again = ("a", "f", 2)
    first = [asked(A, again), result("a", "one"), result("a", "two")]
    second = [*first, asked(A), result("a", "one")]
    assert results_after(([], A, again), (first, A), (second,)) == ["one", "two", "one"]


def test_an_old_result_does_not_answer_a_new_call():
    old = [asked(A), result("a", "old")]
    assert results_after((old, A), ([*old, {"role": "user", "content": "Never mind."}],)) == [UNOBSERVED]


def test_a_server_may_keep_the_history():
    channel, body = live_channel(), {"input": "Go.", "tools": [{"type": "function", "name": "f"}]}
    for _ in range(3):
        exchange(channel, responses, body, [ToolCall("a", "f", "{}")])
        output = {"type": "function_call_output", "call_id": "a", "output": "true"}
        body = {"previous_response_id": "resp_1", "input": [output]}
    assert [call.result for call in channel.builder.transcript.calls] == [True, True, UNOBSERVED]


@pytest.mark.parametrize(
    "text",
    [
        "An error occurred while running the tool.",
        "An error occurred while invoking the function A-f: no",
        "Error: ValueError('no')\n Please fix your mistakes.",
        "Error: Function failed.",
    ],
)
def test_the_frameworks_words_for_a_failure_are_known(text):
    assert results_after(([], A), ([result("a", text)],)) == [f"error: {text}"]


def test_a_call_of_no_tool_was_rejected():
    assert results_after(([], ("a", "h", 1)), ([result("a", "eh?")],)) == ["error: eh?"]


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("true", True),
        ("True", True),
        ("None", None),
        ("4.5", 4.5),
        ('"42"', "42"),
        ("{'a': [1, None], 'b': (True,)}", {"a": [1, None], "b": [True]}),
        *[(text, text) for text in ("", " ", "1.10", "007", "1e3", "NaN", "(1)", "[a]", "[" * 5000)],
    ],
)
def test_a_text_is_read_as_json_or_as_pythons_str(text, value):
    assert (value_of(text), type(value_of(text))) == (value, type(value))


def seen_as(text):
    return Call("f", {}, result=value_of(text), result_text=text)


@pytest.mark.parametrize(
    ("text", "matcher", "fits"),
    [
        ("42", 42, True),
        ("42", "42", True),
        ("42", 43, False),
        ('"42"', 42, False),
        ("true", "true", True),
        ("true", {"$not": True}, False),
        ("true", {"$not": "true"}, False),
        ("true", {"$not": False}, True),
        ("42", {"$gt": 41, "$not": {"$regex": "^5"}}, True),
        ("42", {"$approx": 40, "$tolerance": 1, "$not": 0}, False),
        ("42", {"$one_of": [{"$type": "string"}, 42]}, True),
        ("42", {"$type": "string"}, UNOBSERVED),
        ("42", {"$not": {"$type": "number"}}, UNOBSERVED),
        ('{"a": 1}', {"$type": "object"}, True),
        ('{"a": 1}', {"$json": {"a": 1}}, True),
    ],
)
def test_a_text_is_what_either_reading_is(text, matcher, fits):
    assert result_fit(matcher, seen_as(text), False) is fits


@pytest.mark.parametrize(
    ("text", "doubted"),
    [
        ("Error: no", True),
        ("KeyError('a')", True),
        ('{"error": "no"}', True),
        ('{"error": null}', False),
        ("Errors: 0", False),
    ],
)
def test_a_text_may_read_like_a_failure(text, doubted):
    assert may_have_failed(seen_as(text)) is doubted


def test_arguments_are_converted_as_the_frameworks_do():
    schema = {
        "$defs": {"Box": {"properties": {"n": {"anyOf": [{"type": "integer"}, {"type": "null"}]}}}},
        "properties": {
            "boxes": {"items": {"$ref": "#/$defs/Box"}},
            "force": {"type": "boolean"},
            "id": {"type": ["string", "integer"]},
            "size": {"type": "number"},
            "unit": {"default": "kg"},
        },
    }
    sent = {"boxes": [{"n": "5"}], "force": "yes", "id": "7", "size": "big"}
    assert as_received(sent, schema) == sent | {"boxes": [{"n": 5}], "force": True, "unit": "kg"}
