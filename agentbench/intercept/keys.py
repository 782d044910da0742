"""Dummy keys, for SDKs that will not start without one."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from types import ModuleType

from agentbench.channels.routes import DUMMY_KEY as DUMMY_KEY
from agentbench.intercept.imports import on_import
from agentbench.intercept.patching import Function, wrap
from agentbench.intercept.scope import state

_NEEDED = ("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "AZURE_OPENAI_API_KEY")
_GOOGLE = ("GOOGLE_API_KEY", "GEMINI_API_KEY", "GOOGLE_GENERATIVE_AI_API_KEY")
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
    *_GOOGLE,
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
# These keep libraries from sending traces, and from fetching what they also have a copy of.
LIBRARY_SETTINGS = {
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "LANGSMITH_TRACING": "false",
    "LANGSMITH_TRACING_V2": "false",
    "LANGCHAIN_TRACING": "false",
    "LANGCHAIN_TRACING_V2": "false",
    "CREWAI_DISABLE_TELEMETRY": "true",
    "CREWAI_DISABLE_VERSION_CHECK": "true",
    "CREWAI_TRACING_ENABLED": "false",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "AGNO_TELEMETRY": "false",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
}


def dummies_for(environment: Mapping[str, str]) -> dict[str, str]:
    """Return the variables that replace every provider's key in an environment."""
    dummies = dict.fromkeys([*_NEEDED, *filter(environment.get, _OTHERS)], DUMMY_KEY)
    if not any(map(environment.get, ("OPENAI_API_TYPE", "AZURE_OPENAI_ENDPOINT"))):
        dummies["OPENAI_API_TYPE"] = "openai"  # `openai.chat` refuses to choose between two providers' keys.
    return dummies


def cloud_dummies(environment: Mapping[str, str]) -> dict[str, str]:
    """Return the variables with which Amazon's and Google's SDKs start, and look for no credentials."""
    dummies = {
        "AWS_EC2_METADATA_DISABLED": "true",
        "NO_GCE_CHECK": "true",
        "GOOGLE_APPLICATION_CREDENTIALS": str(Path(__file__).with_name("dummy_google_credentials.json")),
    }
    if not any(map(environment.get, _GOOGLE)):
        dummies |= dict.fromkeys(_GOOGLE, DUMMY_KEY)
    if not environment.get("AWS_ACCESS_KEY_ID"):
        dummies |= dict.fromkeys(("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"), DUMMY_KEY)
    config = os.path.expanduser(environment.get("AWS_CONFIG_FILE", "~/.aws/config"))  # noqa: PTH111
    if not environment.get("AWS_DEFAULT_REGION") and not Path(config).exists():
        region = environment.get("AWS_REGION") or "us-east-1"
        dummies |= dict.fromkeys(("AWS_DEFAULT_REGION", "AWS_REGION"), region)
    return dummies


def _install_openai(openai: ModuleType) -> None:
    """Hide the dummies from the client behind `openai.chat`, which refuses to choose between two keys."""

    def has_key(variable: str, has_credentials: Function) -> bool:
        return os.environ.get(variable) != DUMMY_KEY and has_credentials()

    def has_azure(has_credentials: Function) -> bool:
        return bool(openai.azure_endpoint) or has_key("AZURE_OPENAI_API_KEY", has_credentials)

    if hasattr(openai, "_has_azure_credentials"):
        wrap(openai, "_has_openai_credentials", partial(has_key, "OPENAI_API_KEY"))
        wrap(openai, "_has_azure_credentials", has_azure)


@contextmanager
def dummy_keys(*, offline: bool = True) -> Iterator[None]:
    """Give this process dummy keys where it has none, and turn off the frameworks' trace export.

    Cloud SDKs get dummies only offline, since these would hide the credentials that they can find themselves.
    """
    on_import("openai", _install_openai)
    changes = {name: DUMMY_KEY for name in _NEEDED if not os.environ.get(name)} | LIBRARY_SETTINGS
    if offline:  # No header keeps boto3 from retrying a scripted error.
        changes |= cloud_dummies(os.environ) | {"AWS_MAX_ATTEMPTS": os.environ.get("AWS_MAX_ATTEMPTS", "1")}
    was_live, state.is_live = state.is_live, not offline
    before = {name: os.environ.get(name) for name in changes}
    os.environ.update(changes)
    try:
        yield
    finally:
        state.is_live = was_live
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value
