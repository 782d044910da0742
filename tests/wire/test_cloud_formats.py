"""What Gemini, Bedrock and Ollama may send is read or noted as unread, going by their SDKs' own types."""

import pytest
from support.wire import results_of

from agentbench.channels.hosted_calls import may_host_tools
from agentbench.wire import Event, ModelError, Reply, Response, ToolCall, bedrock, gemini, ollama
from agentbench.wire.encodings import AMAZON_EVENTS, JSON_LINES


def from_gemini(*content, finish="STOP", usage=None, **beside):
    candidate = {"content": {"parts": list(content)}, "finishReason": finish, **beside}
    return gemini.read_reply(Response(200, {"candidates": [candidate], "usageMetadata": usage}))


def from_bedrock(*content, finish="end_turn", usage=None):
    body = {"output": {"message": {"content": list(content)}}, "stopReason": finish, "usage": usage}
    return bedrock.read_reply(Response(200, body))


@pytest.fixture(scope="module")
def shape():
    from botocore.session import Session

    return Session().get_service_model("bedrock-runtime").shape_for


def test_only_a_normal_finish_in_the_sdks_types_counts_as_one(shape):
    from google.genai.types import BlockedReason, FinishReason

    replies = {reason.value: from_gemini(finish=reason.value) for reason in FinishReason}
    replies |= {reason: from_bedrock(finish=reason) for reason in shape("StopReason").enum}
    normal = {reason for reason, reply in replies.items() if not (reply.stop or reply.unread)}
    assert normal == {"STOP", "end_turn", "tool_use", "stop_sequence"}
    assert (replies["SAFETY"].stop, replies["model_context_window_exceeded"].stop) == ("filtered", "length")
    for reason in BlockedReason:
        blocked = {"promptFeedback": {"blockReason": reason.value}}
        assert gemini.read_reply(Response(200, blocked)).stop == "filtered"
        assert gemini.read_reply(Response(events=[Event(blocked)])).stop == "filtered"


def test_no_kind_of_part_in_the_sdks_types_is_passed_over(shape):
    from google.genai.types import Part
    from ollama import Message

    def shows(reply):
        return reply.text or reply.calls or reply.hosted_results or reply.reasoning or reply.unread

    sample = {"name": "x", "content": [{"text": "x"}], "reasoningText": {"text": "x"}}
    kinds = [field.alias for field in Part.model_fields.values()]
    silent = {kind for kind in kinds if not shows(from_gemini({kind: sample}))}
    assert silent == {"thought", "thoughtSignature", "partMetadata", "mediaResolution"}
    blocks = {kind: {kind: "x" if kind == "text" else sample} for kind in shape("ContentBlock").members}
    assert {kind for kind, block in blocks.items() if not shows(from_bedrock(block))} == {"cachePoint"}
    messages = {key: {key: [{"function": sample}]} for key in Message.model_fields}
    replies = {key: ollama.read_reply(Response(200, {"message": said})) for key, said in messages.items()}
    assert {key for key, reply in replies.items() if not shows(reply)} == {"role", "tool_name"}


def test_thinking_and_cached_tokens_count():
    usage = {"promptTokenCount": 10, "toolUsePromptTokenCount": 5, "thoughtsTokenCount": 7}
    assert ((reply := from_gemini(usage=usage)).input_tokens, reply.output_tokens) == (15, 7)
    usage = {"inputTokens": 1, "cacheReadInputTokens": 20, "cacheWriteInputTokens": 300, "outputTokens": 4}
    assert ((reply := from_bedrock(usage=usage)).input_tokens, reply.output_tokens) == (321, 4)


def test_the_tools_that_google_runs_are_calls():
    code = {"executableCode": {"code": "1/0"}}
    failure = {"codeExecutionResult": {"outcome": "OUTCOME_FAILED", "output": "ZeroDivisionError"}}
    reply = from_gemini(code, failure, groundingMetadata={"webSearchQueries": ["tides"]})
    assert [(call.name, call.hosted) for call in reply.calls] == [
        ("code_execution", True),
        ("google_search", True),
    ]
    assert [(result.id, result.is_error) for result in reply.hosted_results] == [
        (reply.calls[0].id, True),
        (reply.calls[1].id, False),
    ]
    page = {"retrievedUrl": "https://tides.example", "urlRetrievalStatus": "URL_RETRIEVAL_STATUS_PAYWALL"}
    [result] = from_gemini(urlContextMetadata={"urlMetadata": [page]}).hosted_results
    assert result.content == "URL_RETRIEVAL_STATUS_PAYWALL"
    assert from_gemini(groundingMetadata={"groundingChunks": [{"maps": {}}]}).unread
    assert from_gemini({"functionCall": {"name": "tide", "willContinue": True}}).unread


def test_bedrocks_streamed_reasoning_and_hosted_calls():
    def block(index, start, *deltas):
        yield Event({"contentBlockIndex": index, "start": start}, "contentBlockStart")
        yield from (
            Event({"contentBlockIndex": index, "delta": delta}, "contentBlockDelta") for delta in deltas
        )

    use = {"toolUseId": "t", "name": "nova_grounding", "type": "server_tool_use"}
    events = [
        *block(
            0,
            {},
            *({"reasoningContent": piece} for piece in ({"text": "H"}, {"text": "m"}, {"signature": "s"})),
        ),
        *block(1, {"toolUse": use}, {"toolUse": {"input": '{"q"'}}, {"toolUse": {"input": ":1}"}}),
        *block(2, {"toolResult": {"toolUseId": "t"}}, {"toolResult": [{"text": "found"}]}),
        *block(3, {"image": {"format": "png"}}),
        Event({"stopReason": "end_turn"}, "messageStop"),
    ]
    reply = bedrock.read_reply(Response(events=events))
    assert [(call.arguments, call.hosted) for call in reply.calls] == [('{"q":1}', True)]
    assert (reply.reasoning, reply.hosted_results[0].content) == ("Hm", "found")
    assert reply.unread == ["a block of type `image`"]


@pytest.mark.parametrize(
    ("wire", "error"),
    [
        (bedrock, Event({"message": "Slow down."}, "throttlingException")),
        (bedrock, Event({"code": "Busy", "message": "Slow down."}, "error")),
        (gemini, Event({"error": {"message": "Slow down."}})),
        (ollama, Event({"error": "Slow down."})),
    ],
)
def test_an_error_in_a_stream_is_no_short_reply(wire, error):
    content, parser = wire.STREAM.encode(error), wire.STREAM.parser()
    events = [event for byte in content for event in parser.feed(bytes([byte]))]
    assert events == [error]
    with pytest.raises(ModelError, match="Slow down"):
        wire.read_reply(Response(events=events))


def test_a_damaged_frame_is_an_error():
    with pytest.raises(ModelError, match="damaged"):
        AMAZON_EVENTS.parser().feed(AMAZON_EVENTS.encode(Event({"a": 1}, "metadata")).replace(b"1", b"2"))


def test_the_last_line_needs_no_newline():
    assert JSON_LINES.parser().feed(b'{"a":1}\r\n\n{"b":2}') == [Event({"a": 1}), Event({"b": 2})]


@pytest.mark.parametrize("wire", [gemini, bedrock, ollama])
@pytest.mark.parametrize("body", [None, "<html>", {}, [1], {"candidates": []}, {"output": 1, "message": 1}])
def test_any_other_answer_is_an_error(wire, body):
    with pytest.raises(ModelError):
        wire.read_reply(Response(200, body))


def test_geminis_array_stream_is_written_too():
    url, reply = "/v1/models/m:streamGenerateContent", Reply("At six.", [ToolCall("", "tide", "{}")])
    response = gemini.write_reply(reply, {}, url)
    assert (len(response.body), gemini.read_reply(response).text) == (3, "At six.")


def gemini_body(ids, order):
    names = ["tide", "wind"]
    calls = [{"functionCall": {"name": name, "id": i}} for name, i in zip(names, ids, strict=True)]
    results = [
        {"functionResponse": {"name": names[n], "id": ids[n], "response": {"result": n}}} for n in order
    ]
    return {"contents": [{"role": "model", "parts": calls}, {"role": "user", "parts": results}]}


def test_replay_ignores_ids_and_the_order_of_results_but_not_whose_they_are():
    assert gemini.canonical(gemini_body("ab", (0, 1))) == gemini.canonical(gemini_body("xy", (1, 0)))
    swapped = gemini_body("ab", (0, 1))
    for result, call_id in zip(swapped["contents"][1]["parts"], "ba", strict=True):
        result["functionResponse"]["id"] = call_id
    assert gemini.canonical(swapped) != gemini.canonical(gemini_body("ab", (0, 1)))


def test_results_without_ids_find_their_calls_by_name():
    results = results_of(gemini, gemini_body([None, None], (1, 0)))
    assert [(result.id, result.content) for result in results] == [("wind_1", "1"), ("tide_0", "0")]


def test_a_failed_tool_is_seen():
    failed = {"functionResponse": {"name": "tide", "response": {"error": "no such port"}}}
    [result] = results_of(gemini, {"contents": {"parts": failed}})
    assert (result.content, result.is_error) == ("no such port", True)
    failed = {"toolResult": {"toolUseId": "t", "status": "error", "content": [{"json": {"a": 1}}]}}
    [result] = results_of(bedrock, {"messages": [{"role": "user", "content": [failed]}]})
    assert (result.id, result.content, result.is_error) == ("t", '{"a":1}', True)


def test_bedrocks_cost_is_unknown_at_another_tier_or_latency():
    def is_unknown(**beside):
        body = {"output": {"message": {"content": []}}, "stopReason": "end_turn", **beside}
        return bedrock.read_reply(Response(200, body)).usage.has_unlisted_fees

    assert not is_unknown(serviceTier={"type": "default"}, performanceConfig={"latency": "standard"})
    assert is_unknown(serviceTier={"type": "priority"})
    assert is_unknown(performanceConfig={"latency": "optimized"})


def test_a_call_that_bedrock_cuts_off_before_its_arguments_does_not_read_as_having_none():
    start = Event({"start": {"toolUse": {"toolUseId": "a", "name": "refund"}}}, "contentBlockStart")
    reply = bedrock.read_reply(Response(events=[start, Event({"stopReason": "max_tokens"}, "messageStop")]))
    assert (reply.stop, reply.calls[0].arguments) == ("length", "{")


@pytest.mark.parametrize("stream", [False, True])
def test_what_the_fake_writes_fits_the_sdks_types(shape, stream):
    from botocore.validate import validate_parameters
    from ollama import ChatResponse

    reply = Reply("One moment.", [ToolCall("a", "refund", '{"order": 7}')])
    written = bedrock.write_reply(reply, {}, "/model/m/converse" + "-stream" * stream)
    for event in written.events or ():
        validate_parameters({event.name: event.data}, shape("ConverseStreamOutput"))
    if not stream:
        validate_parameters(written.body, shape("ConverseResponse"))
    written = ollama.write_reply(reply, {"stream": stream})
    chunks = [event.data for event in written.events] if stream else [written.body]
    messages = [ChatResponse.model_validate(chunk).message for chunk in chunks]
    assert [call.function.arguments for said in messages for call in said.tool_calls or ()] == [{"order": 7}]


def test_the_tools_that_google_and_amazon_run_count_as_hosted():
    assert may_host_tools({"tools": [{"googleSearch": {}}]})
    assert may_host_tools({"toolConfig": {"tools": [{"systemTool": {"name": "nova_grounding"}}]}})
    assert not may_host_tools(
        {"tools": [{"functionDeclarations": []}], "toolConfig": {"tools": [{"toolSpec": {}}]}}
    )


def test_a_malformed_call_in_a_request_is_read_without_raising():
    body = {
        "messages": [{"role": "assistant", "tool_calls": [{"id": "a"}]}, {"role": "tool", "content": "ok"}]
    }
    assert [result.content for result in results_of(ollama, body)] == ["ok"]
