"""Answers a request from the fake model or the cassette, or says to forward it."""

from dataclasses import replace

from agentbench.channels import events, fake_model, gaps, settling
from agentbench.channels.events import ModelRequest
from agentbench.channels.exchanges import NO_CASSETTE, Exchange, Forwarded
from agentbench.channels.routes import Target
from agentbench.channels.state import ChannelState
from agentbench.errors import CaseError
from agentbench.wire import Format, ModelError, Request, chat


def ask(
    channel: ChannelState, outgoing: Request, model: Target, request: ModelRequest, wire: Format = chat
) -> Exchange:
    """Take a model request. The exchange has a `reply`, or has to be forwarded."""
    exchange = Exchange(outgoing, "model", model=model, wire=wire, request=request)
    with channel.lock:
        try:
            _admit(channel)
            channel.report(events.RequestMade(request, outgoing.body, wire))
            channel.attempts.begin(exchange)
            if model != "fake":
                return from_cassette(channel, exchange)
        except CaseError as error:
            raise channel.fail(error) from None
        return fake_model.answer(channel, exchange, wire)


def _admit(channel: ChannelState) -> None:
    """Raise CaseError if the case may not make another model request."""
    if channel.ended or not channel.builder.transcript.turns:
        raise CaseError("refused", "a model request was made outside of any turn of a case")
    if channel.fault:  # Nothing more is paid for in a case that cannot be judged.
        raise channel.fault
    channel.turn_requests += 1
    if channel.turn_requests > channel.routes.max_requests:
        message = f"the agent made more than {channel.routes.max_requests} model requests in one turn"
        raise CaseError("budget", message, hint="If it is meant to, raise `max_requests`.")


def from_cassette(channel: ChannelState, exchange: Exchange) -> Exchange:
    """Answer a request from the cassette, or note that it goes live. The caller holds the lock."""
    if channel.ended:
        raise channel.fail(CaseError("refused", "a request was made after its case had ended"))
    if channel.goes_live:
        channel.attempts.forward(exchange)
        if channel.prefix and (reused := channel.prefix.play(exchange.outgoing, exchange.kind)):
            exchange.is_reused = True
            channel.report(events.TimeSpent(reused.seconds, channel.attribution.call))
            settling.settle(channel, exchange, reused)
        else:
            channel.report(Forwarded(exchange, channel.attribution.call))
        return exchange
    if not channel.player:
        raise channel.fail(CaseError("cassette", NO_CASSETTE))
    try:
        response = channel.player.play(exchange.outgoing, exchange.kind)
    except CaseError as error:
        # A cassette holds only the last of the attempts at a request.
        if not (retried := channel.attempts.retried_by(exchange)):
            raise channel.fail(error) from None
        exchange.response, exchange.error = retried.response, retried.error
        return exchange
    if response.is_cancelled and exchange.wire:
        exchange.cancelled = response
        channel.report(gaps.cancelled(exchange.outgoing, response))
        return exchange
    channel.report(events.TimeSpent(response.seconds, channel.attribution.call))
    settling.settle(channel, exchange, response)
    if isinstance(exchange.error, ModelError) and exchange.error.is_temporary:  # No SDK should wait to retry.
        exchange.response = replace(response, headers=response.headers | {"x-should-retry": "false"})
    return exchange
