"""Spans as other instrumentations write them, and as limits and masks leave them."""

import json

import pytest
from logs.samples import (
    ASKS,
    CALL,
    DONE,
    GIVES,
    ORDER,
    REFUND,
    TALK,
    USER,
    calls,
    chat,
    lines,
    span,
    tool,
)

from agentbench.errors import UsageError
from agentbench.logs.bodies import stop_of

ARGUMENTS, LOOKING = json.dumps(ORDER), {"role": "assistant", "content": "One moment."}
USE = {"type": "tool_use", "id": "a", "name": "refund", "input": ORDER}
RAW = json.dumps({"choices": [{"message": ASKS}]})


def under(prefix, **fields):
    return {f"{prefix}.{key.replace('__', '.')}": value for key, value in fields.items()}


def between_others(read, reply):
    """Only this span shows the call: the request after it is another agent's."""
    asked = {"gen_ai.operation.name": "chat", "gen_ai.input.messages": [USER]}
    [found] = read(lines(span("1", 1, 2, asked | reply), span("2", 3, 4, chat(USER, DONE))))
    return found


REPLIES = {
    "openllmetry, a message for each part": under("gen_ai.completion.0", role="thinking", content="Hm.")
    | under("gen_ai.completion.1", **LOOKING)
    | under("gen_ai.completion.2.tool_calls.0", name="refund", arguments=ARGUMENTS),
    "openllmetry, blocks as text": under("gen_ai.completion.0", content=[USE]),
    "litellm": {"gen_ai.output.messages": [LOOKING]}
    | under("gen_ai.completion.0.function_call", name="refund", arguments=ARGUMENTS),
    "an operation of another name": chat(USER, ASKS) | {"gen_ai.operation.name": "acompletion"},
    "openinference, bedrock": under(
        "llm.output_messages.0.message.contents",
        **{"0__message_content__text": "One moment."},
        **under("1.message_content.tool_use", name="refund", input=ARGUMENTS),
    ),
    "openinference, raw output cut off": {"output.value": RAW[:70]}
    | under("llm.output_messages.0.message.tool_calls.0.tool_call.function", **CALL["function"]),
    "vercel": {"ai.response.toolCalls": [{"toolCallId": "a", "toolName": "refund", "input": ARGUMENTS}]},
    "calls beside parts": {
        "gen_ai.output.messages": [ASKS | {"parts": [{"type": "text", "content": "So."}]}]
    },
    "llamaindex": {"output.value": {"message": LOOKING | {"additional_kwargs": {"tool_calls": [CALL]}}}},
}


@pytest.mark.parametrize("name", REPLIES)
def test_a_call_is_found_wherever_a_reply_keeps_it(read, name):
    assert [call[:2] for call in calls(between_others(read, REPLIES[name]))] == [("refund", ORDER)]


LOSSES = {
    "messages cut off": {"gen_ai.output.messages": json.dumps([ASKS])[:60]},
    "raw output cut off": {"output.value": RAW[:70]},
    "a repr": {"output.value": "ChatCompletion(id='1', choices=[Choice(tool_calls=[...])])"},
    "a mask": {"gen_ai.output.messages": [DONE | {"content": "redacted-by-litellm"}]},
    "a platform's limit": {"output.value": "<truncated due to size exceeding limit>"},
    "hidden arguments": under(
        "llm.output_messages.0.message.tool_calls.0.tool_call.function",
        name="refund",
        arguments="__REDACTED__",
    ),
    "only the finish reason": {
        "gen_ai.completion": "Wait.",
        "gen_ai.response.finish_reasons": ["tool_calls"],
    },
    "only the tool's name": {"gen_ai.completion": "Wait.", "gen_ai.tool.name": "refund"},
}


@pytest.mark.parametrize("name", LOSSES)
def test_a_reply_that_may_have_lost_a_call_leaves_a_gap(read, name):
    assert "calls" in between_others(read, LOSSES[name]).gaps


def test_text_that_only_looks_like_data_is_a_reply(read):
    [found] = read(span("1", 1, 2, chat() | {"gen_ai.prompt": "Why?", "gen_ai.completion": "[1] says so."}))
    assert (calls(found), found.turns[0].user, found.reply) == ([], "Why?", "[1] says so.")


def test_a_stream_that_failed_halfway_is_no_reply(read):
    [found] = read(span("1", 1, 2, chat(USER, DONE), status={"code": 2, "message": "reset"}))
    assert {"calls", "reply"} <= found.gaps.keys()


def test_calls_beside_the_messages_leave_a_gap(read):
    [found] = read({"messages": [USER, DONE], "tool_calls": [CALL]})
    assert "calls" in found.gaps


def decorated(id, given, **more):
    fields = under("traceloop", span__kind="tool", entity__name="refund", entity__input=given)
    return span(id, 3, 4, fields | {"traceloop.entity.output": "ok"}, **more)


def test_wrapped_arguments_tell_parallel_calls_apart(read):
    both = ASKS | {
        "tool_calls": [CALL, {"id": "b", "function": {"name": "refund", "arguments": '{"order": 8}'}}]
    }
    second = decorated("2", {"args": [], "kwargs": {"order": 8}}, status={"code": 2, "message": "no"})
    first = decorated("3", {"input_str": "{'order': 7}", "tags": [], "kwargs": {}})
    [found] = read(lines(span("1", 1, 2, chat(USER, both)), second, first))
    assert calls(found) == [*REFUND, ("refund", {"order": 8}, "no")]


def test_arguments_without_names_leave_a_gap(read):
    [found] = read(lines(span("1", 1, 2, chat(USER, DONE)), decorated("2", {"args": [7], "kwargs": {}})))
    assert "calls" in found.gaps


@pytest.mark.parametrize(
    "key", ["traceloop.association.properties.thread_id", "ai.telemetry.metadata.sessionId"]
)
def test_other_names_for_a_session_join_its_traces(read, key):
    spans = [span("1", time, time + 1, chat(USER, DONE, **{key: "s"}), trace=str(time)) for time in (1, 5)]
    assert [len(found.turns) for found in read(lines(*spans))] == [2]


def test_a_sub_agent_that_is_shown_the_history_does_not_repeat_its_calls(read):
    asks = {"role": "assistant", "tool_calls": [{"id": "b", "function": {"name": "ask", "arguments": "{}"}}]}
    spans = [
        span("1", 1, 2, chat(USER, ASKS)),
        span("2", 3, 4, chat(USER, ASKS, GIVES, asks)),
        span("3", 5, 8, tool("ask")),
        span("4", 6, 7, chat(*TALK), "3"),
    ]
    [found] = read(lines(*spans))
    assert [call.name for call in found.calls] == ["refund", "ask"]


def typed(value):
    if isinstance(value, dict):
        return {"kvlistValue": {"values": [{"key": key, "value": typed(v)} for key, v in value.items()]}}
    return (
        {"arrayValue": {"values": list(map(typed, value))}}
        if isinstance(value, list)
        else {"stringValue": value}
    )


def records(trace, *events):
    listed = [
        {"traceId": trace, "spanId": "1", "timeUnixNano": str(time), "eventName": name, "body": typed(body)}
        for time, (name, body) in enumerate(events)
    ]
    return {"resourceLogs": [{"scopeLogs": [{"logRecords": listed}]}]}


def test_log_records_give_spans_their_content(read):
    user = "gen_ai.user.message", {"content": "Refund 7."}
    first = records("a", user, ("gen_ai.choice", {"message": {"tool_calls": [CALL]}}))
    second = records(
        "b",
        user,
        ("gen_ai.assistant.message", {"tool_calls": [CALL]}),
        ("gen_ai.tool.message", {"id": "a", "content": "ok"}),
        ("gen_ai.choice", {"message": {"content": "Done."}}),
    )
    spans = lines(span("1", 3, 4, chat(), trace="b"), span("1", 1, 2, chat(), trace="a"))
    [found] = read(lines(second, first, first, records("a", ("app.started", {}))), spans)
    assert (calls(found), found.reply) == (REFUND, "Done.")
    assert isinstance(read(first)[0], UsageError)


def test_content_in_the_oldest_events_is_read(read):
    events = [
        {"name": f"gen_ai.content.{key}", "attributes": {f"gen_ai.{key}": json.dumps(messages)}}
        for key, messages in (("prompt", TALK[:3]), ("completion", [DONE]))
    ]
    [found] = read(span("1", 1, 2, chat(), events=events))
    assert (calls(found), found.reply) == (REFUND, "Done.")


def test_finish_reasons_of_all_apis_are_known():
    reasons = [
        "FinishReason.MAX_TOKENS",
        "model_context_window_exceeded",
        "guardrail_intervened",
        "error",
        "end_turn",
    ]
    assert list(map(stop_of, reasons)) == ["length", "length", "filtered", None, "done"]


@pytest.mark.parametrize(
    "output",
    [
        {"text": "One moment.", "tool_calls": [CALL]},
        {"tool_calls": [CALL]},
        {"messages": [ASKS]},
        {"type": "function_call", "call_id": "a", **CALL["function"]},
    ],
    ids=str,
)
def test_the_outputs_of_platforms_give_their_calls(read, output):
    run = {"id": "1", "run_type": "llm", "start_time": "2025-01-01", "inputs": {"messages": [USER]}}
    [found] = read(run | {"outputs": output})
    assert [call[:2] for call in calls(found)] == [("refund", ORDER)]


def test_a_reply_that_the_limit_of_attributes_cut_leaves_a_gap(read):
    cut = chat(USER, DONE) | under("llm.output_messages.0.message", **LOOKING)
    whole = cut | {"llm.token_count.prompt": 5}
    spans = [span("1", 1, 2, each, trace=str(len(each)), droppedAttributesCount=3) for each in (cut, whole)]
    error, found = read(lines(*spans))
    assert ("limit of attributes" in error.message, found.reply) == (True, "Done.")


def test_a_bad_line_leaves_a_gap_in_the_trace_that_lost_its_end(read):
    spans = span("1", 1, 2, chat(USER, DONE), "root"), span("1", 3, 4, chat(USER, DONE), trace="whole")
    _, cut, whole = read(lines(*spans, b'{"resourceSpans": ['))
    assert ("calls" in cut.gaps, "calls" in whole.gaps) == (True, False)


def test_a_resource_may_name_the_session(read):
    spans = [span("1", time, time + 1, chat(USER, DONE), trace=str(time)) for time in (1, 5)]
    for each in spans:
        each["resourceSpans"][0]["resource"] = {"attributes": {"session.id": "s"}}
    assert [len(found.turns) for found in read(lines(*spans))] == [2]


@pytest.mark.parametrize(("key", "has_gap"), [("error", True), ("answer", True), ("channel", False)])
def test_a_last_reply_or_failure_beside_the_messages_leaves_a_gap(read, key, has_gap):
    [found] = read({"messages": [USER, DONE, USER], key: "Something."})
    assert ("calls" in found.gaps, "reply" in found.gaps) == (has_gap, True)


def test_a_call_that_only_a_remote_agents_output_shows_leaves_a_gap(read):
    agent = span("2", 3, 4, {"gen_ai.operation.name": "invoke_agent", "gen_ai.output.messages": [ASKS]})
    [remote] = read(lines(span("1", 1, 2, chat(USER, DONE)), agent))
    [local] = read(lines(span("1", 3, 4, chat(*TALK), "2"), agent))
    assert ("calls" in remote.gaps, calls(local)) == (True, REFUND)


def test_a_tool_that_recorded_an_exception_and_no_result_failed(read):
    events = [{"name": "exception", "attributes": {"exception.message": "no funds"}}]
    [found] = read(lines(span("1", 1, 2, chat(USER, ASKS)), span("2", 3, 4, tool(), events=events)))
    assert calls(found) == [("refund", ORDER, "no funds")]


@pytest.mark.parametrize("reason", ["pause_turn", "FinishReason.MALFORMED_FUNCTION_CALL", "cancelled"])
def test_a_reply_that_broke_off_is_not_done(reason):
    assert stop_of(reason) is None
