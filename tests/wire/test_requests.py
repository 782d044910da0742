"""What is read from a request: its format, tools and results, and what replay compares."""

import copy
import json

import pytest
from support.wire import results_of

from agentbench.transcript import Tool
from agentbench.wire import Request, Response, ToolResult, anthropic, chat, format_of, responses

every_format = pytest.mark.parametrize("form", [chat, responses, anthropic])
ASK = {"role": "user", "content": "Hi"}
CALLS = [("a", "f", '{"x":1,"y":"é"}'), ("b", "f", '{"x":2}')]
RESULTS = [("a", "one"), ("b", "two")]


def history(form, calls=CALLS, results=RESULTS):
    if form is chat:
        made = [{"id": i, "type": "function", "function": {"name": n, "arguments": a}} for i, n, a in calls]
        answers = [{"role": "tool", "tool_call_id": i, "content": text} for i, text in results]
        return [ASK, {"role": "assistant", "content": None, "tool_calls": made}, *answers]
    if form is responses:
        made = [
            {"type": "function_call", "id": f"fc{i}", "call_id": i, "name": n, "arguments": a}
            for i, n, a in calls
        ]
        return [
            ASK,
            *made,
            *({"type": "function_call_output", "call_id": i, "output": t} for i, t in results),
        ]
    made = [{"type": "tool_use", "id": i, "name": n, "input": json.loads(a)} for i, n, a in calls]
    answers = [{"type": "tool_result", "tool_use_id": i, "content": text} for i, text in results]
    return [ASK, {"role": "assistant", "content": made}, {"role": "user", "content": answers}]


def body(form, messages, **fields):
    return {"model": "m", "input" if form is responses else "messages": messages, **fields}


def key(form, *args, messages=None, **fields):
    sent = body(form, messages or history(form, *args), **fields)
    before = copy.deepcopy(sent)
    canonical = form.canonical(sent)
    assert sent == before
    return json.dumps(canonical, sort_keys=True)


@pytest.mark.parametrize(
    ("method", "url", "sent", "form"),
    [
        ("POST", "https://x/openai/deployments/d/chat/completions?api-version=1", {"messages": []}, chat),
        ("POST", "https://x/v1/chat/completions/#stream", {"messages": []}, chat),
        ("POST", "https://x/openai/responses?api-version=1", {"model": "m", "input": "Hi"}, responses),
        ("POST", "https://x/v1/responses", {"prompt": {"id": "pmpt_1"}}, responses),
        ("POST", "https://x/v1/messages?beta=true", {"model": "m", "messages": []}, anthropic),
        ("GET", "https://x/v1/chat/completions", {"messages": []}, None),
        ("POST", "https://x/search?q=/chat/completions", {"messages": []}, None),
        ("POST", "https://x/v1/messages/count_tokens", {"model": "m", "messages": []}, None),
        ("POST", "https://x/v1/threads/t/messages", ASK, None),
        ("POST", "https://x/v1/messages", {"messages": [{"to": "+1", "text": "Hi"}]}, None),
        ("POST", "https://x/Accounts/1/messages", "To=1&Body=Hi", None),
        ("POST", "https://x/surveys/1/responses", {"input": "5 stars"}, None),
        ("POST", "https://x/surveys/1/responses", {"model": "Golf", "rating": 5}, None),
    ],
)
def test_format_of(method, url, sent, form):
    assert format_of(Request(method, url, sent)) is form


@every_format
def test_replay_leaves_aside_ids_order_and_spacing(form):
    calls = [("q", "f", '{"y": "\\u00e9", "x": 1}'), ("p", "f", '{ "x": 2 }')]
    assert key(form, calls, [("p", "two"), ("q", "one")]) == key(form)


@pytest.mark.parametrize("form", [chat, responses])
def test_replay_leaves_aside_the_cache_key(form):
    assert key(form, prompt_cache_key="random") == key(form)


@every_format
def test_different_conversations_stay_different(form):
    keys = [
        key(form),
        key(form, CALLS, [("a", "two"), ("b", "one")]),
        key(form, CALLS, [("a", "one"), ("a", "two")]),
        key(form, CALLS, [("a", "one"), (2, "two")]),
        key(form, CALLS, RESULTS[:1]),
        key(form, CALLS[::-1], RESULTS),
        *(key(form, [CALLS[0], ("b", "f", f'{{"x":{x}}}')]) for x in ('"2"', "true", "1", '"a b"', '"ab"')),
        key(form, [CALLS[0], ("b", "g", '{"x":2}')]),
        key(form, temperature=0),
        key(form, previous_response_id="r"),
    ]
    assert len(set(keys)) == len(keys)


@every_format
@pytest.mark.parametrize("shared", ["", "0"])
def test_calls_that_share_an_id_take_their_results_in_turn(form, shared):
    calls = [(shared, name, arguments) for _, name, arguments in CALLS]
    assert key(form, calls, [(shared, "one"), (shared, "two")]) == key(form)
    assert key(form, calls, [(shared, "two"), (shared, "one")]) != key(form)


@every_format
def test_ids_may_come_again_in_a_later_round(form):
    again = history(form, CALLS, RESULTS[::-1])
    fresh = history(form, [(i * 2, n, a) for i, n, a in CALLS], [(i * 2, text) for i, text in RESULTS])
    assert key(form, messages=history(form) + again) == key(form, messages=history(form) + fresh)


def test_results_of_calls_that_only_the_server_holds():
    assert key(responses, [], RESULTS[::-1]) == key(responses, [], RESULTS)
    assert key(responses, [], [("a", "two"), ("b", "one")]) != key(responses, [], RESULTS)


def test_a_reference_keeps_its_id():
    first, second = ([{"type": "item_reference", "id": name}] for name in "ab")
    assert key(responses, messages=first) != key(responses, messages=second)


def test_malformed_arguments_are_compared_as_text():
    assert key(chat, [("a", "f", "x")]) != key(chat, [("a", "f", '"x"')])


@every_format
def test_results_and_to_chat(form):
    assert results_of(form, body(form, history(form))) == [ToolResult("a", "one"), ToolResult("b", "two")]
    assert form.to_chat(history(form)) == history(chat)


def test_results_in_parts_and_errors():
    block = {
        "type": "tool_result",
        "tool_use_id": "a",
        "content": [{"type": "text", "text": "no"}],
        "is_error": True,
    }
    messages = [{"role": "user", "content": [block, {"type": "text", "text": "Hi"}]}]
    assert results_of(anthropic, {"messages": messages}) == [ToolResult("a", "no", is_error=True)]
    assert anthropic.to_chat(messages) == [
        {"role": "tool", "tool_call_id": "a", "content": "no", "is_error": True},
        ASK,
    ]


def test_to_chat_drops_reasoning_and_keeps_images():
    image = {"type": "input_image", "image_url": "https://x/cat.png"}
    items = [
        {"role": "user", "content": [{"type": "input_text", "text": "Hi"}, image]},
        {"type": "reasoning", "id": "rs_1", "summary": []},
        {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "A cat."}]},
    ]
    assert responses.to_chat(items) == [
        {"role": "user", "content": [{"type": "text", "text": "Hi"}, image]},
        {"role": "assistant", "content": "A cat."},
    ]


def test_tools():
    schema = {"type": "object"}
    function, expected = {"name": "Weather-get", "parameters": schema}, [Tool("Weather-get", None, schema)]
    assert chat.tools({"tools": [{"type": "function", "function": function}]}) == expected
    assert chat.tools({"functions": [function]}) == expected
    assert responses.tools({"tools": [{"type": "function", **function}]}) == expected
    assert anthropic.tools({"tools": [{"name": "Weather-get", "input_schema": schema}]}) == expected


def test_a_providers_own_tools_are_calls_too():
    searched = {"output": [{"type": "web_search_call", "id": "ws_1", "action": {"query": "q"}}]}
    (call,) = responses.read_reply(Response(body=searched)).calls
    (tool,) = responses.tools({"tools": [{"type": "web_search_preview"}]})
    assert (call.name, call.arguments, tool.name) == ("web_search", '{"query":"q"}', "web_search")
    used = {"content": [{"type": "server_tool_use", "id": "s", "name": "web_search", "input": {}}]}
    assert anthropic.read_reply(Response(body=used)).calls[0].name == "web_search"
