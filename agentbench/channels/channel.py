"""A case's channel. It is synchronous, locked, and never touches the network."""

from contextvars import ContextVar
from dataclasses import dataclass, field
from threading import RLock
from typing import Any

from agentbench.channels.cassettes import Interaction, Player
from agentbench.channels.routes import Hosts, Routes, Target, address, is_for_embeddings, is_for_provider
from agentbench.channels.scribe import Asker, Scribe
from agentbench.channels.script import Script
from agentbench.errors import CaseError
from agentbench.refs import describe
from agentbench.transcript import UNOBSERVED
from agentbench.wire import Format, ModelError, Reply, Request, Response, chat, format_of


class Refused(ConnectionError):
    """The offline guard stopped a connection."""


@dataclass(slots=True, eq=False)
class Exchange:
    """A request on its way. While `response` is None, an entrance has to forward `outgoing`."""

    outgoing: Request
    kind: Any = "http"
    response: Response | None = None
    passthrough: bool = False  # always real, never recorded
    model: Target = "own"
    wire: Format | None = None
    asker: Asker = field(default_factory=Asker)
    reply: Reply | None = None
    error: CaseError | None = None  # it got no usable answer, which a retry may mend


class Channel:
    """With a `player` it replays; without one it is live."""

    def __init__(self, routes: Routes, script: Script, player: Player | None) -> None:
        self.routes, self.script, self.scribe = routes, script, Scribe()
        self.fault: CaseError | None = None  # the first one is kept, since agents swallow errors
        self.ended = False
        self.replayed = False
        self._player = player
        self._forwarded: list[Exchange] = []
        self._failed: list[Exchange] = []
        self._requests = 0
        self._lock = RLock()

    @property
    def hosts(self) -> Hosts:
        return self.routes.hosts

    @property
    def interactions(self) -> list[Interaction]:
        """What went live, less the attempts that were retried."""
        return [Interaction(e.outgoing, e.response, e.kind) for e in self._forwarded if e.response]

    def begin(self, request: Request) -> Exchange:
        """The entrance for HTTP. Raises Refused for a tool's request that may not go anywhere."""
        wire = format_of(request)
        if not wire and not is_for_provider(request):
            return self._begin_tool_request(request)
        try:
            with self._lock:
                return self._begin_model_request(request, wire)
        except CaseError as error:
            # No SDK retries a 400.
            status = error.status if isinstance(error, ModelError) and error.status else 400
            return Exchange(request, response=(wire or chat).write_error(status, error.message))

    def ask(self, request: Request, model: Target, asker: Asker, wire: Format = chat) -> Exchange:
        """The entrance for the kernel: the exchange has a `reply`, or has to be forwarded."""
        exchange = Exchange(request, "model", model=model, wire=wire, asker=asker)
        with self._lock:
            try:
                self._admit(request)
                if model != "fake":
                    return self._from_tape(exchange)
                answer = self.script.play(self.scribe.calls, asker.tools)
            except CaseError as error:
                raise self.fail(error) from None
            if isinstance(answer, int):  # not latched: the agent may be meant to cope with it
                wire.read_reply(wire.write_error(answer, "the fake model's script says so"))
            else:
                exchange.reply = answer
                self.scribe.note_reply(answer, asker, None)
            return exchange

    def play_stub(self, request: Request) -> Exchange:
        """The entrance for a `recorded` stub."""
        with self._lock:
            return self._from_tape(Exchange(request, "stub"))

    def pause(self, exchange: Exchange) -> float:
        """Seconds to wait before forwarding."""
        meter = self.routes.meter
        return meter.pause(exchange.model) if meter and exchange.kind == "model" else 0.0

    def finish(self, exchange: Exchange, response: Response) -> None:
        if self.routes.meter and exchange.kind == "model":
            self.routes.meter.observe(exchange.model, response)
        with self._lock:
            self._settle(exchange, response)

    def abandon(self, exchange: Exchange, error: BaseException) -> None:
        """Nothing whole came back."""
        host = "{}:{}".format(*address(exchange.outgoing.url))
        outage = CaseError("outage", f"no whole answer came from {host}: {describe(error)}")
        with self._lock:
            exchange.error = error if isinstance(error, CaseError) else outage
            self._failed.append(exchange)

    def refuse(self, what: str) -> Refused:
        hint = "Answer it with `http:` or a stub, or name its host in `record_hosts` or `allow_hosts`."
        error = CaseError("refused", f"the offline guard refused {what}", hint=hint)
        self.fail(error)
        return Refused(error.message)

    def fail(self, error: CaseError) -> CaseError:
        with self._lock:
            self.fault = self.fault or error
        return error

    def start_turn(self, user: str) -> None:
        with self._lock:
            self._requests = 0
            self.scribe.start_turn(user)

    def check(self) -> None:
        """Raises what keeps the case from being judged, even if the agent swallowed it."""
        if error := self.fault or next((exchange.error for exchange in self._failed), None):
            raise error

    def check_finished(self) -> None:
        self.check()
        if self._player:
            self._player.check_finished()
        if any(exchange.response is None for exchange in self._forwarded):
            raise CaseError("outage", "the case ended while a request was still waiting for its answer")

    def _begin_model_request(self, request: Request, wire: Format | None) -> Exchange:
        model = self.routes.model
        if not wire:
            return self._begin_other_endpoint(request)
        asker = self.scribe.read_request(wire, request.body)
        exchange = self.ask(request if isinstance(model, str) else _redirected(request, model), model, asker, wire)
        if exchange.reply and not exchange.response:
            exchange.response = wire.write_reply(exchange.reply, request.body)
        return exchange

    def _begin_other_endpoint(self, request: Request) -> Exchange:
        if self.routes.model != "fake":
            return self._from_tape(Exchange(request, "model"))
        if not is_for_embeddings(request):
            message = f"the fake model cannot answer {request.method} {request.url.partition('?')[0]}"
            raise self.fail(CaseError("script", message, hint="Record this case with a real model."))
        from agentbench.wire import embeddings

        return Exchange(request, response=embeddings.write(request.body))

    def _begin_tool_request(self, request: Request) -> Exchange:
        host, port = address(request.url)
        if self.hosts.allows(host, port) and not any(rule.fits(request) for rule in self.routes.rules):
            return Exchange(request, passthrough=True)
        with self._lock:
            if rule := next((rule for rule in self.routes.rules if rule.fits(request)), None):
                return Exchange(request, response=rule.response)
            if self.ended or not self.hosts.records(host, port):
                raise self.refuse(f"{request.method} {request.url}")
            try:
                return self._from_tape(Exchange(request))
            except CaseError as error:
                raise Refused(error.message) from None

    def _admit(self, request: Request) -> None:
        if self.ended or not self.scribe.transcript.turns:
            raise CaseError("refused", "a model request was made outside of any turn of a case")
        self.check_budget()
        if self.scribe.turn.request is UNOBSERVED:
            self.scribe.turn.request = request.body

    def check_budget(self) -> None:
        if self.fault:  # nothing more is paid for in a case that cannot be judged
            raise self.fault
        self._requests += 1
        if self._requests > self.routes.max_requests:
            message = f"the agent made more than {self.routes.max_requests} model requests in one turn"
            raise CaseError("budget", message, hint="If it is meant to, raise `max_requests`.")

    def _from_tape(self, exchange: Exchange) -> Exchange:
        if self.ended:
            raise CaseError("refused", "a request was made after its case had ended")
        if not self._player:
            for failed in [e for e in self._failed if _same(e.outgoing, exchange.outgoing)][:1]:
                self._failed.remove(failed)
                self._forwarded.remove(failed)
            self._forwarded.append(exchange)
            return exchange
        try:
            response = self._player.play(exchange.outgoing, exchange.kind)
        except CaseError as error:
            raise self.fail(error) from None
        self.replayed = True
        if self.scribe.transcript.turns:
            self.scribe.turn.usage.seconds += response.seconds
        self._settle(exchange, response)
        return exchange

    def _settle(self, exchange: Exchange, response: Response) -> None:
        exchange.response = response
        if exchange.kind != "model" or not (exchange.wire or response.status >= 400):
            return
        try:
            exchange.reply = reply = (exchange.wire or chat).read_reply(response)
        except ModelError as error:
            exchange.error = error
            self._failed.append(exchange)
            return
        meter = self.routes.meter
        cost = meter.cost(exchange.model, reply, response, live=not self._player) if meter else None
        self.scribe.note_reply(reply, exchange.asker, cost)


def _same(one: Request, other: Request) -> bool:
    return (one.method, one.url, one.body) == (other.method, other.url, other.body)


def _redirected(request: Request, model: Any) -> Request:
    raise NotImplementedError


current: ContextVar[Channel | None] = ContextVar("channel", default=None)
