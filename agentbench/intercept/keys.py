"""Dummy keys, for SDKs that will not start without one."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

DUMMY_KEY = "agentbench-dummy-key"

_NEEDED = ("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "AZURE_OPENAI_API_KEY")
# Replaced where they are set, and otherwise left unset: their mere presence changes what SDKs do.
_OTHERS = (
    "ANTHROPIC_AUTH_TOKEN",
    "ANTHROPIC_FOUNDRY_API_KEY",
    "AWS_BEARER_TOKEN_BEDROCK",
    "AZURE_API_KEY",
    "AZURE_OPENAI_AD_TOKEN",
    "CEREBRAS_API_KEY",
    "CO_API_KEY",
    "COHERE_API_KEY",
    "DEEPSEEK_API_KEY",
    "FIREWORKS_API_KEY",
    "GEMINI_API_KEY",
    "GOOGLE_API_KEY",
    "GROQ_API_KEY",
    "HF_TOKEN",
    "HUGGING_FACE_HUB_TOKEN",
    "HUGGINGFACEHUB_API_TOKEN",
    "MISTRAL_API_KEY",
    "OLLAMA_API_KEY",
    "OPENAI_ADMIN_KEY",
    "OPENROUTER_API_KEY",
    "PERPLEXITY_API_KEY",
    "TOGETHER_API_KEY",
    "XAI_API_KEY",
)
NO_TRACING = {
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "LANGSMITH_TRACING": "false",
    "LANGSMITH_TRACING_V2": "false",
    "LANGCHAIN_TRACING": "false",
    "LANGCHAIN_TRACING_V2": "false",
}


def dummies_for(environment: Mapping[str, str]) -> dict[str, str]:
    """Return the variables that replace every provider's key in an environment."""
    return dict.fromkeys([*_NEEDED, *filter(environment.get, _OTHERS)], DUMMY_KEY)


@contextmanager
def dummy_keys() -> Iterator[None]:
    """Give this process dummy keys where it has none, and turn off the frameworks' trace export."""
    changes = {name: DUMMY_KEY for name in _NEEDED if not os.environ.get(name)} | NO_TRACING
    before = {name: os.environ.get(name) for name in changes}
    os.environ.update(changes)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value
