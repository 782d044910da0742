"""Where a case's requests may go."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cache
from typing import TYPE_CHECKING, Literal, NamedTuple, Protocol, TypeAlias
from urllib.parse import urlsplit

from agentbench.redaction import Redactor
from agentbench.wire import Reply, Request, Response

if TYPE_CHECKING:
    from agentbench.providers import Model

Target: TypeAlias = "Model | Literal['fake', 'own']"

DUMMY_KEY = "agentbench-dummy-key"  # what an SDK gets in place of a key that the user has not set
LOOPBACK = ("localhost", "127.0.0.1", "::1")
PROVIDER_HOSTS = (
    *("api.openai.com", "api.anthropic.com", "router.huggingface.co", "*.openai.azure.com"),
    *("generativelanguage.googleapis.com", "bedrock-runtime*.amazonaws.com"),
)
# Vertex serves more than models, so its requests are told apart by their path.
MODEL_HOSTS = (*PROVIDER_HOSTS, "*aiplatform.googleapis.com", "aiplatform.*.googleapis.com")


class Hosts(NamedTuple):
    """The hosts that tools may reach. An entry is `host` or `host:port`, and may start with `*.`."""

    record: Sequence[str] = ()
    allow: Sequence[str] = ()

    def records(self, host: str, port: int | None) -> bool:
        return any(_covers(entry, host, port) for entry in self.record)

    def allows(self, host: str, port: int | None) -> bool:
        """Say whether a host is allowed. A provider's never is, since model requests would pass unseen."""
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
    """Says who answers each kind of request of a case."""

    model: Target = "fake"  # who answers the model requests that come as HTTP
    hosts: Hosts = field(default_factory=Hosts)
    rules: Sequence[HttpRule] = ()
    max_requests: int = 100
    meter: Meter | None = None
    redactor: Redactor | None = None  # which learns the credentials in tools' requests


def address(url: str) -> tuple[str, int]:
    parts = urlsplit(url)
    return parts.hostname or "", parts.port or (443 if parts.scheme == "https" else 80)


@cache
def parse_entry(entry: str) -> tuple[str, int | None]:
    """Split an entry of `allow_hosts` or `record_hosts` into its host pattern and its port."""
    parts = urlsplit(entry if "//" in entry else f"//{entry}")
    return parts.hostname or "", parts.port


def _covers(entry: str, host: str, port: int | None) -> bool:
    (name, wanted_port), host = parse_entry(entry), host.lower().rstrip(".")
    same_host = fnmatchcase(host, name) or (name in LOOPBACK and host in LOOPBACK)
    return same_host and (port is None or wanted_port in (None, port))
