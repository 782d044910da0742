"""Resolves a model's name to its address, credential and settings, without making a connection."""

import json
import os
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

from agentbench.config import ModelAlias, Price, ProjectSettings
from agentbench.errors import UsageError, did_you_mean
from agentbench.providers.registry import PROVIDERS, Authorize, Env, Provider, find_provider, first_set
from agentbench.wire import Format, Request, chat, encode_body
from agentbench.wire.formats import format_named

_COMMON_HEADERS = {"accept", "content-type", "user-agent"}


@dataclass(frozen=True, slots=True)
class Model:
    """A live model. Only `require_ready` needs its key."""

    name: str  # as the user typed it
    provider: str
    id: str  # its name on the wire
    settings: dict[str, Any]
    price: Price | None
    requests_per_minute: float | None
    fingerprint: str  # of what shapes its answers, so never of its host or key
    base_url: str = field(repr=False)  # may hold a password
    credential: str = field(repr=False)
    key_variable: str  # which holds the credential, or ought to; empty if none is needed
    _url_source: str = field(repr=False)
    _headers: dict[str, str] = field(repr=False)
    _authorize: Authorize | None = field(default=None, repr=False)

    @property
    def host(self) -> str:
        return urlsplit(self.base_url).netloc.rpartition("@")[2]

    def require_ready(self) -> None:
        """Raise UsageError if it cannot be called, naming the variable to set."""
        hint = "Set it in the environment, or in the project's `.env`."
        if not self.base_url:
            raise UsageError(f"The model `{self.name}` needs {self._url_source}.", hint=hint)
        if not _is_url(self.base_url):
            raise UsageError(f"{self._url_source} is not an address such as https://example.com/v1.")
        if self.key_variable and not self.credential:
            raise UsageError(f"The model `{self.name}` needs a key in {self.key_variable}.", hint=hint)
        for name, value in self._headers.items():
            if not (value.isascii() and value.isprintable()):
                source = self.key_variable if self.credential and self.credential in value else f"`{name}`"
                raise UsageError(f"{source} has a character that no header can hold.", hint="Copy it again.")

    def require_format(self, wire: Format) -> None:
        """Raise UsageError if its provider does not speak this format."""
        if not self.speaks(wire):
            only = PROVIDERS[self.provider].only_format
            answers = f"answers only {format_named(only).TITLE}" if only else f"is no `{wire.NAME}:` model"
            raise UsageError(
                f"The model `{self.name}` {answers}, but the agent speaks {wire.TITLE}.",
                hint="Formats are never translated: choose a model that speaks the agent's.",
            )

    def url(self, path: str, model_id: str | None = None) -> str:
        """Return an endpoint's URL. At Azure it names a model: this one, unless another is given."""
        return PROVIDERS[self.provider].url(self.base_url, path, model_id or self.id)

    def headers(self) -> dict[str, str]:
        """Return the credential and the provider's other headers, with names in lower case."""
        return self._headers.copy()

    def body(self, request: dict[str, Any]) -> dict[str, Any]:
        """Return what to send for a request of the kernel. It never depends on the host or key."""
        return chat.kernel_body(request, self)

    def redirect(self, request: Request, wire: Format) -> Request:
        """Address an outside agent's request to this model, with its credential and none of the agent's."""
        self.require_format(wire)
        return self.readdress(request, *wire.for_model(request, self), wire)

    def readdress(self, request: Request, path: str, body: Any, wire: Format) -> Request:
        """Address a request to this path at the model's provider. Of its headers, only the format's stay."""
        kept = {
            name: request.headers[name] for name in (_COMMON_HEADERS | wire.HEADERS) & request.headers.keys()
        }
        return Request(request.method, self.url(path), body, kept | self._headers)

    def speaks(self, wire: Format) -> bool:
        if only := PROVIDERS[self.provider].only_format:
            return only == wire.NAME
        return wire.NAME not in ("gemini", "bedrock", "ollama") or self.provider == wire.NAME

    def authorize(self, request: Request) -> Request:
        """Add a signature or a token that expires, if the model needs one. Raises ModelError."""
        return self._authorize(request, encode_body(request.body), os.environ) if self._authorize else request


def _is_url(text: str) -> bool:
    try:
        url = urlsplit(text)
        return url.scheme in ("http", "https") and bool(url.hostname) and url.port != 0 and text.isprintable()
    except ValueError:
        return False


def resolve(name: str, settings: ProjectSettings, env: Env) -> Model:
    """Find a model by its alias, by `provider:NAME`, or by a provider whose variable names it."""
    from hashlib import sha256

    alias = settings.models.get(name) or ModelAlias(name)
    provider_name, _, model_id = alias.model.partition(":")
    provider = find_provider(provider_name, env)
    if provider is None:
        raise _unknown(alias.model, settings)
    model_id = model_id.strip() or _model_in(env, provider_name, provider)
    url_source, base_url = first_set(provider.url_variables, env)
    if alias.base_url:
        url_source, base_url = f"`base_url` of `{name}`", alias.base_url
    if base_url := base_url or provider.base_url:
        base_url = provider.complete_url(base_url, env)
    key_variable, key = _credential(alias, provider, env)
    headers = {**provider.headers, **({} if alias.base_url else provider.account_headers(env))}
    if key:
        headers |= provider.key_headers(key, key_variable, base_url)
    prices = (settings.prices.get(known) for known in (name, f"{provider_name}:{model_id}", model_id))
    identity = json.dumps([provider_name, model_id, alias.settings], sort_keys=True)
    return Model(
        name=name,
        provider=provider_name,
        id=model_id,
        settings=alias.settings,
        price=alias.price or next(filter(None, prices), None),
        requests_per_minute=alias.requests_per_minute,
        fingerprint=sha256(identity.encode()).hexdigest()[:12],
        base_url=base_url,
        credential=key,
        key_variable=key_variable,
        _url_source=url_source,
        _headers=headers,
        _authorize=None if key or alias.base_url else provider.authorize,
    )


def _credential(alias: ModelAlias, provider: Provider, env: Env) -> tuple[str, str]:
    if alias.api_key_env:
        return first_set((alias.api_key_env,), env)
    if alias.base_url:  # the provider's key was not set up for this address
        return "", ""
    variable, key = first_set(provider.key_variables, env)
    return (variable, key) if key or provider.needs_key else ("", "")


def _model_in(env: Env, name: str, provider: Provider) -> str:
    variable, model_id = first_set(provider.model_variables, env)
    if not model_id:
        or_set = f", or set {variable}" if variable else ""
        raise UsageError(f"`{name}` is a provider, and names no model.", hint=f"Write `{name}:NAME`{or_set}.")
    return model_id


def _unknown(name: str, settings: ProjectSettings) -> UsageError:
    provider, colon, _ = name.partition(":")
    if colon:
        return UsageError(
            f"Unknown provider `{provider}` in `{name}`.", hint=did_you_mean(provider, PROVIDERS)
        )
    hint = did_you_mean(name, ["fake", "own", *settings.models, *(f"{known}:NAME" for known in PROVIDERS)])
    return UsageError(f"Unknown model `{name}`.", hint=hint)
