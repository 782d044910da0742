"""Every exchange that was captured from a real server is read right."""

import gzip
import json
import os
import re
from pathlib import Path

import pytest
import yaml
from support.wire import results_of

from agentbench.wire import EventParser, ModelError, Request, Response, chat, decode_body, format_of
from agentbench.wire.formats import has_token

DATA = Path(os.environ.get("AGENTBENCH_TEST_DATA", ""))
pytestmark = pytest.mark.skipif(not DATA.name, reason="needs AGENTBENCH_TEST_DATA")

PARIS = [("get_weather", {"city": "Paris"})]
CAPITAL = "The capital of France is Paris."
MULTIPLY = [("multiply", {"a": 1231, "b": 2331})]
VERSION = [("llm_version", {})]
PELICAN = [("pelican_name_generator", {})]
SEATTLE = [("get_current_weather", {"location": "Seattle, WA"})]
TWO_CITIES = [*SEATTLE, ("get_current_weather", {"location": "San Francisco, CA"})]
CITY = {"city": "San Francisco"}

# For each exchange, an error's kind and status, or else the start of the text, the calls and the tokens.
CASSETTES = {
    "llm/test_responses_tool_use": [("", MULTIPLY, 58, 23), ("1231 * 2331 = 2,869,461", [], 94, 17)],
    "llm/test_responses_tool_use_streaming": [("", MULTIPLY, 58, 23), ("1231 × 2331 = **2,869", [], 94, 18)],
    "llm/test_tool_use_basic": [("", MULTIPLY, 54, 20), ("The result of", [], 87, 26)],
    "llm/test_tool_use_chain_of_two_calls": [
        ("", [("lookup_population", {"country": "Crumpet"})], 92, 17),
        ("", [("can_have_dragons", {"population": 123124})], 118, 18),
        ("YES", [], 146, 3),
    ],
    "llm/test_tools_streaming_variant_a": [("", VERSION, 57, 17), ("The current version", [], 107, 15)],
    "llm/test_tools_streaming_variant_b": [("", VERSION, 57, 17), ("The current version", [], 107, 15)],
    "llm/test_tools_streaming_variant_c": [("", VERSION, 56, 12), ("The installed version", [], 105, 16)],
    "llm-anthropic/test_stream_events_tool_calls": [("", PELICAN, 543, 40)],
    "llm-anthropic/test_tools": [("", PELICAN * 2, 542, 62), ("Here are two great names", [], 678, 82)],
    "openinference/test_anthropic_instrumentation_multiple_tool_calling_streaming": [
        (
            "I'll check both",
            [("get_weather", {"location": "New York, NY"}), ("get_time", {"timezone": "America/New_York"})],
            721,
            113,
        )
    ],
    "openinference/test_error_status_code_and_exception_events_with_invalid_api_key": [("auth", 401)],
    "openinference/test_synchronous_streaming_chat_completions_with_tool_call_response"
    "_emits_expected_spans_True": [("", [("get_weather", CITY)], 96, 23)],
    "openinference/test_tool_calls": [("", [("get_weather", CITY), ("get_population", CITY)], 207, 46)],
    "otel/test_chat_completion_404": [("outage", 404)],
    "otel/test_chat_completion_multiple_choices": [("This is a test. How can I", [], 12, 24)],
    "otel/test_chat_completion_multiple_tools_streaming_with_content": [("", TWO_CITIES, 75, 51)],
    "otel/test_chat_completion_streaming": [('"This is a test."', [], 12, 5)],
    "otel/test_chat_completion_tool_calls_with_content": [("", TWO_CITIES, 75, 51), ("Today, ", [], 99, 25)],
    "otel/test_chat_completion_with_content": [("This is a test.", [], 12, 5)],
    "otel/test_responses_create_api_error_content_mode0": [("outage", 400)],
    "otel/test_responses_create_captures_tool_call_content_content_mode0": [("", SEATTLE, 72, 8)],
}
ONE_CALL = "messages_tool messages_tool_stream responses_tool responses_tool_stream tool_auto tool_named"
LOCAL = {
    "llamacpp": {
        **dict.fromkeys(f"{ONE_CALL} tool_stream_usage tool_required".split(), ("", PARIS, 421, 31)),
        **dict.fromkeys(("chat_plain", "responses_plain", "responses_plain_stream"), (CAPITAL, [], 27, 8)),
        **dict.fromkeys(("error_context_overflow", "error_context_overflow_stream"), ("context", 400)),
        **dict.fromkeys(("error_unknown_model", "responses_previous_id"), ("outage", 400)),
        **dict.fromkeys(
            ("tool_parallel_two_calls", "tool_parallel_two_calls_stream"),
            ("", [*PARIS, ("get_calories", {"food": "banana"})], 433, 65),
        ),
        "chat_plain_stream": (CAPITAL, [], None, None),
        "error_bad_history_arguments": ("crash", 500),  # the agent sent a malformed call back
        "orphan_tool_message": ("The weather in Paris", [], 35, 4),
        "tool_auto_smalltalk": ("Hello! How can I help you today?", [], 416, 10),
        "tool_none": ("<tool_call>", [], 421, 31),
        "tool_parallel": ("", PARIS, 432, 31),
        "tool_required_smalltalk": ("Hello! How can I help", [], 416, 32),
        "tool_result_followup": ("Paris is currently 18", [], 480, 14),
        "tool_truncated": ("", [("get_weather", '{"city":')], 421, 20),
        "unknown_model_single_model_server": ("Hello! How can", [], 21, 4),
    },
    "ollama": {
        **dict.fromkeys(f"{ONE_CALL} tool_stream_usage tool_none".split(), ("", PARIS, 373, 31)),
        **dict.fromkeys(("chat_plain", "responses_plain_stream"), (CAPITAL, [], 27, 8)),
        "chat_plain_stream": (CAPITAL, [], None, None),
        "error_bad_history_arguments": ("outage", 400),
        "error_context_overflow": ("", [], 2048, 1),  # Ollama cuts the prompt without a word
        "error_unknown_model": ("outage", 404),
        "tool_parallel": ("", [], 384, 38),
        "tool_required_smalltalk": ("Hello! How can I help you today?", [], 368, 10),
        "tool_result_followup": ("The temperature in Paris is 18", [], 431, 16),
        "tool_truncated": ("", [], 373, 20),
    },
}


def parsed(text):
    try:
        return json.loads(text)
    except ValueError:
        return text


def check(request, status, content, expected):
    form = format_of(request)
    events = EventParser().feed(content)
    response = Response(status, events=events) if events else Response(status, decode_body(content))
    before = repr((request, response))
    if len(expected) == 2:
        with pytest.raises(ModelError) as raised:
            form.read_reply(response)
        assert (raised.value.kind, raised.value.status) == expected
        return
    reply, (text, calls, *tokens) = form.read_reply(response), expected
    assert reply.text.startswith(text) and bool(reply.text) == bool(text)
    assert [(call.name, parsed(call.arguments)) for call in reply.calls] == calls
    assert [reply.input_tokens, reply.output_tokens] == tokens
    assert {name for name, _ in calls} <= {tool.name for tool in form.tools(request.body)}
    assert form.canonical(request.body).keys() == request.body.keys()
    results = re.findall("'(tool_call_id|tool_use_id|function_call_output)'", repr(request.body))
    assert len(results_of(form, request.body)) == len(results)
    if events:
        assert any(map(has_token, events)) or not reply.text
        assert form is not chat or "".join(map(chat.text_delta, events)) == reply.text
        with pytest.raises(ModelError, match="stopped before the end"):
            form.read_reply(Response(events=events[:1]))
    assert repr((request, response)) == before


def test_no_exchange_is_left_out():
    assert {f"{path.parent.name}/{path.stem}" for path in DATA.glob("cassettes/*/*.yaml")} == set(CASSETTES)
    for server, exchanges in LOCAL.items():
        assert {path.name.split(".")[0] for path in DATA.glob(f"wire/{server}/*.request.*")} == set(exchanges)


@pytest.mark.parametrize("name", CASSETTES)
def test_hosted_providers(name):
    interactions = yaml.safe_load((DATA / f"cassettes/{name}.yaml").read_bytes())["interactions"]
    for interaction, expected in zip(interactions, CASSETTES[name], strict=True):
        sent, got = interaction["request"], interaction["response"]
        body, content = sent["body"], got["body"]["string"]
        request = Request(sent["method"], sent["uri"], json.loads(body) if isinstance(body, str) else body)
        content = gzip.decompress(content) if isinstance(content, bytes) else content.encode()
        check(request, got["status"]["code"], content, expected)


@pytest.mark.parametrize(("server", "name"), [(server, name) for server in LOCAL for name in LOCAL[server]])
def test_local_servers(server, name):
    files = {path.name.split(".")[1]: path.read_bytes() for path in DATA.glob(f"wire/{server}/{name}.*")}
    method, path, _, status, *_ = files["headers"].decode().split()
    check(
        Request(method, path, decode_body(files["request"])),
        int(status),
        files["response"],
        LOCAL[server][name],
    )
