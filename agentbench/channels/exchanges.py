"""A request with its answer, and the log of those that went live or failed."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import Literal

from agentbench.channels.endpoints import counts_tokens
from agentbench.channels.events import ConversationEvent, ModelRequest
from agentbench.channels.routes import Target
from agentbench.errors import CaseError
from agentbench.transcript import Call
from agentbench.wire import Format, ModelError, Reply, Request, Response, format_of, history_of

NO_CASSETTE = "no cassette has been recorded"

Kind = Literal[
    "model",  # any endpoint of a provider
    "http",  # a tool's own request
    "stub",  # CALL stub://NAME with the arguments, answered by {"returns": …} or {"raises": …}
]


class Refused(ConnectionError):
    """The offline guard stopped a connection."""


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
    follows: Sequence["Exchange"] = ()  # those that had failed, and were not mended, when it began
    is_reused: bool = False  # while recording, it was answered from the stale cassette
    has_begun: bool = False  # the start of its live response has come
    is_concurrent: bool = False  # it went live while another request waited for its response, or the reverse
    cancelled: Response | None = None  # in a replay: the recording of a request that the agent gave up

    @property
    def is_metered(self) -> bool:
        """Whether the run's limits apply. Fetching what is stored, and counting tokens, cost nothing."""
        request = self.outgoing
        return self.kind == "model" and request.method == "POST" and not counts_tokens(request)


@dataclass(slots=True)
class Interaction:
    """A request with its response, as a cassette holds them."""

    request: Request
    response: Response
    kind: Kind = "model"

    @property
    def wire(self) -> Format | None:
        return format_of(self.request) if self.kind == "model" else None

    def reply(self) -> Reply | None:
        """Read the model's reply. Return None for a failure, and for any other kind of request."""
        try:
            return wire.read_reply(self.response) if (wire := self.wire) else None
        except ModelError:
            return None


class Forwarded(ConversationEvent):
    """A request goes to the network, or a recorded stub runs its function."""

    exchange: Exchange
    call: Call | None  # the one that was running


class Attempts:
    """The exchanges that went live or failed.

    A failure keeps the case from being judged, unless the agent mends it. An attempt that it simply made
    again is forgotten. One that it worked around, as with a fallback model, stays on the cassette.
    """

    def __init__(self) -> None:
        self._forwarded: list[Exchange] = []
        self._failed: list[Exchange] = []
        self._ranks = count(1)

    @property
    def interactions(self) -> list[Interaction]:
        return [Interaction(e.outgoing, e.response, e.kind) for e in self._forwarded if e.response]

    @property
    def error(self) -> CaseError | None:
        return self._failed[0].error if self._failed else None

    @property
    def are_answered(self) -> bool:
        return all(exchange.response is not None for exchange in self._forwarded)

    @property
    def are_over(self) -> bool:
        """Whether each request has been answered or has failed."""
        return all(exchange.response or exchange.error for exchange in self._forwarded)

    def begin(self, exchange: Exchange) -> None:
        """Note which failures came before this exchange, since only those can be mended by it."""
        exchange.follows = tuple(self._failed)

    def retried_by(self, exchange: Exchange) -> Exchange | None:
        """Return the earlier attempt at the same request, if trying again could have helped it."""
        same = (e for e in self._failed if _same(e.outgoing, exchange.outgoing) and not _is_final(e.error))
        return next(same, None)

    def forward(self, exchange: Exchange) -> None:
        """Note that an exchange goes live, and forget the attempt that it repeats."""
        retried = self.retried_by(exchange)
        if retried and not any(retried in e.follows and _falls_back(retried, e) for e in self._forwarded):
            self._failed.remove(retried)
            self._forwarded.remove(retried)
        for other in self._forwarded:
            if not (other.response or other.error or other.has_begun):
                other.is_concurrent = exchange.is_concurrent = True
        self._forwarded.append(exchange)

    def rank_of(self, exchange: Exchange) -> int | None:
        """Return the rank of a response that has just arrived, if its request was concurrent with another."""
        return next(self._ranks) if exchange.is_concurrent else None

    def succeed(self, exchange: Exchange) -> list[Exchange]:
        """Forget the failures that this exchange's reply has mended, and return them."""
        if not exchange.follows:
            return []
        mended = [e for e in self._failed if e in exchange.follows and _mends(e, exchange)]
        self._failed = [e for e in self._failed if e not in mended]
        return mended

    def fail(self, exchange: Exchange, error: CaseError) -> None:
        if exchange.error is None:
            exchange.error = error
            self._failed.append(exchange)


def _is_final(error: CaseError | None) -> bool:
    """Say whether the server refused a request for what it holds, and so would refuse it again."""
    return isinstance(error, ModelError) and not error.is_temporary and error.kind != "auth"


def _mends(failed: Exchange, later: Exchange) -> bool:
    """Say whether a reply to the later request shows that the agent got over the failure."""
    if _is_final(failed.error):
        return failed.request.parent is later.request.parent
    return _falls_back(failed, later)


def _falls_back(failed: Exchange, later: Exchange) -> bool:
    """Say whether the later request replaces one that met an outage, by asking about the same message."""
    is_outage = failed.response is not None and failed.error is not None and failed.error.kind == "outage"
    return is_outage and bool(asked := _last_message(failed)) and asked == _last_message(later)


def _last_message(exchange: Exchange) -> list[object]:
    history = history_of(exchange.wire, exchange.outgoing.body) if exchange.wire else []
    return [(message["role"], message.get("content")) for message in history[-1:]]


def _same(one: Request, other: Request) -> bool:
    return (one.method, one.url, one.body) == (other.method, other.url, other.body)
