"""Takes in the response to a request: reports and prices its reply, or notes its failure."""

from agentbench.channels import endpoints, events, gaps, hosted_calls
from agentbench.channels.exchanges import Exchange
from agentbench.channels.state import ChannelState
from agentbench.wire import ModelError, Reply, Response, chat
from agentbench.wire.histories import has_stored_history
from agentbench.wire.urls import endpoint_of


def settle(channel: ChannelState, exchange: Exchange, response: Response) -> None:
    exchange.response = response
    if exchange.kind == "http" and channel.routes.redactor:
        channel.routes.redactor.fields(response.body)  # It learns the keys that the server hands out.
    if exchange.kind == "model":
        try:
            answered = _read_reply(channel, exchange, response)
        except ModelError as error:
            _note_failure(channel, exchange, error)
            return
        if answered:
            _charge(channel, *answered, response)


def _read_reply(
    channel: ChannelState, exchange: Exchange, response: Response
) -> tuple[Exchange, Reply] | None:
    """Return the exchange that a response answers and its reply, if any. Raise ModelError for a failure.

    That is an earlier exchange if the provider made the reply in the background.
    """
    request, body = exchange.outgoing, response.body if isinstance(response.body, dict) else {}
    is_pending = body.get("status") in ("queued", "in_progress")
    if not exchange.wire and response.status < 400:
        if body and endpoints.is_compaction(request):
            from agentbench.wire.responses_reading import read_usage

            return exchange, read_usage(body)
        fetched = endpoints.response_id(request)
        if is_pending or fetched not in channel.in_background:
            return None
        exchange = channel.in_background.pop(fetched)
    elif is_pending and exchange.wire and request.body.get("background") and body.get("id"):
        channel.in_background[body["id"]] = exchange
        return None
    return exchange, (exchange.wire or chat).read_reply(response)


def _note_failure(channel: ChannelState, exchange: Exchange, error: ModelError) -> None:
    model = exchange.model
    if error.is_empty_account:  # As the case's fault, it stops the agent's retries too.
        channel.fail(error)
    elif error.kind == "auth" and not isinstance(model, str) and model.key_variable:
        error.hint = f"Check the key in {model.key_variable}, in the environment or in `.env`."
    if error.is_bad_call:
        channel.report(gaps.REJECTED)
    if error.is_filtered:  # The request has its answer, and the agent has to cope with it.
        exchange.error = error
    else:
        channel.attempts.fail(exchange, error)


def _charge(channel: ChannelState, exchange: Exchange, reply: Reply, response: Response) -> None:
    if response.first_token_seconds is not None:
        channel.report(events.FirstTokenCame(response.first_token_seconds))
    meter, url = channel.routes.meter, exchange.outgoing.url
    reply.model = reply.model or endpoint_of(url).model or None  # Bedrock's replies do not name it.
    is_live = channel.goes_live and not exchange.is_reused
    cost = meter.cost(exchange.model, url, reply, response, live=is_live) if meter else None
    take_reply(channel, exchange, reply, cost, response.seconds)


def take_reply(
    channel: ChannelState, exchange: Exchange, reply: Reply, cost: float | None, seconds: float = 0.0
) -> None:
    """Report a reply, whether it came from the fake model, a cassette or the network."""
    exchange.reply, request = reply, exchange.request
    reply = channel.answer_tool.as_said(reply) if channel.answer_tool else reply
    for mended in channel.attempts.succeed(exchange):
        if mended.response and mended.response.loss == "timeout":
            channel.report(gaps.timed_out(mended.outgoing))
    if request.results is not None and (own := [call for call in reply.calls if not call.hosted]):
        older = [] if has_stored_history(exchange.outgoing.body) else request.results
        channel.sent_results.expect(own, older)
    if reply.tools:
        channel.report(events.ToolsFound(reply.tools))
    new = hosted_calls.without_repeats(channel, reply)
    channel.report(events.ReplyReceived(request, new, cost, reply.stop or "done", seconds))
    hosted_calls.report_outcomes(channel, reply)
    for part in reply.unread:
        channel.report(gaps.unread_part(part))
    if reply.has_unlisted_calls:
        channel.report(gaps.UNLISTED)
