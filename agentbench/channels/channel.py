"""A case's channel. It is synchronous, locked, and never touches the network."""

from threading import RLock

from agentbench.channels.cassettes import Interaction, Player
from agentbench.channels.exchanges import Attempts, Exchange
from agentbench.channels.routes import (
    Hosts,
    Routes,
    Target,
    address,
    is_for_embeddings,
    is_for_provider,
    redirected,
)
from agentbench.channels.script import Script
from agentbench.channels.transcript_builder import Asker, TranscriptBuilder
from agentbench.errors import CaseError
from agentbench.refs import describe
from agentbench.transcript import UNOBSERVED
from agentbench.wire import Format, ModelError, Request, Response, chat, format_of


class Refused(ConnectionError):
    """The offline guard stopped a connection."""


class Channel:
    """With a `player` it replays; without one it is live."""

    def __init__(self, routes: Routes, script: Script, player: Player | None) -> None:
        self.routes, self.script, self.builder = routes, script, TranscriptBuilder()
        self.fault: CaseError | None = None  # the first one is kept, since agents swallow errors
        self.ended = False
        self.player = player
        self._attempts = Attempts()
        self._requests = self._spared = 0
        self._lock = RLock()

    @property
    def hosts(self) -> Hosts:
        return self.routes.hosts

    @property
    def interactions(self) -> list[Interaction]:
        """What went live, less the attempts that were retried."""
        return self._attempts.interactions

    def begin(self, request: Request) -> Exchange:
        """The entrance for HTTP. Raises Refused for a tool's request that may not go anywhere."""
        wire = format_of(request)
        if not wire and not is_for_provider(request):
            return self._begin_tool_request(request)
        if self.routes.redactor:
            self.routes.redactor.headers(request.headers)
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
                    return self._from_cassette(exchange)
                answer = self.script.play(self.builder.calls, asker.tools)
            except CaseError as error:
                raise self.fail(error) from None
            if isinstance(answer, int):  # not latched: the agent may be meant to cope with it
                wire.read_reply(wire.write_error(answer, "the fake model's script says so"))
            else:
                exchange.reply = answer
                self.builder.note_reply(answer, asker, None)
            return exchange

    def play_stub(self, request: Request) -> Exchange:
        """The entrance for a `recorded` stub."""
        with self._lock:
            return self._from_cassette(Exchange(request, "stub"))

    def wait(self, exchange: Exchange) -> None:
        """Until it may be forwarded. Raises ModelError if it never may."""
        if self.routes.meter and exchange.kind == "model":
            self.routes.meter.wait(exchange.model)

    async def wait_async(self, exchange: Exchange) -> None:
        if self.routes.meter and exchange.kind == "model":
            await self.routes.meter.wait_async(exchange.model)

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
            self._attempts.fail(exchange, error if isinstance(error, CaseError) else outage)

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
            self.builder.start_turn(user)

    def check(self) -> None:
        """Raises what keeps the case from being judged, even if the agent swallowed it."""
        if error := self.fault or self._attempts.error:
            raise error

    def cause_of(self, error: CaseError) -> CaseError:
        """An agent that crashes after a request failed has not crashed by its own fault."""
        return self.fault or self._attempts.error or error

    def check_finished(self) -> None:
        self.check()
        if self.player:
            self.player.check_finished()
        if not self._attempts.are_answered:
            raise CaseError("outage", "the case ended while a request was still waiting for its answer")

    def _begin_model_request(self, request: Request, wire: Format | None) -> Exchange:
        model = self.routes.model
        if not wire:
            return self._begin_other_endpoint(request)
        asker = self.builder.read_request(wire, request.body)
        try:
            outgoing = request if isinstance(model, str) else redirected(request, wire, model)
        except CaseError as error:
            raise self.fail(error) from None
        exchange = self.ask(outgoing, model, asker, wire)
        if exchange.reply and not exchange.response:
            exchange.response = wire.write_reply(exchange.reply, request.body, request.url)
        return exchange

    def _begin_other_endpoint(self, request: Request) -> Exchange:
        if self.routes.model != "fake":
            return self._from_cassette(Exchange(request, "model"))
        if not is_for_embeddings(request):
            message = f"the fake model cannot answer {request.method} {request.url.partition('?')[0]}"
            raise self.fail(CaseError("script", message, hint="Record this case with a real model."))
        from agentbench.wire import embeddings

        return Exchange(request, response=embeddings.write(request.body))

    def _begin_tool_request(self, request: Request) -> Exchange:
        host, port = address(request.url)
        rule = next((rule for rule in self.routes.rules if rule.fits(request)), None)
        with self._lock:
            url = self._learn(request)
            if rule:
                return Exchange(request, response=rule.response)
            if self.hosts.allows(host, port):
                return Exchange(request, passthrough=True)
            if self.ended or not self.hosts.records(host, port):
                raise self.refuse(f"{request.method} {url}")
            try:
                return self._from_cassette(Exchange(request))
            except CaseError as error:
                raise Refused(error.message) from None

    def _learn(self, request: Request) -> str:
        """A key that a tool sends may turn up in its result or its exception. Gives the URL without it."""
        if not (redactor := self.routes.redactor):
            return request.url.partition("?")[0]
        for call in self.builder.calls[self._spared :]:
            redactor.spare(call.args)
        self._spared = len(self.builder.calls)
        redactor.headers(request.headers)
        redactor.fields(request.body)
        return redactor.url(request.url)

    def _admit(self, request: Request) -> None:
        if self.ended or not self.builder.transcript.turns:
            raise CaseError("refused", "a model request was made outside of any turn of a case")
        if self.fault:  # nothing more is paid for in a case that cannot be judged
            raise self.fault
        self._requests += 1
        if self._requests > self.routes.max_requests:
            message = f"the agent made more than {self.routes.max_requests} model requests in one turn"
            raise CaseError("budget", message, hint="If it is meant to, raise `max_requests`.")
        if self.builder.turn.request is UNOBSERVED:
            self.builder.turn.request = request.body

    def _from_cassette(self, exchange: Exchange) -> Exchange:
        if self.ended:
            raise self.fail(CaseError("refused", "a request was made after its case had ended"))
        if not self.player:
            self._attempts.forward(exchange)
            return exchange
        try:
            response = self.player.play(exchange.outgoing, exchange.kind)
        except CaseError as error:
            raise self.fail(error) from None
        if self.builder.transcript.turns:
            self.builder.turn.usage.seconds += response.seconds
        self._settle(exchange, response)
        return exchange

    def _settle(self, exchange: Exchange, response: Response) -> None:
        exchange.response = response
        if exchange.kind == "http" and self.routes.redactor:
            self.routes.redactor.fields(response.body)
        if exchange.kind != "model" or not (exchange.wire or response.status >= 400):
            return
        try:
            exchange.reply = reply = (exchange.wire or chat).read_reply(response)
        except ModelError as error:
            self._attempts.fail(exchange, error)
            return
        meter = self.routes.meter
        cost = meter.cost(exchange.model, reply, response, live=not self.player) if meter else None
        self.builder.note_reply(reply, exchange.asker, cost)
