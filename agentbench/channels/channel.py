"""A case's channel. It is synchronous, locked, and never touches the network."""

from dataclasses import replace
from itertools import islice
from threading import RLock
from typing import TYPE_CHECKING, Any

from agentbench.channels import endpoints, events, fake_server, replies
from agentbench.channels.answer_tool import AnswerTool
from agentbench.channels.attribution import Attribution, CallFrame
from agentbench.channels.cassettes import Interaction, Player
from agentbench.channels.events import ConversationEvent, EventListener, ModelRequest
from agentbench.channels.exchanges import Attempts, Exchange, Forwarded
from agentbench.channels.routes import Hosts, Routes, Target, address, is_for_provider, redirected
from agentbench.channels.script import Script
from agentbench.channels.sent_results import SentResults
from agentbench.channels.step_choice import FakeRequest
from agentbench.channels.transcript_builder import TranscriptBuilder
from agentbench.errors import CaseError
from agentbench.refs import describe
from agentbench.transcript import Call
from agentbench.wire import Format, ModelError, Reply, Request, Response, chat, format_of
from agentbench.wire.formats import model_in
from agentbench.wire.records import CANCELLED

if TYPE_CHECKING:
    from agentbench.channels.cassettes.prefix import Prefix

_SECONDS_TO_CANCEL = 30  # how much longer than in the recording a replay waits for the agent to cancel


class Refused(ConnectionError):
    """The offline guard stopped a connection."""


class Channel:
    """Answers a conversation's requests, and reports its events. It replays if it has a `player`."""

    def __init__(self, routes: Routes, script: Script, player: Player | None) -> None:
        self.routes, self.script, self.builder = routes, script, TranscriptBuilder()
        self.fault: CaseError | None = None  # the first one is kept, since agents swallow errors
        self.ended = False
        self.player = player
        self.prefix: Prefix | None = None  # what a recording takes over from the stale cassette
        self.attribution = Attribution()
        self.listeners: list[EventListener] = []  # each gets every event, after the builder
        self.saw_http = False
        self.answer_tool: AnswerTool | None = None
        self._sent_results = SentResults()
        self._attempts = Attempts()
        self._replies = replies.Replies(self.builder.calls)
        self._stored: dict[str, Response] = {}  # the fake model's responses that a request may name, by id
        self._requests = self._spared = 0
        self.lock = RLock()

    @property
    def hosts(self) -> Hosts:
        return self.routes.hosts

    @property
    def interactions(self) -> list[Interaction]:
        """The exchanges that went live, without the attempts that were retried."""
        return self._attempts.interactions

    def report(self, event: ConversationEvent) -> None:
        with self.lock:
            self.builder.add(event)
            for listener in self.listeners:
                listener(event)

    def start_turn(self, user: str) -> None:
        self._requests = 0
        self.report(events.TurnStarted(user))

    def start_call(self, call: Call | None) -> CallFrame:
        """Reports that a tool starts, and gives the frame to run it in. `call` is None if no model asked."""
        if call is None:
            return self.attribution.frame(self.attribution.speaker)
        self.report(events.CallStarted(call))
        return self.attribution.frame(call.agent, call)

    def begin(self, request: Request) -> Exchange:
        """Takes an HTTP request. Raises Refused for a tool's request that may not go anywhere."""
        self.saw_http = True
        wire = format_of(request)
        if not wire and not is_for_provider(request):
            return self._begin_tool_request(request)
        if self.routes.redactor:
            endpoints.learn_credentials(request, self.routes.redactor)
        try:
            with self.lock:
                return self._begin_model_request(request, wire)
        except CaseError as error:
            # No SDK retries a 400.
            status = error.status if isinstance(error, ModelError) and error.status else 400
            return Exchange(request, response=(wire or chat).write_error(status, error.message))

    def ask(self, outgoing: Request, model: Target, request: ModelRequest, wire: Format = chat) -> Exchange:
        """Takes a model request. The exchange has a `reply`, or has to be forwarded."""
        exchange = Exchange(outgoing, "model", model=model, wire=wire, request=request)
        with self.lock:
            try:
                self._admit()
                self.report(events.RequestMade(request, outgoing.body, wire))
                self._attempts.begin(exchange)
                if model != "fake":
                    return self._from_cassette(exchange)
            except CaseError as error:
                raise self.fail(error) from None
            return self._from_fake(exchange, wire)

    def play_stub(self, request: Request) -> Exchange:
        """Takes a call of a `recorded` stub."""
        with self.lock:
            return self._from_cassette(Exchange(request, "stub"))

    def ask_service(self, request: Request) -> Exchange:
        """Takes a request to a remote agent, which is recorded whatever its host."""
        with self.lock:
            return self._from_cassette(Exchange(request))

    def wait(self, exchange: Exchange) -> None:
        """Waits until the exchange may be forwarded. Raises ModelError if it never may."""
        if exchange.cancelled:
            raise self._not_cancelled()
        if self.routes.meter and exchange.is_metered:
            self.routes.meter.wait(exchange.model)

    async def wait_async(self, exchange: Exchange) -> None:
        if exchange.cancelled:
            import anyio

            await anyio.sleep(exchange.cancelled.seconds + _SECONDS_TO_CANCEL)
            raise self._not_cancelled()
        if self.routes.meter and exchange.is_metered:
            await self.routes.meter.wait_async(exchange.model)

    def finish(self, exchange: Exchange, response: Response) -> None:
        if self.routes.meter and exchange.is_metered:
            self.routes.meter.observe(exchange.model, response)
        with self.lock:
            self._settle(exchange, response)

    def cancel(self, exchange: Exchange, partial: Response) -> None:
        """Notes that the agent gave up a model request, of whose answer it had got this much."""
        if not exchange.cancelled:
            with self.lock:
                exchange.response = replace(partial, status=CANCELLED)
                self.report(replies.cancelled(exchange.outgoing, partial))

    def abandon(self, exchange: Exchange, error: BaseException) -> None:
        """Notes that no whole answer came back."""
        host = "{}:{}".format(*address(exchange.outgoing.url))
        outage = CaseError("outage", f"no whole answer came from {host}: {describe(error)}")
        with self.lock:
            self._attempts.fail(exchange, error if isinstance(error, CaseError) else outage)

    def refuse(self, what: str) -> Refused:
        hint = "Answer it with `http:` or a stub, or name its host in `record_hosts` or `allow_hosts`."
        error = CaseError("refused", f"the offline guard refused {what}", hint=hint)
        self.fail(error)
        return Refused(error.message)

    def fail(self, error: CaseError) -> CaseError:
        with self.lock:
            self.fault = self.fault or error
        return error

    def clear_faults(self) -> None:
        """Lets a chat go on after a turn that failed."""
        with self.lock:
            self.fault, self._attempts = None, Attempts()

    def check(self) -> None:
        """Raises what keeps the case from being judged, even if the agent swallowed it."""
        if error := self.fault or self._attempts.error:
            raise error
        if self._replies.are_pending:
            self.report(replies.UNFETCHED)

    def cause_of(self, error: CaseError) -> CaseError:
        """Gives the first fault in place of `error`, since an agent may crash because a request failed."""
        return self.fault or self._attempts.error or error

    def check_finished(self) -> None:
        self.check()
        if self.player:
            for skipped in self.player.skip_cancelled():
                self.report(replies.cancelled(skipped.request, skipped.response))
            self.player.check_finished()
        if not self._attempts.are_answered:
            raise CaseError("outage", "the case ended while a request was still waiting for its answer")

    def _begin_model_request(self, request: Request, wire: Format | None) -> Exchange:
        model = "own" if self.player and self.player.holds_unread(request, wire) else self.routes.model
        if not wire:
            return self._begin_other_endpoint(request, model)
        model_request = self._read(wire, request.body)
        try:
            outgoing = request if isinstance(model, str) else redirected(request, wire, model)
        except CaseError as error:
            raise self.fail(error) from None
        exchange = self.ask(outgoing, model, model_request, wire)
        if exchange.reply and not exchange.response:
            exchange.response = wire.write_reply(exchange.reply, request.body, request.url)
        if model == "fake" and exchange.response and (stored_id := fake_server.id_of(exchange.response)):
            self._stored[stored_id] = exchange.response
        return exchange

    def _read(self, wire: Format, body: dict[str, Any]) -> ModelRequest:
        """Reports the tools and results in a request that came as HTTP."""
        request = self.attribution.request({t.name: self.attribution.named(t) for t in wire.tools(body)})
        request.results = wire.results(body)
        self.report(events.ToolsFound(list(request.tools.values())))
        for asked, result in self._sent_results.pair(request.results, wire, body):
            self.report(events.ResultSent(self.builder.calls[asked], result))
        for event in self._replies.hosted.declined_by(body):
            self.report(event)
        return request

    def _begin_other_endpoint(self, request: Request, model: Target) -> Exchange:
        if model == "fake":
            try:
                return Exchange(request, response=fake_server.answer_other_endpoint(request, self._stored))
            except CaseError as error:
                raise self.fail(error) from None
        if endpoints.may_hide_a_reply(request):
            self.report(replies.unread(request))
        outgoing = endpoints.at_provider_of(model, request)
        exchange = Exchange(outgoing, "model", model="own" if outgoing is request else model)
        exchange.request = self.attribution.request({})
        return self._from_cassette(exchange)

    def _begin_tool_request(self, request: Request) -> Exchange:
        host, port = address(request.url)
        rule = next((rule for rule in self.routes.rules if rule.fits(request)), None)
        with self.lock:
            url = self._learn_secrets(request)
            if rule:
                return Exchange(request, response=rule.response)
            if self.hosts.allows(host, port):
                exchange = Exchange(request, passthrough=True)
                self.report(Forwarded(exchange, self.attribution.call))
                return exchange
            if self.ended or not self.hosts.records(host, port):
                raise self.refuse(f"{request.method} {url}")
            try:
                return self._from_cassette(Exchange(request))
            except CaseError as error:
                raise Refused(error.message) from None

    def _learn_secrets(self, request: Request) -> str:
        """Tells the redactor of the keys that a tool sends, and gives the URL without them."""
        if not (redactor := self.routes.redactor):
            return request.url.partition("?")[0]
        for call in islice(self.builder.calls.values(), self._spared, None):
            redactor.spare(call.args)
        self._spared = len(self.builder.calls)
        redactor.learn_headers(request.headers)
        redactor.fields(request.body)
        return redactor.url(request.url)

    def _admit(self) -> None:
        if self.ended or not self.builder.transcript.turns:
            raise CaseError("refused", "a model request was made outside of any turn of a case")
        if self.fault:  # nothing more is paid for in a case that cannot be judged
            raise self.fault
        self._requests += 1
        if self._requests > self.routes.max_requests:
            message = f"the agent made more than {self.routes.max_requests} model requests in one turn"
            raise CaseError("budget", message, hint="If it is meant to, raise `max_requests`.")

    def _from_fake(self, exchange: Exchange, wire: Format) -> Exchange:
        request = exchange.outgoing
        if refusal := fake_server.history_error(wire, request.body, self._stored):
            exchange.response = wire.write_error(400, refusal.message)
            self._attempts.fail(exchange, refusal)
            return exchange
        reply = self._play_step(exchange, wire)
        if fake_server.may_host_tools(request.body):
            reply, exchange.response = fake_server.with_hosted_calls(
                reply,
                wire,
                request,
                lambda: self._play_step(exchange, wire) if self.script.has_steps_left else None,
            )
        self._take_reply(exchange, reply, None)
        return exchange

    def _play_step(self, exchange: Exchange, wire: Format) -> Reply:
        request = exchange.request
        asked = FakeRequest(exchange.outgoing.body, wire, request.agent)
        try:
            answer = self.script.play(asked, self.builder.calls, request.tools)
        except CaseError as error:
            raise self.fail(error) from None
        if isinstance(answer, int):  # it is not kept as the fault: the agent may be meant to cope with it
            self.report(events.ErrorScripted(request, answer))
            return wire.read_reply(wire.write_error(answer, "the fake model's script says so"))  # raises
        return self.answer_tool.as_call(answer, request.tools) if self.answer_tool else answer

    def _from_cassette(self, exchange: Exchange) -> Exchange:
        if self.ended:
            raise self.fail(CaseError("refused", "a request was made after its case had ended"))
        if not self.player:
            self._attempts.forward(exchange)
            if self.prefix and (reused := self.prefix.play(exchange.outgoing, exchange.kind)):
                exchange.is_reused = True
                self.report(events.TimeSpent(reused.seconds, self.attribution.call))
                self._settle(exchange, reused)
            else:
                self.report(Forwarded(exchange, self.attribution.call))
            return exchange
        try:
            response = self.player.play(exchange.outgoing, exchange.kind)
        except CaseError as error:
            # A cassette holds only the last of the attempts at a request.
            if not (retried := self._attempts.retried_by(exchange)):
                raise self.fail(error) from None
            exchange.response, exchange.error = retried.response, retried.error
            return exchange
        if response.is_cancelled and exchange.wire:
            exchange.cancelled = response
            self.report(replies.cancelled(exchange.outgoing, response))
            return exchange
        self.report(events.TimeSpent(response.seconds, self.attribution.call))
        self._settle(exchange, response)
        if isinstance(exchange.error, ModelError) and exchange.error.is_temporary:  # so that no SDK waits
            exchange.response = replace(response, headers=response.headers | {"x-should-retry": "false"})
        return exchange

    def _not_cancelled(self) -> ModelError:
        message = "the cassette is stale: the agent waits for a request that it cancelled in the recording"
        self.fail(CaseError("cassette", message))
        return ModelError(message)

    def _settle(self, exchange: Exchange, response: Response) -> None:
        exchange.response = response
        if exchange.kind == "http" and self.routes.redactor:
            self.routes.redactor.fields(response.body)
        if exchange.kind == "model":
            try:
                answered = self._replies.read(exchange, response)
            except ModelError as error:
                self._note_failure(exchange, error)
                return
            if answered:
                self._charge(*answered, response)

    def _note_failure(self, exchange: Exchange, error: ModelError) -> None:
        model = exchange.model
        if error.is_empty_account:  # so that the agent's retries do not leave
            self.fail(error)
        elif error.kind == "auth" and not isinstance(model, str) and model.key_variable:
            error.hint = f"Check the key in {model.key_variable}, in the environment or in `.env`."
        if error.is_bad_call:
            self.report(replies.REJECTED)
        if error.is_filtered:  # the request has its answer, and it is up to the agent to cope
            exchange.error = error
        else:
            self._attempts.fail(exchange, error)

    def _charge(self, exchange: Exchange, reply: Reply, response: Response) -> None:
        if response.first_token_seconds is not None:
            self.report(events.FirstTokenCame(response.first_token_seconds))
        meter, url = self.routes.meter, exchange.outgoing.url
        reply.model = reply.model or model_in(url)
        cost = (
            meter.cost(exchange.model, url, reply, response, live=not (self.player or exchange.is_reused))
            if meter
            else None
        )
        self._take_reply(exchange, reply, cost, response.seconds)

    def _take_reply(self, exchange: Exchange, reply: Reply, cost: float | None, seconds: float = 0.0) -> None:
        exchange.reply, request = reply, exchange.request
        reply = self.answer_tool.as_said(reply) if self.answer_tool else reply
        self._attempts.succeed(exchange)
        own = [call for call in reply.calls if not call.hosted]
        if own and exchange.wire and request.results is not None:
            is_stored = exchange.wire.has_stored_history(exchange.outgoing.body)
            self._sent_results.expect(own, [] if is_stored else request.results)
        for event in self._replies.events_of(request, reply, cost, seconds):
            self.report(event)
