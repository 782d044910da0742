"""A case's channel. It is synchronous, locked, and never touches the network."""

from dataclasses import replace

from agentbench.channels import answering, events, gaps, http_requests, settling
from agentbench.channels.attribution import CallFrame
from agentbench.channels.exchanges import Attempts, Exchange, Interaction
from agentbench.channels.routes import address
from agentbench.channels.state import ChannelState
from agentbench.errors import CaseError
from agentbench.refs import describe
from agentbench.transcript import Call
from agentbench.wire import ModelError, Request, Response
from agentbench.wire.records import CANCELLED, lost

_SECONDS_TO_CANCEL = 30  # how much longer than in the recording a replay waits for the agent to cancel


class Channel(ChannelState):
    """Answers a conversation's requests, and reports its events."""

    begin = http_requests.begin
    ask = answering.ask

    @property
    def interactions(self) -> list[Interaction]:
        """The exchanges that went live, without the attempts that were retried."""
        return self.attempts.interactions

    def start_turn(self, user: str) -> None:
        self.turn_requests = 0
        self.report(events.TurnStarted(user))

    def start_call(self, call: Call | None) -> CallFrame:
        """Report that a tool starts, and return the frame to run it in. `call` is None if no model asked."""
        if call is None:
            return self.attribution.frame(self.attribution.speaker)
        self.report(events.CallStarted(call))
        return self.attribution.frame(call.agent, call)

    def play_stub(self, request: Request) -> Exchange:
        """Take a call of a `recorded` stub."""
        with self.lock:
            return answering.from_cassette(self, Exchange(request, "stub"))

    def ask_service(self, request: Request) -> Exchange:
        """Take a request to a remote agent, which is recorded whatever its host."""
        with self.lock:
            return answering.from_cassette(self, Exchange(request))

    def wait(self, exchange: Exchange) -> None:
        """Wait until the exchange may be forwarded. Raise ModelError if it never may."""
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
            settling.settle(self, exchange, response)

    def cancel(self, exchange: Exchange, partial: Response) -> None:
        """Note that the agent gave up a model request, of whose answer it had got this much."""
        if not exchange.cancelled:
            with self.lock:
                exchange.response = replace(partial, status=CANCELLED)
                self.report(gaps.cancelled(exchange.outgoing, partial))

    def abandon(self, exchange: Exchange, error: BaseException, *, has_begun: bool = True) -> None:
        """Note that no whole answer came back. If none had begun, the agent may still ask another model."""
        host = "{}:{}".format(*address(exchange.outgoing.url))
        outage = CaseError("outage", f"no whole answer came from {host}: {describe(error)}")
        with self.lock:
            if exchange.wire and not (has_begun or exchange.cancelled or isinstance(error, CaseError)):
                exchange.response = lost(error)
            self.attempts.fail(exchange, error if isinstance(error, CaseError) else outage)

    def clear_faults(self) -> None:
        """Let a chat go on after a turn that failed."""
        with self.lock:
            self.fault, self.attempts = None, Attempts()

    def check(self) -> None:
        """Raise what keeps the case from being judged, even if the agent swallowed it."""
        if error := self.fault or self.attempts.error:
            raise error
        if self.in_background:
            self.report(gaps.UNFETCHED)

    def cause_of(self, error: CaseError) -> CaseError:
        """Return the first fault in place of `error`, since an agent may crash because a request failed."""
        return self.fault or self.attempts.error or error

    def check_finished(self) -> None:
        self.check()
        if self.player:
            for skipped in self.player.skip_cancelled():
                self.report(gaps.cancelled(skipped.request, skipped.response))
            self.player.check_finished()
        if not self.attempts.are_answered:
            raise CaseError("outage", "the case ended while a request was still waiting for its answer")

    def _not_cancelled(self) -> ModelError:
        message = "the cassette is stale: the agent waits for a request that it cancelled in the recording"
        self.fail(CaseError("cassette", message))
        return ModelError(message)
