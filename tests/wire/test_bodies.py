import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agentbench import wire
from agentbench.wire import (
    Event,
    EventParser,
    Response,
    decode_body,
    encode_body,
    encode_event,
    formats,
    ollama,
    parse_arguments,
)


@pytest.mark.parametrize(
    ("content", "body"),
    [
        (b"", None),
        ('{"a":["é"]}'.encode(), {"a": ["é"]}),
        (b'["\\ud83d"]', ["\ud83d"]),
        (b"42", "42"),
        (b'"quoted"', '"quoted"'),
        (b"{broken", "{broken"),
        (b"\xff\x00", b"\xff\x00"),
        pytest.param(b"[" * 100_000, "[" * 100_000, id="absurd nesting"),
    ],
)
def test_bodies_go_both_ways(content, body):
    assert decode_body(content) == body
    assert encode_body(body) == content


STREAM = '\ufeffdata: {"a":"é\u2028"}\n\n: comment\n\n'
STREAM += 'event: e\nid: 1\ndata:x\ndata:  y\n\ndata: [DONE]\n\ndata: {"cut'
EVENTS = [Event({"a": "é\u2028"}), Event("x\n y", "e"), Event("[DONE]")]


@settings(derandomize=True, database=None, deadline=None)
@given(newline=st.sampled_from(["\n", "\r\n", "\r"]), size=st.integers(1, 30))
def test_events_are_the_same_however_the_stream_is_cut(newline, size):
    content, parser = STREAM.replace("\n", newline).encode(), EventParser()
    chunks = [content[start : start + size] for start in range(0, len(content), size)]
    assert [event for chunk in chunks for event in parser.feed(chunk)] == EVENTS


def test_events_go_both_ways():
    assert EventParser().feed(b"".join(map(encode_event, EVENTS))) == EVENTS


def test_an_endless_stream_is_refused():
    parser = EventParser()
    with pytest.raises(wire.ModelError, match="64 MB"):
        for _ in range(65):
            parser.feed(b":" * (2**20 - 1) + b"\n")


@pytest.mark.parametrize(
    "text",
    ["{", "{} {}", "{'a': 1}", '{"a": NaN}', "[-Infinity]", "[1e999]", "[" * 101 + "]" * 101, "[" * 10**5],
    ids=lambda text: text[:12],
)
def test_malformed_arguments(text):
    with pytest.raises(ValueError):
        parse_arguments(text)


def test_arguments():
    assert parse_arguments("") == parse_arguments(" \n") == {}
    assert parse_arguments(' {"a": [1.5, true]} ') == {"a": [1.5, True]}
    assert len(parse_arguments("[" + "[[]]," * 200 + "1]")) == 201


def test_a_format_brings_its_own_stream_encoding():
    assert formats.stream_encoding("application/x-ndjson", ollama) is ollama.STREAM
    assert formats.stream_encoding("application/x-ndjson", None) is None  # a tool's answer stays one body
    response = Response(200, None, {"content-type": "application/x-ndjson"}, [Event({"done": True})])
    assert formats.encode_stream(response) == ("application/x-ndjson", [b'{"done":true}\n'])
