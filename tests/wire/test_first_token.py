import pytest

from agentbench.wire import Event
from agentbench.wire.formats import has_token


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        ({"choices": []}, False),
        ({"choices": [{"delta": {"role": "assistant", "content": ""}}]}, False),
        ({"choices": [{"delta": {"content": "Hi"}}]}, True),
        ({"choices": [{"delta": {"tool_calls": [{"index": 0}]}}]}, True),
        ({"type": "message_start", "message": {"id": "m"}}, False),
        ({"type": "content_block_delta", "delta": {"text": "Hi"}}, True),
        ({"type": "response.created", "response": {}}, False),
        ({"type": "response.function_call_arguments.delta", "delta": "{"}, True),
        ({"candidates": [{"content": {"parts": [{"functionCall": {"name": "f"}}]}}]}, True),
        ({"message": {"tool_calls": [{}]}, "done": False}, True),
        ("[DONE]", False),
    ],
)
def test_an_event_that_only_opens_a_stream_has_no_token(data, expected):
    assert has_token(Event(data)) is expected
