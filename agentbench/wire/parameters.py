"""Fits a request's parameters to the model that the user chose.

The agent's own are left out where that model is known to refuse them. An alias's settings are sent under
the names that the request's format has for them.
"""

import re
from functools import lru_cache

from agentbench.wire.parts import Json
from agentbench.wire.records import ChosenModel

_REASONS = r"(^|[-_:])(o\d|gpt-?[5-9])\b"
_DOES_NOT_REASON = r"(^|[-_:])(chat)?gpt-?[34]"
_MAY_SKIP_REASONING = r"gpt-?(5\.[1-9]|5-chat)"
_NO_STOP = r"(^|[-_:])(o3(?!-mini)|o4|gpt-?[5-9](?!-chat))"
_CLAUDE_WITHOUT_SAMPLING = r"claude-(opus-4-[7-9]\b|[a-z]+-[5-9]\b)"
_CLAUDE_WITH_ONE_SAMPLING = r"claude-[a-z]+-4-[1-6]\b"  # refuses `temperature` and `top_p` together
_CLAUDE_WITHOUT_THINKING = r"claude-3-(?!7)"
_TOKEN_LIMITS = ("max_tokens", "max_completion_tokens", "max_output_tokens")
_ONLY_IN_CHAT = ("seed", "frequency_penalty", "presence_penalty", "logit_bias")
# A reasoning model takes these only with their default values.
_SAMPLING = {
    "temperature": 1,
    "top_p": 1,
    "frequency_penalty": 0,
    "presence_penalty": 0,
    "logprobs": False,
    "top_logprobs": None,
    "logit_bias": None,
}


def for_chat(body: Json, model: ChosenModel) -> Json:
    if _is_named(model.id, _CLAUDE_WITHOUT_SAMPLING):
        body = _without_sampling(body)
    body = _with_model(_without_refused(body, model), model)
    if _is_openai(model, _REASONS):
        return _with_limit_as("max_completion_tokens", body)
    if model.provider in ("ollama", "huggingface") or "max_output_tokens" in body:
        return _with_limit_as("max_tokens", body)
    return body


def for_responses(body: Json, model: ChosenModel) -> Json:
    body = _with_limit_as("max_output_tokens", _with_model(_without_refused(body, model), model))
    for flat, outer, inner in ("reasoning_effort", "reasoning", "effort"), ("verbosity", "text", "verbosity"):
        if flat in body:
            body[outer] = {**(body.get(outer) or {}), inner: body.pop(flat)}
    if _is_openai(model, f"{_REASONS}|{_DOES_NOT_REASON}"):
        return _without(body, "stop", *_ONLY_IN_CHAT)
    return body


def for_anthropic(body: Json, model: ChosenModel) -> Json:
    if _is_named(model.id, _CLAUDE_WITHOUT_SAMPLING):
        body = _without_sampling(body)
    elif _is_named(model.id, _CLAUDE_WITH_ONE_SAMPLING):
        if "top_p" in model.settings:
            body = _without(body, "temperature")
        elif "temperature" in body or "temperature" in model.settings:
            body = _without(body, "top_p")
    elif _is_named(model.id, _CLAUDE_WITHOUT_THINKING):
        body = _without(body, "thinking")
    body = _with_limit_as("max_tokens", _with_model(body, model))
    if stop := body.pop("stop", None):
        body["stop_sequences"] = [stop] if isinstance(stop, str) else stop
    return _without(body, *_ONLY_IN_CHAT) if "claude" in model.id else body


def with_settings(body: Json, settings: Json, group: str, names: dict[str, str]) -> Json:
    """Put the settings that `names` lists under `group`, by their new names, and merge the others in."""
    names = names | dict.fromkeys(_TOKEN_LIMITS, names["max_tokens"])
    body = body.copy()
    for key, value in settings.items():
        if key in names:
            key, value = group, {names[key]: [value] if key == "stop" and isinstance(value, str) else value}
        if isinstance(value, dict) and isinstance(body.get(key), dict):
            body[key] = body[key] | value
        elif key != "stream":  # The agent expects the shape that it asked for.
            body[key] = value
    return body


def _with_model(body: Json, model: ChosenModel) -> Json:
    """Put the model and its settings into a body. `stream` stays, since the agent expects that shape."""
    body = {"model": model.id, **body}
    body["model"] = model.id
    if not model.settings:
        return body
    if not model.settings.keys().isdisjoint(_TOKEN_LIMITS):
        body = _without(body, *_TOKEN_LIMITS)
    return body | _without(model.settings, "stream")


def _without_sampling(body: Json) -> Json:
    return _without(body, "top_p", "top_k", *["temperature"] * (body.get("temperature") != 1))


def _without_refused(body: Json, model: ChosenModel) -> Json:
    """Leave out what a model of OpenAI refuses, because it reasons or because it does not."""
    if _is_openai(model, _REASONS):
        asked = body | model.settings
        effort = asked.get("reasoning_effort") or (asked.get("reasoning") or {}).get("effort") or "none"
        refused = ["stop"] if body.get("stop") and _is_named(model.id, _NO_STOP) else []
        if effort != "none" or not _is_named(model.id, _MAY_SKIP_REASONING):
            refused += [key for key, usual in _SAMPLING.items() if body.get(key) not in (usual, None)]
        return _without(body, *refused)
    if _is_openai(model, _DOES_NOT_REASON):
        body = _without(body, *filter(body.get, ("reasoning_effort", "reasoning", "verbosity")))
        if isinstance(text := body.get("text"), dict) and text.get("verbosity") != "medium":
            body["text"] = _without(text, "verbosity")
        if isinstance(included := body.get("include"), list):
            body["include"] = [name for name in included if name != "reasoning.encrypted_content"]
    return body


def _is_openai(model: ChosenModel, name: str) -> bool:
    return model.provider in ("openai", "azure") and _is_named(model.id, name)


@lru_cache(maxsize=256)
def _is_named(model_id: str, pattern: str) -> bool:
    return bool(re.search(pattern, model_id.lower()))


def _with_limit_as(name: str, body: Json) -> Json:
    others = [key for key in _TOKEN_LIMITS if key != name and key in body]
    return {name: body[others[0]]} | _without(body, *others) if others else body


def _without(body: Json, *keys: str) -> Json:
    return {key: value for key, value in body.items() if key not in keys}
