"""Walks the SDKs' own types. A test here fails when a provider adds something that nobody has looked at."""

from types import UnionType
from typing import Annotated, Literal, Union, get_args, get_origin

import pytest
from anthropic.types import beta
from openai.types import CompletionUsage
from openai.types import responses as sdk
from openai.types.chat import ChatCompletionMessage
from openai.types.chat.chat_completion import Choice
from pydantic import BaseModel

from agentbench.wire import ModelError, Response, anthropic, chat, responses


def members(annotation):
    if get_origin(annotation) is Annotated:
        return members(get_args(annotation)[0])
    if get_origin(annotation) in (Union, UnionType):
        return [member for part in get_args(annotation) for member in members(part)]
    return [] if annotation is type(None) else [annotation]


def literals(model, field):
    return [value for member in members(model.model_fields[field].annotation) for value in get_args(member)]


def sample(annotation):
    """Makes the smallest value of a type, with the status `completed` where it has one."""
    first = members(annotation)[0]
    if get_origin(first) is Literal:
        return "completed" if "completed" in get_args(first) else get_args(first)[0]
    if isinstance(first, type) and issubclass(first, BaseModel):
        fields = first.model_fields.items()
        return {f.alias or name: sample(f.annotation) for name, f in fields if f.is_required()}
    if get_origin(first) is list:
        return [sample(get_args(first)[0])]
    return {str: "x", int: 1, float: 1.0, bool: False}.get(first, {})


def by_type(union):
    return pytest.mark.parametrize("part", [sample(m) for m in members(union)], ids=lambda part: part["type"])


def read_items(*output, **body):
    return responses.read_reply(Response(body={"output": list(output), **body}))


def read_blocks(*content, **body):
    return anthropic.read_reply(Response(body={"content": list(content), **body}))


def read_choice(finish="stop", usage=None, **message):
    choice = {"message": {"content": "x"} | message, "finish_reason": finish}
    return chat.read_reply(Response(body={"choices": [choice], "usage": usage}))


def is_empty(reply):
    return not (reply.text or reply.calls or reply.hosted_results or reply.reasoning or reply.tools)


@by_type(sdk.ResponseOutputItem)
def test_each_item_of_responses_is_read(part):
    reply = read_items(part)
    notices = ("compaction", "configuration_update", "current_time_reminder", "reasoning_deadline")
    assert reply.unread == []
    assert is_empty(reply) == (part["type"] in (*notices, "mcp_approval_response"))


@by_type(beta.BetaContentBlock)
def test_each_block_of_anthropic_is_read(part):
    reply = read_blocks(part)
    assert reply.unread == []
    assert is_empty(reply) == (
        part["type"] in ("redacted_thinking", "container_upload", "compaction", "fallback")
    )


def test_each_error_of_a_tool_that_anthropic_runs_is_a_failure():
    blocks = [b for b in members(beta.BetaContentBlock) if literals(b, "type")[0].endswith("_tool_result")]
    results = [(sample(b), sample(c)) for b in blocks for c in members(b.model_fields["content"].annotation)]
    assert len(results) > 10
    for block, content in results:
        [result] = read_blocks(block | {"content": content}).hosted_results
        assert result.is_error == ("error_code" in content), content


def test_each_status_of_a_tool_that_openai_runs_is_read():
    hosted = [m for m in members(sdk.ResponseOutputItem) if "status" in m.model_fields]
    hosted = [m for m in hosted if "failed" in literals(m, "status") and "call_id" not in m.model_fields]
    assert len(hosted) >= 5
    for model in hosted:
        for status in literals(model, "status"):
            outcomes = [r.is_error for r in read_items(sample(model) | {"status": status}).hosted_results]
            assert outcomes == {"completed": [False], "failed": [True], "incomplete": [True]}.get(status, [])


def test_only_a_natural_end_counts_as_done():
    for reason in literals(Choice, "finish_reason"):
        reply = read_choice(reason)
        assert (reply.stop, reply.unread) == (
            {"length": "length", "content_filter": "filtered"}.get(reason),
            [],
        )
    for reason in get_args(beta.BetaStopReason):
        reply = read_blocks(stop_reason=reason)
        assert (reply.stop is None, reply.unread) == (reason in ("end_turn", "stop_sequence", "tool_use"), [])
    for reason in literals(sdk.response.IncompleteDetails, "reason"):
        reply = read_items(status="incomplete", incomplete_details={"reason": reason})
        assert reply.stop == ("filtered" if reason == "content_filter" else "length")
    for status in set(get_args(sdk.ResponseStatus)) - {"completed", "incomplete"}:
        with pytest.raises(ModelError, match=status):
            read_items(status=status)


def test_a_refusal_is_filtered():
    refusal = {"type": "refusal", "refusal": "No."}
    replies = read_choice(content=None, refusal="No."), read_items({"type": "message", "content": [refusal]})
    assert [(reply.text, reply.stop) for reply in replies] == [("No.", "filtered")] * 2
    assert read_choice(refusal="").stop is None


@pytest.mark.parametrize(
    "reply",
    [
        read_items({"type": "novel"}),
        read_items({"type": "novel_call", "id": "x"}),
        read_items({"type": "message", "content": [{"type": "novel"}]}),
        read_items({"type": "mcp_list_tools", "server_label": "novel", "tools": [], "error": "down"}),
        read_blocks({"type": "novel"}),
        read_blocks(stop_reason="novel"),
        read_choice("novel"),
        read_choice(content=[{"type": "novel"}]),
    ],
)
def test_what_is_unknown_is_named(reply):
    [unread] = reply.unread
    assert "novel" in unread


def test_no_field_of_a_message_or_a_usage_is_new():
    """Each count that is not named here is a part of one that is, and genai-prices reads it."""
    read = {"role", "content", "refusal", "audio", "function_call", "tool_calls"}
    assert set(ChatCompletionMessage.model_fields) <= read | {"annotations"}
    counts = {"prompt_tokens", "completion_tokens", "input_tokens", "output_tokens", "total_tokens"}
    counts |= {f"{name}_details" for name in counts}
    assert {*CompletionUsage.model_fields, *sdk.ResponseUsage.model_fields} <= counts
    counts |= {"cache_creation_input_tokens", "cache_read_input_tokens", "iterations"}
    priced = {"cache_creation", "server_tool_use", "speed"}
    assert set(beta.BetaUsage.model_fields) <= counts | priced | {
        "service_tier",
        "inference_geo",
        "fallback_credit",
    }
    assert read_choice(content=None, audio={"transcript": "Spoken."}).text == "Spoken."


def test_every_kind_of_round_counts():
    [rounds] = members(beta.BetaUsage.model_fields["iterations"].annotation)
    iterations = [sample(kind) for kind in members(get_args(rounds)[0])]
    reply = read_blocks(usage={"input_tokens": 1, "output_tokens": 1, "iterations": iterations})
    assert (reply.input_tokens, reply.output_tokens) == (3 * len(iterations), len(iterations))


@pytest.mark.parametrize("completion", [6, 40])
def test_thinking_counts_once(completion):
    reply = read_choice(usage={"prompt_tokens": 60, "completion_tokens": completion, "total_tokens": 100})
    assert (reply.input_tokens, reply.output_tokens) == (60, 40)
