import json

import pytest
from logs.samples import ASKS, DONE, GIVES, TALK, USER, chat, lines, span, tool


@pytest.mark.parametrize("text", ["[REDACTED]", "Your card is <MASKED>.", "Your card… [truncated]"])
def test_a_masked_or_cut_reply_is_not_seen(read, text):
    [found] = read([USER, DONE | {"content": text}])
    assert ("reply" in found.gaps, "calls" in found.gaps) == (True, False)


@pytest.mark.parametrize("text", ["The file was redacted.", "It is truncated", "Well..."])
def test_a_reply_may_speak_of_masking(read, text):
    [found] = read([USER, DONE | {"content": text}])
    assert "reply" not in found.gaps


def openinference(limit, *messages):
    attributes = {"openinference.span.kind": "LLM", "input.value": json.dumps({"messages": messages[:-1]})}
    for prefix, some in ("input", messages[:-1]), ("output", messages[-1:]):
        for index, said in enumerate(some):
            start = f"llm.{prefix}_messages.{index}.message"
            attributes |= {f"{start}.{key}": value for key, value in said.items()}
    return span("1", 1, 2, {key: value[:limit] for key, value in attributes.items()})


@pytest.mark.parametrize(
    ("length", "limit", "is_cut"), [(200, 100, True), (99, 100, False), (200, 999, False)]
)
def test_a_reply_at_the_limit_of_attributes_is_not_seen(read, length, limit, is_cut):
    [found] = read(openinference(limit, USER | {"content": "a" * 150}, DONE | {"content": "b" * length}))
    assert ("reply" in found.gaps) == is_cut


def test_a_masked_or_cut_result_is_not_seen(read):
    [masked] = read([USER, ASKS, GIVES | {"content": "[REDACTED]"}, DONE])
    [cut] = read(openinference(100, USER, ASKS, GIVES | {"content": "a" * 200}, DONE))
    assert [found.calls[0].has_ended for found in (masked, cut)] == [False, False]


def test_a_trace_that_only_sets_up_is_no_conversation(read):
    setup = span("1", 1, 2, {"gen_ai.operation.name": "create_agent"})
    assert read(lines(setup, span("2", 1, 2, {"http.method": "POST"}, "1"))) == []
    assert len(read(lines(setup, span("2", 1, 2, chat(), "1")))) == 1


def test_spans_give_their_times(read):
    [found] = read(
        lines(span("1", 1, 3, chat(USER, ASKS)), span("2", 3, 8, tool()), span("3", 8, 9, chat(*TALK)))
    )
    assert ([call.seconds for call in found.turns[0].model_calls], found.calls[0].seconds) == ([2, 1], 5)
