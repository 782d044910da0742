"""Where a case's requests may go."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cache
from typing import TYPE_CHECKING, Literal, NamedTuple, Protocol, TypeAlias
from urllib.parse import urlsplit

from agentbench.errors import CaseError, UsageError
from agentbench.redaction import Redactor
from agentbench.wire import Format, Reply, Request, Response

if TYPE_CHECKING:
    from agentbench.providers import Model

Target: TypeAlias = "Model | Literal['fake', 'own']"

DUMMY_KEY = "agentbench-dummy-key"  # what an SDK gets in place of a key that the user has not set
LOOPBACK = ("localhost", "127.0.0.1", "::1")
_MODEL_SDKS = ("OpenAI/", "Anthropic/")
_PROVIDERS = (
    *("api.openai.com", "api.anthropic.com", "router.huggingface.co", "*.openai.azure.com"),
    *("generativelanguage.googleapis.com", "bedrock-runtime*.amazonaws.com"),
)
# Vertex serves more than models, so its requests are told apart by their path.
MODEL_HOSTS = (*_PROVIDERS, "*aiplatform.googleapis.com", "aiplatform.*.googleapis.com")
# Endpoints that no format reads: Google's, Amazon's, and some that have `model` in the body.
_CLOUD_PATHS = (
    r"/models/[^/]+:(\w*[gG]enerate\w+|embedContent|batchEmbedContents|countTokens)$"
    r"|/publishers/[^/]+/models/[^/]+:\w+$"
    r"|/model/.+/(invoke[\w-]*|converse[\w-]*|count-tokens)$|^/agents/[^/]+/agentAliases/|^/retrieveAndGenerate"
)
_WITH_A_MODEL = ("/embeddings", "/completions", "/api/chat", "/api/generate", "/api/embed")


class Hosts(NamedTuple):
    """Entries are `host` or `host:port`, and a host may start with `*.`."""

    record: Sequence[str] = ()
    allow: Sequence[str] = ()

    def records(self, host: str, port: int | None) -> bool:
        return any(_covers(entry, host, port) for entry in self.record)

    def allows(self, host: str, port: int | None) -> bool:
        """A provider's host is never allowed, since a connection to it may carry model requests unseen."""
        if not any(_covers(entry, host, port) for entry in self.allow):
            return False
        return not any(_covers(provider, host, port) for provider in MODEL_HOSTS)


class HttpRule(NamedTuple):
    """A fixed answer to a tool's requests."""

    fits: Callable[[Request], bool]
    response: Response


class Meter(Protocol):
    """Paces live requests, and prices replies."""

    def wait(self, model: Target) -> None: ...

    async def wait_async(self, model: Target) -> None: ...

    def observe(self, model: Target, response: Response) -> None: ...

    def cost(
        self, model: Target, url: str, reply: Reply, response: Response, *, live: bool
    ) -> float | None: ...


@dataclass(slots=True)
class Routes:
    model: Target = "fake"  # who answers the model requests that come as HTTP
    hosts: Hosts = field(default_factory=Hosts)
    rules: Sequence[HttpRule] = ()
    max_requests: int = 100
    meter: Meter | None = None
    redactor: Redactor | None = None  # which learns the credentials in tools' requests


def address(url: str) -> tuple[str, int]:
    parts = urlsplit(url)
    return parts.hostname or "", parts.port or (443 if parts.scheme == "https" else 80)


def is_for_provider(request: Request) -> bool:
    """Whether it goes to one of a model provider's endpoints, such as /embeddings."""
    path, body = urlsplit(request.url).path, request.body
    return (
        any(sdk in request.headers.get("user-agent", "") for sdk in _MODEL_SDKS)
        or any(fnmatchcase(address(request.url)[0], host) for host in _PROVIDERS)
        or (path.endswith(_WITH_A_MODEL) and isinstance(body, dict) and "model" in body)
        or _asks_a_model(path, body)
        or bool(re.search(_CLOUD_PATHS, path))
    )


def lacks_key(request: Request) -> bool:
    """Whether it goes to a hosted provider that the user has not set up."""
    is_hosted = any(fnmatchcase(address(request.url)[0], host) for host in _PROVIDERS)
    return is_hosted and any(DUMMY_KEY in value for value in request.headers.values())


def _asks_a_model(path: str, body: object) -> bool:
    """Recognise a request to a model by its shape, whatever its API."""
    match body:
        case {"model": str(), "messages": [{"role": _}, *_]} | {"anthropic_version": str()}:
            return True
        case {"model": str()}:
            return path.endswith(("/v1/chat", "/v1/generate", "/v1/complete", "/interactions"))
        case {"inputs": str(), "parameters": {"max_new_tokens": _}} | {"prompt": str(), "n_predict": _}:
            return True
    return bool(re.search(r":(streamR|r)awPredict$", path))


def is_for_embeddings(request: Request) -> bool:
    return request.method == "POST" and urlsplit(request.url).path.endswith("/embeddings")


def redirected(request: Request, wire: Format, model: "Model") -> Request:
    """Address the request to the model that the user chose."""
    try:
        return model.redirect(request, wire)
    except UsageError as error:
        raise CaseError("setup", error.message, hint=error.hint) from None


@cache
def parse_entry(entry: str) -> tuple[str, int | None]:
    """Split an entry of `allow_hosts` or `record_hosts` into its host pattern and its port."""
    parts = urlsplit(entry if "//" in entry else f"//{entry}")
    return parts.hostname or "", parts.port


def _covers(entry: str, host: str, port: int | None) -> bool:
    (name, wanted_port), host = parse_entry(entry), host.lower().rstrip(".")
    same_host = fnmatchcase(host, name) or (name in LOOPBACK and host in LOOPBACK)
    return same_host and (port is None or wanted_port in (None, port))
