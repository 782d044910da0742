"""The fake model answers the real SDKs as a real server would."""

import anthropic
import httpx
import openai
import pytest
from openai.types.responses import Response
from support.intercept import case

from agentbench.channels.fake_server import adds_valid_messages, history_error
from agentbench.channels.request_shapes import shape_flaw
from agentbench.errors import CaseError
from agentbench.wire import bedrock

HI = {"role": "user", "content": "Hi."}
DIARY = {"type": "mcp", "server_label": "diary", "server_url": "https://diary.example/mcp"}


@pytest.fixture(scope="module")
def gpt():
    with openai.OpenAI(api_key="unused", base_url="http://127.0.0.1:1/v1") as sdk:
        yield sdk


@pytest.fixture(scope="module")
def claude():
    with anthropic.Anthropic(api_key="unused", base_url="http://127.0.0.1:1") as sdk:
        yield sdk


def output(gpt, tools, history=(HI,), stream=False):
    if not stream:
        return gpt.responses.create(model="m", input=list(history), tools=tools).output
    with gpt.responses.stream(model="m", input=list(history), tools=tools) as events:
        return events.get_final_response().output


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    ("tool", "name", "args", "kind"),
    [
        ({"type": "custom", "name": "f"}, "f", "no 7", "custom_tool_call"),
        ({"type": "web_search_2025_08_26"}, "web_search", {"query": "q"}, "web_search_call"),
        (
            {"type": "file_search", "vector_store_ids": []},
            "file_search",
            {"queries": ["q"]},
            "file_search_call",
        ),
        (
            {"type": "code_interpreter", "container": "c"},
            "code_interpreter",
            {"code": "1"},
            "code_interpreter_call",
        ),
        ({"type": "shell"}, "shell", {"commands": ["ls"]}, "shell_call"),
        ({"type": "apply_patch"}, "apply_patch", {"type": "delete_file", "path": "a"}, "apply_patch_call"),
        ({"type": "computer"}, "computer", {"type": "screenshot"}, "computer_call"),
        (DIARY | {"require_approval": "never"}, "cancel", {"day": 7}, "mcp_call"),
    ],
)
def test_a_call_has_the_form_in_which_its_tool_was_offered(gpt, tool, name, args, kind, stream):
    with case(steps=[{"call": name, "args": args}]) as channel:
        [item] = output(gpt, [tool], stream=stream)
    Response.model_validate(_HEAD | {"output": [item.to_dict()]})
    [call] = channel.builder.transcript.calls
    assert (item.type, call.name) == (kind, name)
    assert call.args == args or call.args == args | {"type": "search"}


_HEAD = {
    "id": "r",
    "object": "response",
    "created_at": 1,
    "model": "m",
    "parallel_tool_calls": True,
    "tool_choice": "auto",
    "tools": [],
}


def test_a_namespaced_call_names_its_namespace(gpt):
    crm = {"type": "namespace", "name": "crm", "tools": [{"type": "function", "name": "f"}]}
    with case(steps=[{"call": "f"}]):
        assert output(gpt, [crm])[0].namespace == "crm"


def test_a_custom_tool_of_chat_completions_gets_its_text(gpt):
    with case(steps=[{"call": "f", "args": "no 7"}]):
        tools = [{"type": "custom", "custom": {"name": "f"}}]
        [choice] = gpt.chat.completions.create(model="m", messages=[HI], tools=tools).choices
    assert choice.message.tool_calls[0].custom.input == "no 7"


@pytest.mark.parametrize("approve", [True, False])
def test_a_hosted_call_waits_for_approval_and_stays_one_call(gpt, approve):
    with case(steps=[{"call": "cancel"}, {"say": "Well."}]) as channel:
        [asked] = output(gpt, [DIARY])
        [call] = channel.builder.transcript.calls
        assert (call.approval, call.ran) == ("waiting", False)
        answer = {"type": "mcp_approval_response", "approval_request_id": asked.id, "approve": approve}
        output(gpt, [DIARY], [HI, asked, answer])
    assert channel.builder.transcript.calls == [call]
    assert (call.approval, call.ran, call.has_ended) == (
        (None, True, True) if approve else ("declined", False, False)
    )


def test_the_reply_goes_on_after_a_tool_that_anthropic_runs(claude):
    tools = [{"type": "web_search_20250305", "name": "web_search"}]
    with case(steps=[{"call": "web_search", "args": {"query": "q"}}, {"say": "None."}]) as channel:
        assert claude.messages.count_tokens(model="m", messages=[HI]).input_tokens > 0
        with claude.messages.stream(model="m", max_tokens=9, messages=[HI], tools=tools) as events:
            message = events.get_final_message()
    assert [block.type for block in message.content] == ["server_tool_use", "web_search_tool_result", "text"]
    assert (message.stop_reason, message.content[0].input) == ("end_turn", {"query": "q"})
    assert channel.builder.transcript.calls[0].ran


def test_a_response_in_the_background_can_be_fetched(gpt):
    with case(steps=[{"say": "Hello."}]):
        made = gpt.responses.create(model="m", input="Hi.", background=True)
        assert gpt.responses.retrieve(made.id).output_text == "Hello."


def test_a_call_in_a_stored_response_needs_its_result(gpt):
    with case(steps=[{"call": "f"}, {"say": "Hello."}]):
        asked = gpt.responses.create(model="m", input="Hi.")
        with pytest.raises(openai.BadRequestError, match="not followed by its result"):
            gpt.responses.create(model="m", input="Go on.", previous_response_id=asked.id)
        result = {"type": "function_call_output", "call_id": asked.output[0].call_id, "output": "ok"}
        assert (
            gpt.responses.create(model="m", input=[result], previous_response_id=asked.id).output_text
            == "Hello."
        )


HISTORIES = {
    "chat": (
        {
            "role": "assistant",
            "tool_calls": [{"id": "a", "type": "function", "function": {"name": "f", "arguments": "{}"}}],
        },
        {"role": "tool", "tool_call_id": "a", "content": "ok"},
    ),
    "responses": (
        {"type": "function_call", "call_id": "a", "name": "f", "arguments": "{}"},
        {"type": "function_call_output", "call_id": "a", "output": "ok"},
    ),
    "anthropic": (
        {"role": "assistant", "content": [{"type": "tool_use", "id": "a", "name": "f", "input": {}}]},
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "a", "content": "ok"}]},
    ),
}


@pytest.mark.parametrize("wire", HISTORIES)
def test_a_call_and_its_result_have_to_come_together(gpt, claude, wire):
    ask = {
        "chat": lambda history: gpt.chat.completions.create(model="m", messages=history),
        "responses": lambda history: gpt.responses.create(model="m", input=history),
        "anthropic": lambda history: claude.messages.create(model="m", max_tokens=9, messages=history),
    }[wire]
    call, result = HISTORIES[wire]
    for history, flaw in (
        ([HI, call, HI], "not followed by its result"),
        ([HI, result], "follows no such call"),
    ):
        with case(steps=[{"say": "Hello."}]) as channel:
            with pytest.raises((openai.BadRequestError, anthropic.BadRequestError), match=flaw):
                ask(history)
            with pytest.raises(CaseError, match=flaw):
                channel.check()
            ask([HI, call, result])
            channel.check()


def test_bedrock_refuses_a_call_without_its_result_too():
    call = {"role": "assistant", "content": [{"toolUse": {"toolUseId": "a", "name": "f", "input": {}}}]}
    result = {"role": "user", "content": [{"toolResult": {"toolUseId": "a", "content": [{"text": "ok"}]}}]}
    assert "not followed by its result" in history_error(bedrock, {"messages": [call]}, {}).message
    assert history_error(bedrock, {"messages": [call, result]}, {}) is None


@pytest.mark.parametrize("wire", HISTORIES)
@pytest.mark.parametrize(
    ("message", "flaw", "hint"),
    [
        ({"role": "user", "content": [HI]}, "is a list of messages", "messages[-1]"),
        ({"role": "user", "content": {"total": 4}}, "not text or a list of parts", "json.dumps"),
        ({"role": "user", "content": 4}, "not text or a list of parts", "json.dumps"),
        ({"role": "user", "content": [{"total": 4}]}, "not a part with a `type`", "json.dumps"),
        ([HI], "not a message", "extend"),
        ("Hi.", "not a message", "role"),
    ],
)
def test_a_message_of_the_wrong_shape_is_refused_with_its_likely_cause(
    gpt, claude, wire, message, flaw, hint
):
    ask = {
        "chat": lambda history: gpt.chat.completions.create(model="m", messages=history),
        "responses": lambda history: gpt.responses.create(model="m", input=history),
        "anthropic": lambda history: claude.messages.create(model="m", max_tokens=9, messages=history),
    }[wire]
    with case(steps=[{"say": "Hello."}]) as channel:
        with pytest.raises((openai.BadRequestError, anthropic.BadRequestError), match=flaw):
            ask([HI, message])
        with pytest.raises(CaseError, match=flaw) as raised:
            channel.check()
    assert hint in raised.value.hint


def test_a_tools_result_has_to_be_text_or_parts():
    def flaws(result):
        block = {"type": "tool_result", "tool_use_id": "a", "content": result}
        item = {"type": "function_call_output", "call_id": "a", "output": result}
        return [
            shape_flaw("chat", {"messages": [{"role": "tool", "content": result}]}),
            shape_flaw("anthropic", {"messages": [{"role": "user", "content": [block]}]}),
            shape_flaw("responses", {"input": [{"type": "item_reference", "id": "b"}, item]}),
        ]

    assert all(flaws({"total": 4}))
    for result in ("ok", None, [], ["ok"], [{"type": "text", "text": "ok"}], [{"image_url": "data:,"}]):
        assert not any(flaws(result))


def test_only_a_history_that_goes_on_validly_is_spared_the_whole_check():
    asks, call = {"role": "user", "content": "Hi"}, {"role": "assistant", "tool_calls": [{"id": "1"}]}
    result = {"role": "tool", "tool_call_id": "1", "content": "ok"}
    assert adds_valid_messages({"messages": [asks, call, result]}, [asks])
    assert not adds_valid_messages({"messages": [asks, call]}, [asks])
    assert not adds_valid_messages({"messages": [asks, result, asks]}, [asks, call])
    assert not adds_valid_messages({"messages": [asks, {"role": "user", "content": [asks]}]}, [asks])


@pytest.mark.parametrize("action", ["generateContent", "streamGenerateContent?alt=sse"])
@pytest.mark.parametrize(
    ("tool", "name", "args"),
    [
        ("googleSearch", "google_search", {"query": "tides"}),
        ("urlContext", "url_context", {"url": "https://tides.example"}),
        ("codeExecution", "code_execution", {"code": "1"}),
    ],
)
def test_a_tool_that_google_runs_is_a_call_each_time(tool, name, args, action):
    body = {"contents": [{"role": "user", "parts": [{"text": "Hi."}]}], "tools": [{tool: {}}]}
    with case(steps=[{"call": name, "args": args}, {"say": "None."}] * 2) as channel:
        for _ in range(2):
            answer = httpx.post(f"http://127.0.0.1:1/v1beta/models/m:{action}", json=body).text
            assert "None." in answer and "functionCall" not in answer
    calls = channel.builder.transcript.calls
    assert [(call.name, call.args, call.ran, call.has_ended) for call in calls] == [
        (name, args, True, True)
    ] * 2
