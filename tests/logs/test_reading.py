import json
import os
import random
from pathlib import Path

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
    transcript,
)

from agentbench.errors import UsageError
from agentbench.logs.reading import read_logs


@pytest.fixture
def data():
    if not (folder := os.environ.get("AGENTBENCH_TEST_DATA")):
        pytest.skip("needs AGENTBENCH_TEST_DATA")
    return Path(folder)


JOKES = [(f"get_{kind}_suggestion", {"topic": "programming"}) for kind in ("pun", "dad_joke", "one_liner")]
EXPORTS = {
    "agentevals/helm.json": [("helm_list_releases", {})],
    "agentevals/tempo_export_with_batches.json": [("helm_list_releases", {})],
    "langfuse/agno-2025-06-11.trace.json": [
        ("duckduckgo_search", {"query": "currently trending on Twitter"})
    ],
    "langfuse/autogen-2025-06-06.trace.json": [],
    "langfuse/crewai-2025-07-11.trace.json": [],
    "langfuse/google-adk-2025-08-28.trace.json": [("say_hello", {})],
    "langfuse/google-gemini-2025-08-01.trace.json": [],
    "langfuse/langgraph-js-2025-10-30.trace.json": [("get_weather", {"city": "San Francisco"})],
    "langfuse/openai-agents-2025-09-30.trace.json": [("get_weather", {"city": "Tokyo"})],
    "langfuse/pydantic-ai-2025-06-06.trace.json": [],
    "langfuse/pydantic-ai-tools-2025-06-06.trace.json": [],
    "langfuse/pydantic-ai-tools-2025-12-04.trace.json": [*JOKES, ("final_result", None)],
    "langsmith/trace_genres_revenue.jsonl": [
        ("execute_sql_query", None),
        ("get_database_schema", {}),
        ("execute_sql_query", None),
    ],
    "../cassettes/llm/test_tool_use_chain_of_two_calls.yaml": [
        ("lookup_population", {"country": "Crumpet"}),
        ("can_have_dragons", {"population": 123124}),
    ],
    "../cassettes/llm/test_responses_tool_use_streaming.yaml": [("multiply", {"a": 1231, "b": 2331})],
    "../cassettes/llm-anthropic/test_tools.yaml": [("pelican_name_generator", {})] * 2,
}


@pytest.mark.parametrize("name", EXPORTS)
def test_real_exports_give_their_calls_once(data, name):
    [found] = map(transcript, read_logs([data / "traces" / name]))
    assert [call[0] for call in calls(found)] == [tool for tool, _ in EXPORTS[name]]
    assert all(args in (None, call.args) for (_, args), call in zip(EXPORTS[name], found.calls, strict=True))
    assert all(call.has_ended for call in found.calls if call.name != "final_result")
    assert all(turn.user and turn.reply for turn in found.turns)


def langchain(kind, **fields):
    return {"lc": 1, "type": "constructor", "id": ["langchain", "schema", "messages", kind], "kwargs": fields}


SHAPES = {
    "a request with its response": {
        "request": {"messages": TALK[:3]},
        "response": {"choices": [{"message": DONE}]},
    },
    "a message on each line": lines(*TALK),
    "gemini": {
        "contents": [
            {"role": "user", "parts": [{"text": "Refund 7."}]},
            {"role": "model", "parts": [{"functionCall": {"name": "refund", "args": ORDER}}]},
            {
                "role": "user",
                "parts": [{"functionResponse": {"name": "refund", "response": {"result": "ok"}}}],
            },
            {"role": "model", "parts": [{"text": "Done."}]},
        ]
    },
    "bedrock": [
        {"role": "user", "content": [{"text": "Refund 7."}]},
        {"role": "assistant", "content": [{"toolUse": {"toolUseId": "a", "name": "refund", "input": ORDER}}]},
        {"role": "user", "content": [{"toolResult": {"toolUseId": "a", "content": [{"text": "ok"}]}}]},
        {"role": "assistant", "content": [{"text": "Done."}]},
    ],
    "langchain": [
        langchain("HumanMessage", content="Refund 7."),
        langchain("AIMessage", content="", tool_calls=[{"name": "refund", "args": ORDER, "id": "a"}]),
        {"type": "tool", "data": {"content": "ok", "tool_call_id": "a"}},
        {"type": "ai", "content": "Done."},
    ],
    "vercel": [
        USER,
        {
            "role": "assistant",
            "content": [{"type": "tool-call", "toolCallId": "a", "toolName": "refund", "input": ORDER}],
        },
        {
            "role": "tool",
            "content": [
                {"type": "tool-result", "toolCallId": "a", "output": {"type": "text", "value": "ok"}}
            ],
        },
        DONE,
    ],
    "the older function call": [
        USER,
        {"role": "assistant", "function_call": CALL["function"]},
        {"role": "function", "name": "refund", "content": "ok"},
        DONE,
    ],
}


@pytest.mark.parametrize("shape", SHAPES)
def test_each_shape_of_message_gives_the_same_conversation(read, shape):
    [found] = read(SHAPES[shape])
    assert (calls(found), found.turns[0].user, found.reply) == (REFUND, "Refund 7.", "Done.")


@pytest.mark.parametrize(
    "middle",
    [
        [DONE | {"toolCalls": [CALL]}],
        [DONE | {"content": [{"type": "invoke", "name": "refund"}]}],
        [{"role": "assistant", "parts": [{"type": "tool-refund", "input": ORDER}]}],
        [{"role": "assistant", "parts": [{"executableCode": {"code": "refund(7)"}}]}],
        [{"type": "mcp_call", "name": "refund"}],
        [{"role": "assistant", "utterance": "Hm."}],
        [{"role": "assistant", "content": {"call": "refund"}}],
        [DONE | {"content": '<tool_call>{"name": "refund"}</tool_call>'}],
        [GIVES],
    ],
    ids=str,
)
def test_what_may_hide_a_call_is_not_passed_over(read, middle):
    [found] = read([USER, *middle, DONE])
    assert isinstance(found, UsageError) or "calls" in found.gaps


def test_repeated_ids_and_replies_all_count(read):
    [found] = read(TALK * 3)
    assert (calls(found), [turn.reply for turn in found.turns]) == (REFUND * 3, ["Done."] * 3)


def test_a_bad_line_is_named_and_the_others_are_read(read):
    found = read(lines(b'{"messages": [', TALK, b"\xff", {"rows": 1}, b"", [USER], TALK, b"[" * 99_999))
    assert [each.position.line if isinstance(each, UsageError) else 0 for each in found] == [
        1,
        0,
        3,
        4,
        6,
        0,
        8,
    ]


def test_a_bad_line_among_single_messages_leaves_a_gap(read):
    error, found = read(lines(USER, json.dumps(ASKS).encode()[:-9], DONE))
    assert (error.position.line, "calls" in found.gaps) == (2, True)


def test_spans_count_once_in_any_order_and_across_files(read):
    spans = [
        span("1", 1, 2, chat(USER, ASKS)),
        span("1 below", 1, 2, chat(USER, ASKS), "1", source="sdk"),
        span("1 beside", 1, 2, chat(USER, ASKS), source="proxy"),
        span("2", 3, 4, tool()),
        span("2 below", 3, 4, tool(), "2", source="mcp"),
        span("3 failed", 5, 5, chat(), status={"code": 2}),
        span("3", 6, 7, chat(*TALK)),
    ]
    for seed in range(5):
        mixed = random.Random(seed).sample(spans * 2, 2 * len(spans))
        [found] = read(lines(*mixed[:7]), lines(*mixed[7:]))
        assert (calls(found), found.turns[0].usage.model_calls, found.calls[0].ran) == (REFUND, 2, True)


def test_a_session_joins_its_traces_and_no_others(read):
    spans = [
        span("1", time, time + 1, chat(USER, DONE, **{"session.id": session}), trace=str(time))
        for time, session in [(10, "a"), (20, "b"), (30, "a")]
    ]
    assert [len(found.turns) for found in read(lines(*spans))] == [2, 1]


def test_a_sub_agent_nests_and_its_own_session_does_not_split_the_conversation(read):
    inner = {"role": "assistant", "tool_calls": [{"id": "b", "function": {"name": "pay", "arguments": "{}"}}]}
    spans = [
        span("3", 4, 5, chat(USER, inner, **{"session.id": "inner"}), "2"),
        span("2", 3, 6, tool()),
        span("1", 1, 2, chat(USER, ASKS, **{"session.id": "outer"})),
        span("4", 8, 9, chat(USER, DONE, **{"session.id": "outer"}), trace="next"),
    ]
    [found] = read(lines(*spans))
    assert [(call.name, call.parent) for call in found.calls] == [("refund", None), ("pay", "c1")]


def test_equal_conversations_with_a_trace_for_each_request_stay_apart(read):
    requests = [chat(USER, ASKS), chat(USER, ASKS), chat(*TALK), chat(*TALK)]
    spans = [span("1", time, time + 5, each, trace=str(time)) for time, each in enumerate(requests, 1)]
    assert list(map(calls, read(lines(*spans)))) == [REFUND, REFUND]


def test_a_lost_span_is_made_up_from_the_next_request(read):
    [found] = read(lines(span("1", 1, 2, chat(USER, ASKS)), span("3", 5, 6, chat(*TALK[:3], *TALK[1:]))))
    assert calls(found) == REFUND * 2


def test_a_tool_that_no_reply_asked_for_is_a_call_and_keeps_its_error(read):
    failed = span("2", 3, 4, tool(), status={"code": 2, "message": "no funds"})
    [found] = read(lines(span("1", 1, 2, chat(USER, DONE)), failed))
    assert calls(found) == [("refund", ORDER, "no funds")]


def test_the_older_conventions_events_are_read(read):
    def event(name, body):
        return {
            "name": name,
            "attributes": [{"key": "gen_ai.event.content", "value": {"stringValue": json.dumps(body)}}],
        }

    events = [
        event("gen_ai.user.message", {"content": "Refund 7."}),
        event("gen_ai.assistant.message", {"tool_calls": [CALL]}),
        event("gen_ai.tool.message", {"id": "a", "content": "ok"}),
        event("gen_ai.choice", {"finish_reason": "length", "message": {"content": "Do"}}),
    ]
    [found] = read(span("1", 1, 2, chat(), events=events))
    assert (calls(found), found.reply, found.turns[0].stop) == (REFUND, "Do", "length")


def test_a_trace_without_content_is_an_error_and_one_with_some_has_gaps(read):
    [empty] = read(lines(span("1", 1, 2, chat()), span("2", 3, 4, tool())))
    [partial] = read(lines(span("1", 1, 2, chat()), span("2", 3, 4, chat(USER, DONE))))
    [unrelated] = read(span("1", 1, 2, {"http.method": "GET"}))
    assert "without its content" in empty.message
    assert {"calls", "text", "reply"} <= partial.gaps.keys()
    assert "no request to a model" in unrelated.message


def test_no_damage_to_a_real_export_crashes_the_readers(data, read):
    def places(value):
        for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
            yield value, key
            yield from places(value[key])

    chance = random.Random(1)
    texts = [(data / "traces/langfuse/pydantic-ai-2025-06-06.trace.json").read_text()]
    texts += [json.dumps(each) for each in SHAPES.values() if not isinstance(each, bytes)]
    texts += [json.dumps([span("1", 1, 2, chat(USER, ASKS)), span("2", 3, 4, tool(), "1")])]
    for text in texts * 40:
        owner, key = chance.choice(list(places(value := json.loads(text))))
        owner[key] = chance.choice([None, 5, "x", [], [5], {}, {"a": [1]}, True])
        assert read(value)


def answered(response):
    return {"request": {"messages": [USER]}, "response": response}


def recorded(*exchanges):
    entries = [
        {
            "request": {
                "method": "POST",
                "uri": f"https://api.openai.com/v1{path}",
                "headers": {},
                "body": json.dumps(sent),
            },
            "response": {"status": {"code": 200}, "headers": {}, "body": {"string": json.dumps(answer)}},
        }
        for path, sent, answer in exchanges
    ]
    return {"interactions": entries}


def said_by_gemini(*content, **beside):
    return {"content": {"parts": list(content)}, **beside}


TWO_CHOICES = {"choices": [{"message": DONE}, {"message": ASKS}]}
CITES = DONE | {"annotations": [{"type": "url_citation", "url_citation": {"url": "https://example.com"}}]}
TEXT, CALL_PART = {"text": "Done."}, {"functionCall": {"name": "refund", "args": ORDER}}
CHAT = "/chat/completions", {"messages": [USER]}
HIDDEN_CALLS = {
    "another choice": answered(TWO_CHOICES),
    "another candidate": answered({"candidates": [said_by_gemini(TEXT), said_by_gemini(CALL_PART)]}),
    "another generation": answered({"generations": [[{"message": DONE}], [{"message": ASKS}]]}),
    "another choice in a span": span("a", 1, 2, chat(USER, DONE, **{"output.value": TWO_CHOICES})),
    "a message's metadata": [USER, DONE | {"metadata": {"tool_calls": ASKS["tool_calls"]}}],
    "a record's metadata": {"messages": [USER, DONE], "metadata": {"tools_used": ["refund"]}},
    "an application's steps": {"messages": [USER, DONE], "steps": [{"tool": "refund", "args": ORDER}]},
    "a cited search": [USER, CITES],
    "a cited search in a cassette": recorded((*CHAT, {"choices": [{"message": CITES}]})),
    "a search by Google": answered(
        {"candidates": [said_by_gemini(TEXT, groundingMetadata={"webSearchQueries": ["a"]})]}
    ),
    "tools that the server ran": [USER, DONE | {"executed_tools": [{"type": "search"}]}],
    "code beside null fields": answered(
        said_by_gemini(TEXT, {"text": None, "executable_code": {"code": "1"}})
    ),
    "a call as text": [USER, DONE | {"content": '[TOOL_CALLS] [{"name": "refund"}]'}],
    "a call in a text part": [
        USER,
        DONE | {"content": [{"type": "text", "text": "<tool_call>{}</tool_call>"}]},
    ],
    "a request in no known format": recorded(
        ("/completions", {"model": "m", "prompt": "Refund 7."}, {"choices": [{"text": "refund(7)"}]}),
        (*CHAT, {"choices": [{"message": DONE}]}),
    ),
}


@pytest.mark.parametrize("name", HIDDEN_CALLS)
def test_what_may_hide_a_call_leaves_the_calls_unknown(read, name):
    [found] = read(HIDDEN_CALLS[name])
    assert "calls" in found.gaps


def test_other_choices_without_a_call_hide_none(read):
    [found] = read(answered({"choices": [{"message": DONE}, {"message": DONE | {"content": "No."}}]}))
    assert (calls(found), found.reply) == ([], "Done.")
    assert "several choices" in found.gaps["reply"].reason


def test_a_count_of_no_searches_hides_no_call(read):
    [found] = read(answered(DONE | {"usage": {"server_tool_use": {"web_search_requests": 0}}}))
    assert calls(found) == []


def test_a_request_that_a_later_one_continues_is_judged_with_that(read):
    other = {"messages": [USER | {"content": "Refund it."}], "response": ASKS}
    first, second = {"messages": [USER], "response": ASKS}, {"messages": TALK[:-1], "response": DONE}
    whole, unfinished = read(lines(first, other, second))
    assert (calls(whole), whole.reply, "reply" in whole.gaps) == (REFUND, "Done.", False)
    assert (unfinished.turns[0].user, "reply" in unfinished.gaps) == ("Refund it.", True)


def test_roles_have_other_spellings(read):
    [found] = read([USER | {"role": "Human"}, DONE | {"role": "AI"}])
    assert (found.turns[0].user, found.reply) == ("Refund 7.", "Done.")


def test_a_message_of_vercels_ui_holds_several_replies(read):
    call, step = {"toolCallId": "a", "input": ORDER}, {"type": "step-start"}
    failed = call | {"type": "dynamic-tool", "toolName": "find", "state": "output-error", "errorText": "No."}
    done = call | {"type": "tool-refund", "state": "output-available", "output": "ok"}
    parts = [step, failed, step, done, step, {"type": "text", "text": "Done."}]
    [found] = read([USER, {"role": "assistant", "parts": parts}])
    assert (calls(found), found.reply) == ([("find", ORDER, "No."), *REFUND], "Done.")


def output(*replies, **more):
    messages = [reply | {"finish_reason": "stop"} for reply in replies]
    return span("a", 1, 2, chat(USER, DONE, **{"gen_ai.output.messages": messages}, **more))


def test_a_spans_output_messages_are_choices(read):
    [found] = read(output(DONE, DONE | {"content": "No."}))
    assert (found.reply, "several choices" in found.gaps["reply"].reason) == ("Done.", True)
    [found] = read(output(ASKS, ASKS, **{"gen_ai.request.choice.count": 2}))
    assert (len(found.calls), "other than the first" in found.gaps["calls"].reason) == (1, True)


def test_the_items_of_one_reply_are_no_choices(read):
    [found] = read(output(DONE, DONE | {"content": " Bye."}, **{"gen_ai.response.id": "resp_1"}))
    assert (found.reply, "reply" in found.gaps) == ("Done. Bye.", False)
    [found] = read(output(DONE, ASKS))
    assert [name for name, _, _ in calls(found)] == ["refund"]


def test_a_text_of_geminis_may_stand_for_a_part(read):
    [found] = read([{"role": "user", "parts": "Hi."}, {"role": "model", "parts": ["A secret.", TEXT]}])
    assert (found.turns[0].user, found.reply) == ("Hi.", "A secret.Done.")


@pytest.mark.parametrize(
    "messages",
    [
        [{"role": "user", "parts": [TEXT]}, ASKS | DONE],
        [USER, DONE | {"content": [{"type": "text", "text": {"value": "A secret."}}]}, DONE],
    ],
)
def test_a_message_that_would_be_read_in_part_is_an_error(read, messages):
    [found] = read(messages)
    assert isinstance(found, UsageError)


def test_sharegpt_may_keep_arguments_under_parameters(read):
    asks = {"from": "function_call", "value": json.dumps({"name": "refund", "parameters": ORDER})}
    said = [{"from": "human", "value": "Refund 7."}, asks, {"from": "observation", "value": "ok"}]
    [found] = read({"conversations": [*said, {"from": "gpt", "value": "Done."}]})
    assert calls(found) == REFUND


@pytest.mark.parametrize("role", ["assistant", "model"])
def test_a_call_is_read_among_blocks_of_another_format(read, role):
    blocks = [
        {"type": "text", "text": "Wait."},
        {"toolUse": {"toolUseId": "a", "name": "refund", "input": ORDER}},
    ]
    [found] = read([USER, {"role": role, "content": blocks}, *TALK[2:]])
    assert calls(found) == REFUND


def test_a_session_is_not_named_by_its_token(tmp_path):
    token = ".".join(["eyJhbGciOiJIUzI1NiJ9", "eyJzdWIiOiJhbm4ifQ", "c2lnbmF0dXJlMTIz"])
    (tmp_path / "a.json").write_text(json.dumps({"session_id": token, "messages": TALK}))
    assert [log.id for log in read_logs([tmp_path / "a.json"])] == [""]


@pytest.mark.parametrize(
    ("log", "stop"),
    [
        (
            [
                USER,
                {
                    "role": "assistant",
                    "content": [{"type": "text", "text": "Do"}],
                    "stop_reason": "max_tokens",
                },
            ],
            "length",
        ),
        (
            [USER, langchain("AIMessage", content="Do", response_metadata={"stop_reason": "max_tokens"})],
            "length",
        ),
        (answered({"choices": [{"message": {"refusal": "No."}, "finish_reason": "stop"}]}), "filtered"),
    ],
)
def test_a_reply_that_was_cut_off_or_refused_is_not_done(read, log, stop):
    [found] = read(log)
    assert found.turns[0].stop == stop
