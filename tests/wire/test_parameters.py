"""A chosen model gets no parameter that it refuses or ignores."""

from types import SimpleNamespace

import pytest

from agentbench.wire import Request, anthropic, chat, responses

SAMPLING = {"temperature": 0, "top_p": 0.9}


@pytest.mark.parametrize(
    ("wire", "model", "settings", "asked", "sent"),
    [
        (chat, "openai:o3", {}, SAMPLING | {"stop": ["x"], "max_tokens": 9}, {"max_completion_tokens": 9}),
        (chat, "openai:gpt-5.1", {}, SAMPLING, SAMPLING),
        (chat, "openai:gpt-5.1", {"reasoning_effort": "low"}, SAMPLING, {"reasoning_effort": "low"}),
        (chat, "openai:gpt-5", {"temperature": 0.5}, SAMPLING, {"temperature": 0.5}),
        (chat, "openai:gpt-4o", {}, SAMPLING | {"reasoning_effort": "low", "verbosity": "low"}, SAMPLING),
        (chat, "openai:llama", {}, {"reasoning_effort": "low"}, {"reasoning_effort": "low"}),
        (chat, "ollama:qwen3", {}, {"max_completion_tokens": 9}, {"max_tokens": 9}),
        (responses, "azure:gpt-5-mini", {}, SAMPLING, {}),
        (
            responses,
            "openai:gpt-4.1",
            {},
            {"reasoning": {"effort": "low"}, "text": {"verbosity": "low"}},
            {"text": {}},
        ),
        (
            responses,
            "openai:o3",
            {"reasoning_effort": "low", "seed": 1},
            {},
            {"reasoning": {"effort": "low"}},
        ),
        (
            responses,
            "openai:m",
            {"max_completion_tokens": 9},
            {"max_output_tokens": 5},
            {"max_output_tokens": 9},
        ),
        (chat, "openai:claude-opus-4-7", {}, SAMPLING, {}),
        (anthropic, "anthropic:claude-opus-4-7", {}, SAMPLING, {}),
        (anthropic, "anthropic:claude-haiku-4-5", {}, SAMPLING, {"temperature": 0}),
        (
            anthropic,
            "anthropic:m",
            {"max_output_tokens": 9, "stop": "x"},
            {"max_tokens": 5},
            {"max_tokens": 9, "stop_sequences": ["x"]},
        ),
    ],
)
def test_parameters_fit_the_model(wire, model, settings, asked, sent):
    provider, name = model.split(":")
    chosen = SimpleNamespace(provider=provider, id=name, settings=settings)
    assert wire.for_model(Request("POST", wire.PATH, asked), chosen)[1] == {"model": name, **sent}
