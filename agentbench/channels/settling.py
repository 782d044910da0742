"""Takes in the response to a request: reports and prices its reply, or notes its failure."""

from agentbench.channels import events, replies
from agentbench.channels.exchanges import Exchange
from agentbench.channels.state import ChannelState
from agentbench.wire import ModelError, Reply, Response
from agentbench.wire.formats import model_in


def settle(channel: ChannelState, exchange: Exchange, response: Response) -> None:
    exchange.response = response
    if exchange.kind == "http" and channel.routes.redactor:
        channel.routes.redactor.fields(response.body)
    if exchange.kind == "model":
        try:
            answered = channel.replies.read(exchange, response)
        except ModelError as error:
            _note_failure(channel, exchange, error)
            return
        if answered:
            _charge(channel, *answered, response)


def _note_failure(channel: ChannelState, exchange: Exchange, error: ModelError) -> None:
    model = exchange.model
    if error.is_empty_account:  # so that the agent's retries do not leave
        channel.fail(error)
    elif error.kind == "auth" and not isinstance(model, str) and model.key_variable:
        error.hint = f"Check the key in {model.key_variable}, in the environment or in `.env`."
    if error.is_bad_call:
        channel.report(replies.REJECTED)
    if error.is_filtered:  # the request has its answer, and it is up to the agent to cope
        exchange.error = error
    else:
        channel.attempts.fail(exchange, error)


def _charge(channel: ChannelState, exchange: Exchange, reply: Reply, response: Response) -> None:
    if response.first_token_seconds is not None:
        channel.report(events.FirstTokenCame(response.first_token_seconds))
    meter, url = channel.routes.meter, exchange.outgoing.url
    reply.model = reply.model or model_in(url)
    cost = (
        meter.cost(exchange.model, url, reply, response, live=not (channel.player or exchange.is_reused))
        if meter
        else None
    )
    take_reply(channel, exchange, reply, cost, response.seconds)


def take_reply(
    channel: ChannelState, exchange: Exchange, reply: Reply, cost: float | None, seconds: float = 0.0
) -> None:
    exchange.reply, request = reply, exchange.request
    reply = channel.answer_tool.as_said(reply) if channel.answer_tool else reply
    for mended in channel.attempts.succeed(exchange):
        if mended.response and mended.response.loss == "timeout":
            channel.report(replies.timed_out(mended.outgoing))
    own = [call for call in reply.calls if not call.hosted]
    if own and exchange.wire and request.results is not None:
        is_stored = exchange.wire.has_stored_history(exchange.outgoing.body)
        channel.sent_results.expect(own, [] if is_stored else request.results)
    for event in channel.replies.events_of(request, reply, cost, seconds):
        channel.report(event)
