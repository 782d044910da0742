"""Sorts a case's HTTP requests into a model's and a tool's, and decides where each one goes."""

from itertools import islice
from typing import Any

from agentbench.channels import answering, endpoints, events, fake_server, gaps, hosted_calls
from agentbench.channels.events import ModelRequest
from agentbench.channels.exchanges import Exchange, Forwarded, Refused
from agentbench.channels.routes import Target, address
from agentbench.channels.state import ChannelState
from agentbench.errors import CaseError, UsageError
from agentbench.wire import Format, ModelError, Request, chat, format_of, history_of
from agentbench.wire.histories import results_in

_NO_RULE_FITS = (
    "No `http:` rule fits it. A `url` has no wildcards: for a part of one, write `{$contains: …}`."
)


def begin(channel: ChannelState, request: Request) -> Exchange:
    """Take an HTTP request. Raise Refused for a tool's request that may not go anywhere."""
    channel.saw_http = True
    wire = format_of(request)
    if not wire and not endpoints.is_for_provider(request):
        return _begin_tool_request(channel, request)
    if channel.routes.redactor:
        endpoints.learn_credentials(request, channel.routes.redactor)
    try:
        with channel.lock:
            return _begin_model_request(channel, request, wire)
    except CaseError as error:
        # No SDK retries a 400.
        status = error.status if isinstance(error, ModelError) and error.status else 400
        return Exchange(request, response=(wire or chat).write_error(status, error.message))


def _begin_model_request(channel: ChannelState, request: Request, wire: Format | None) -> Exchange:
    model = "own" if channel.player and channel.player.holds_unread(request, wire) else channel.routes.model
    if not wire:
        return _begin_other_endpoint(channel, request, model)
    model_request = _read(channel, wire, request.body)
    try:
        outgoing = request if isinstance(model, str) else model.redirect(request, wire)
    except UsageError as error:
        raise channel.fail(CaseError("setup", error.message, hint=error.hint)) from None
    exchange = answering.ask(channel, outgoing, model, model_request, wire)
    if exchange.reply and not exchange.response:
        exchange.response = wire.write_reply(exchange.reply, request.body, request.url)
    if model == "fake" and wire.NAME == "responses" and exchange.response:
        fake_server.store(exchange.response, channel.stored)
    return exchange


def _read(channel: ChannelState, wire: Format, body: dict[str, Any]) -> ModelRequest:
    """Report the tools and results in a request that came as HTTP."""
    request = channel.attribution.request({t.name: channel.attribution.named(t) for t in wire.tools(body)})
    request.results = results_in(history_of(wire, body))
    channel.report(events.ToolsFound(list(request.tools.values())))
    for asked, result in channel.sent_results.pair(request.results):
        channel.report(events.ResultSent(call := channel.builder.calls[asked], result))
        channel.script.results.add(call, result.content)
    hosted_calls.report_declined(channel, body)
    return request


def _begin_other_endpoint(channel: ChannelState, request: Request, model: Target) -> Exchange:
    if model == "fake":
        try:
            return Exchange(request, response=fake_server.answer_other_endpoint(request, channel.stored))
        except CaseError as error:
            raise channel.fail(error) from None
    if endpoints.may_hide_a_reply(request):
        channel.report(gaps.unread_request(request))
    outgoing = endpoints.at_provider_of(model, request)
    stays = outgoing is request
    if stays and not isinstance(model, str) and channel.goes_live and endpoints.lacks_key(request):
        place = address(request.url)[0] + endpoints.path_of(request)
        message = f"the agent asks {place}, which does not follow the model `{model.name}` and has no key"
        hint = "Nothing was sent. Set that provider's key, or give the agent's client another base URL."
        raise channel.fail(CaseError("setup", message, hint=hint))
    exchange = Exchange(outgoing, "model", model="own" if stays else model)
    exchange.request = channel.attribution.request({})
    return answering.from_cassette(channel, exchange)


def _begin_tool_request(channel: ChannelState, request: Request) -> Exchange:
    host, port = address(request.url)
    rule = next((rule for rule in channel.routes.rules if rule.fits(request)), None)
    with channel.lock:
        url = _learn_secrets(channel, request)
        if rule:
            return Exchange(request, response=rule.response)
        if channel.hosts.allows(host, port):
            exchange = Exchange(request, passthrough=True)
            channel.report(Forwarded(exchange, channel.attribution.call))
            return exchange
        if channel.ended or not channel.hosts.records(host, port):
            raise channel.refuse(f"{request.method} {url}", _NO_RULE_FITS if channel.routes.rules else "")
        try:
            return answering.from_cassette(channel, Exchange(request))
        except CaseError as error:
            raise Refused(error.message) from None


def _learn_secrets(channel: ChannelState, request: Request) -> str:
    """Tell the redactor of the keys that a tool sends, and return the URL without them."""
    if not (redactor := channel.routes.redactor):
        return request.url.partition("?")[0]
    for call in islice(channel.builder.calls.values(), channel.spared_calls, None):
        redactor.spare(call.args)
    channel.spared_calls = len(channel.builder.calls)
    redactor.learn_headers(request.headers)
    redactor.fields(request.body)
    return redactor.url(request.url)
