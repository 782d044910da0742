"""A request with its answer, and the log of those that went live or failed."""

from dataclasses import dataclass, field

from agentbench.channels.cassettes import Interaction, Kind
from agentbench.channels.events import ConversationEvent, ModelRequest
from agentbench.channels.routes import Target
from agentbench.errors import CaseError
from agentbench.transcript import Call
from agentbench.wire import Format, Reply, Request, Response


@dataclass(slots=True, eq=False)
class Exchange:
    """A request and its answer. While `response` is None, the caller has to forward `outgoing`."""

    outgoing: Request
    kind: Kind = "http"
    response: Response | None = None
    passthrough: bool = False  # always real, never recorded
    model: Target = "own"
    wire: Format | None = None
    request: ModelRequest = field(default_factory=lambda: ModelRequest({}))
    reply: Reply | None = None
    error: CaseError | None = None  # it got no usable answer, which a retry may mend


@dataclass(slots=True)
class Forwarded(ConversationEvent):
    """A request goes to the network, or a recorded stub runs its function."""

    exchange: Exchange
    call: Call | None  # the one that was running


class Attempts:
    """The exchanges that went live or failed. A failure is forgotten once the same request is made again."""

    def __init__(self) -> None:
        self._forwarded: list[Exchange] = []
        self._failed: list[Exchange] = []

    @property
    def interactions(self) -> list[Interaction]:
        return [Interaction(e.outgoing, e.response, e.kind) for e in self._forwarded if e.response]

    @property
    def error(self) -> CaseError | None:
        return self._failed[0].error if self._failed else None

    @property
    def are_answered(self) -> bool:
        return all(exchange.response is not None for exchange in self._forwarded)

    def forward(self, exchange: Exchange) -> None:
        if retried := next((e for e in self._failed if _same(e.outgoing, exchange.outgoing)), None):
            self._failed.remove(retried)
            self._forwarded.remove(retried)
        self._forwarded.append(exchange)

    def fail(self, exchange: Exchange, error: CaseError) -> None:
        if exchange.error is None:
            exchange.error = error
            self._failed.append(exchange)


def _same(one: Request, other: Request) -> bool:
    return (one.method, one.url, one.body) == (other.method, other.url, other.body)
