"""Every captured exchange with Gemini, Vertex, Bedrock and Ollama reads as its real SDK reads it."""

import gzip
import json
import os
from pathlib import Path

import pytest
import yaml
from support.cloud_sdks import SDKS, read_gemini, reading_of
from support.intercept import case
from support.loopback import ModelServer
from support.wire import results_of

from agentbench.channels.cassettes import Cassette
from agentbench.channels.cassettes.codec import dumps, loads
from agentbench.redaction import Redactor
from agentbench.wire import ModelError, Request, Response, format_of, history_of
from agentbench.wire.formats import has_token

DATA = Path(os.environ.get("AGENTBENCH_TEST_DATA", ""))
pytestmark = pytest.mark.skipif(not DATA.name, reason="needs AGENTBENCH_TEST_DATA")

STREAM_TYPES = {
    "gemini": "text/event-stream",
    "bedrock": "application/vnd.amazon.eventstream",
    "ollama": "application/x-ndjson",
}
STOPS = {"MAX_TOKENS": "length", "max_tokens": "length", "guardrail_intervened": "filtered"}
EXCHANGES = [
    pytest.param(index.with_name(entry["file"]), number, listed, id=f"{entry['file']}-{number}")
    for index in sorted(DATA.glob("wire-more/*/index.jsonl"))
    for entry in map(json.loads, index.read_text("utf-8").splitlines())
    for number, listed in enumerate(entry["interactions"])
]


def load(path, number):
    interaction = yaml.load(path.read_bytes(), yaml.CSafeLoader)["interactions"][number]
    sent, content = interaction["request"], interaction["response"]["body"]["string"]
    content = content.encode() if isinstance(content, str) else content
    request = Request(sent["method"], sent["uri"], json.loads(sent["body"]))
    return request, gzip.decompress(content) if content.startswith(b"\x1f\x8b") else content


def by_the_types_of_the_sdk(content):
    """Google's SDK never asks for an array or for numbers, so only its types read these."""
    from google.genai.types import GenerateContentResponse

    for number, name in (1, "STOP"), (2, "MAX_TOKENS"):
        content = content.replace(b'"finishReason": %d' % number, b'"finishReason": "%s"' % name.encode())
    content = content.replace(b'"modality": 1', b'"modality": "TEXT"')
    content = content.replace(b'"trafficType": 1', b'"trafficType": "ON_DEMAND"')
    chunks = parsed if isinstance(parsed := json.loads(content), list) else [parsed]
    return read_gemini(GenerateContentResponse._from_response(response=c, kwargs={}) for c in chunks)


def test_no_file_is_left_out():
    assert {param.values[0] for param in EXCHANGES} == set(DATA.glob("wire-more/*/*.yaml")) != set()


@pytest.mark.parametrize(("path", "number", "listed"), EXCHANGES)
def test_a_reply(path, number, listed):
    request, content = load(path, number)
    wire, api, status = format_of(request), listed["api"], listed["status"]
    assert api == wire.NAME
    if status == 200 and (content.startswith(b"[") or "enum-encoding" in request.url):
        expected, response = by_the_types_of_the_sdk(content), Response(200, json.loads(content))
    else:
        kind = STREAM_TYPES[api] if listed["stream"] and status == 200 else "application/json"
        with ModelServer(lambda _: Response(status, content, {"content-type": kind})) as server:
            with case("own") as channel:
                expected = ask(api, server, listed)
            [recorded] = loads(dumps(Cassette(channel.interactions), Redactor({})), "").interactions
            server.respond = lambda _: recorded.response
            assert (
                ask(api, server, listed) == expected
            )  # The SDK reads the recording as it read the original.
        response = recorded.response
    if status != 200:
        with pytest.raises(ModelError) as raised:
            wire.read_reply(response)
        assert raised.value.status == status
        assert raised.value.message.partition(": ")[2][:30] in expected
        return
    reply = wire.read_reply(response)
    assert reading_of(reply) == expected
    assert (bool(reply.calls), reply.stop, reply.unread) == (
        listed["has_tool_call"],
        STOPS.get(expected.finish),
        [],
    )
    assert {call.name for call in reply.calls} <= {tool.name for tool in wire.tools(request.body)}
    if response.events:
        assert any(map(has_token, response.events)) or not reply.text
        with pytest.raises(ModelError, match="stopped before the end"):
            wire.read_reply(Response(events=response.events[:1]))


def ask(api, server, listed):
    """Return the SDK's reading, or the words of its error."""
    try:
        return SDKS[api](server.origin, listed["stream"])
    except Exception as error:
        if listed["status"] == 200:
            raise
        return str(error).partition("operation: ")[2] or str(error)


@pytest.mark.parametrize(("path", "number", "listed"), EXCHANGES)
def test_a_request(path, number, listed):
    request, _ = load(path, number)
    wire, before = format_of(request), json.dumps(request.body)
    marks = ('"functionResponse"', '"function_response"', '"toolResult"', '"role": "tool"')
    results = results_of(wire, request.body)
    assert len(results) == sum(map(before.count, marks))
    asked = [call["id"] for said in history_of(wire, request.body) for call in said.get("tool_calls", ())]
    assert [result.id for result in results] == asked
    assert all(tool.parameters.get("type", "object") == "object" for tool in wire.tools(request.body))
    assert wire.canonical(request.body).keys() == request.body.keys()
    assert json.dumps(request.body) == before
