"""A case's channel. It is synchronous, locked, and never touches the network."""

import asyncio
from dataclasses import replace
from itertools import islice
from threading import RLock
from typing import Any

from agentbench.channels import endpoints, events, fake_server
from agentbench.channels.attribution import Attribution, CallFrame
from agentbench.channels.cassettes import Interaction, Player
from agentbench.channels.events import ConversationEvent, EventListener, ModelRequest
from agentbench.channels.exchanges import Attempts, Exchange, Forwarded
from agentbench.channels.hosted_calls import HostedCalls
from agentbench.channels.routes import (
    Hosts,
    Routes,
    Target,
    address,
    is_for_provider,
    redirected,
)
from agentbench.channels.script import Script
from agentbench.channels.sent_results import SentResults
from agentbench.channels.step_choice import FakeRequest
from agentbench.channels.transcript_builder import TranscriptBuilder
from agentbench.errors import CaseError
from agentbench.refs import describe
from agentbench.transcript import Call, Part
from agentbench.wire import Format, ModelError, Reply, Request, Response, chat, format_of
from agentbench.wire.formats import model_in
from agentbench.wire.records import CANCELLED
from agentbench.wire.responses_reading import background_id, is_pending, read_usage

_ALL: tuple[Part, ...] = ("calls", "usage", "text")
_CANCELLED = "the agent cancelled a model request"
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
        self.attribution = Attribution()
        self.listeners: list[EventListener] = []  # each gets every event, after the builder
        self.saw_http = False
        self._sent_results = SentResults()
        self._attempts = Attempts()
        self._hosted = HostedCalls(self.builder.calls)
        self._pending: dict[str, Exchange] = {}  # those that the provider answers in the background, by id
        self._stored: dict[str, Response] = {}  # what the fake model answered in the background, by id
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
        if self.routes.meter and _is_metered(exchange):
            self.routes.meter.wait(exchange.model)

    async def wait_async(self, exchange: Exchange) -> None:
        if exchange.cancelled:
            await asyncio.sleep(exchange.cancelled.seconds + _SECONDS_TO_CANCEL)
            raise self._not_cancelled()
        if self.routes.meter and _is_metered(exchange):
            await self.routes.meter.wait_async(exchange.model)

    def finish(self, exchange: Exchange, response: Response) -> None:
        if self.routes.meter and _is_metered(exchange):
            self.routes.meter.observe(exchange.model, response)
        with self.lock:
            self._settle(exchange, response)

    def cancel(self, exchange: Exchange, partial: Response) -> None:
        """Notes that the agent gave up a model request, of whose answer it had got this much."""
        if not exchange.cancelled:
            with self.lock:
                exchange.response = replace(partial, status=CANCELLED)
                self.report(events.NotSeen(_ALL if partial.events else ["usage"], _CANCELLED))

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
        if self._pending:
            self.report(events.NotSeen(_ALL, "the agent did not fetch a response that ran in the background"))

    def cause_of(self, error: CaseError) -> CaseError:
        """Gives the first fault in place of `error`, since an agent may crash because a request failed."""
        return self.fault or self._attempts.error or error

    def check_finished(self) -> None:
        self.check()
        if self.player:
            if self.player.skip_cancelled():
                self.report(events.NotSeen(["usage"], _CANCELLED))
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
        if (
            model == "fake"
            and exchange.response
            and (stored_id := background_id(request.body, exchange.response))
        ):
            self._stored[stored_id] = exchange.response
        return exchange

    def _read(self, wire: Format, body: dict[str, Any]) -> ModelRequest:
        """Reports the tools and results in a request that came as HTTP."""
        request = self.attribution.request({t.name: self.attribution.named(t) for t in wire.tools(body)})
        request.results = wire.results(body)
        self.report(events.ToolsFound(list(request.tools.values())))
        for asked, result in self._sent_results.pair(request.results, wire, body):
            self.report(events.ResultSent(self.builder.calls[asked], result))
        for event in self._hosted.declined_by(body):
            self.report(event)
        return request

    def _begin_other_endpoint(self, request: Request, model: Target) -> Exchange:
        if model == "fake":
            try:
                return Exchange(request, response=fake_server.answer_other_endpoint(request, self._stored))
            except CaseError as error:
                raise self.fail(error) from None
        if endpoints.may_hide_a_reply(request):
            reason = f"a model request to {endpoints.path_of(request)} could not be read"
            self.report(
                events.NotSeen(_ALL, reason, "Check the reply or the state, or use an API that is read.")
            )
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
        if refusal := fake_server.history_error(wire, request.body):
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
        return answer

    def _from_cassette(self, exchange: Exchange) -> Exchange:
        if self.ended:
            raise self.fail(CaseError("refused", "a request was made after its case had ended"))
        if not self.player:
            self._attempts.forward(exchange)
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
            self.report(events.NotSeen(_ALL if response.events else ["usage"], _CANCELLED))
            return exchange
        self.report(events.TimeSpent(response.seconds))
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
                self._read_response(exchange, response)
            except ModelError as error:
                self._note_failure(exchange, error)

    def _read_response(self, exchange: Exchange, response: Response) -> None:
        """Takes the reply in a provider's response, if it has one. Raises ModelError for a failure."""
        if not exchange.wire and response.status < 400:
            if endpoints.is_compaction(exchange.outgoing) and isinstance(response.body, dict):
                return self._charge(exchange, read_usage(response.body), response)
            fetched = endpoints.response_id(exchange.outgoing) or ""
            if fetched not in self._pending or is_pending(response):
                return None
            exchange = self._pending.pop(fetched)
        elif is_pending(response) and (pending_id := background_id(exchange.outgoing.body, response)):
            self._pending[pending_id] = exchange
            return None
        return self._charge(exchange, (exchange.wire or chat).read_reply(response), response)

    def _note_failure(self, exchange: Exchange, error: ModelError) -> None:
        model = exchange.model
        if error.is_empty_account:  # so that the agent's retries do not leave
            self.fail(error)
        elif error.kind == "auth" and not isinstance(model, str) and model.key_variable:
            error.hint = f"Check the key in {model.key_variable}, in the environment or in `.env`."
        if error.is_bad_call:
            self.report(
                events.NotSeen(_ALL, "the server rejected a reply of the model, and did not pass it on")
            )
        if error.is_filtered:  # the request has its answer, and it is up to the agent to cope
            exchange.error = error
        else:
            self._attempts.fail(exchange, error)

    def _charge(self, exchange: Exchange, reply: Reply, response: Response) -> None:
        if response.first_token_seconds is not None:
            self.report(events.FirstTokenCame(response.first_token_seconds))
        meter, url = self.routes.meter, exchange.outgoing.url
        reply.model = reply.model or model_in(url)
        cost = meter.cost(exchange.model, url, reply, response, live=not self.player) if meter else None
        self._take_reply(exchange, reply, cost)

    def _take_reply(self, exchange: Exchange, reply: Reply, cost: float | None) -> None:
        reply = exchange.reply = self._hosted.without_repeats(reply)
        request = exchange.request
        self._attempts.succeed(exchange)
        if (
            (own := [c for c in reply.calls if not c.hosted])
            and exchange.wire
            and request.results is not None
        ):
            is_stored = exchange.wire.has_stored_history(exchange.outgoing.body)
            self._sent_results.expect(own, [] if is_stored else request.results)
        if reply.tools:
            self.report(events.ToolsFound(reply.tools))
        self.report(events.ReplyReceived(request, reply, cost, reply.stop or "done"))
        for event in self._hosted.outcomes(reply):
            self.report(event)
        for unread in reply.unread:
            self.report(events.NotSeen(_ALL, f"the model's reply has {unread}, which agentbench cannot read"))


def _is_metered(exchange: Exchange) -> bool:
    """Whether the run's limits apply. Fetching what is stored, and counting tokens, cost nothing."""
    request = exchange.outgoing
    if exchange.kind != "model" or exchange.wire:
        return exchange.kind == "model"
    return request.method == "POST" and not endpoints.counts_tokens(request)
