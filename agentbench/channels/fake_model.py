"""Answers a model request from the case's script."""

from agentbench.channels import events, fake_server, settling
from agentbench.channels.exchanges import Exchange
from agentbench.channels.state import ChannelState
from agentbench.channels.step_choice import FakeRequest
from agentbench.errors import CaseError
from agentbench.wire import Format, Reply


def answer(channel: ChannelState, exchange: Exchange, wire: Format) -> Exchange:
    request = exchange.outgoing
    if refusal := fake_server.history_error(wire, request.body, channel.stored):
        exchange.response = wire.write_error(400, refusal.message)
        channel.attempts.fail(exchange, refusal)
        return exchange
    reply = _play_step(channel, exchange, wire)
    if fake_server.may_host_tools(request.body):
        reply, exchange.response = fake_server.with_hosted_calls(
            reply,
            wire,
            request,
            lambda: _play_step(channel, exchange, wire) if channel.script.has_steps_left else None,
        )
    settling.take_reply(channel, exchange, reply, None)
    return exchange


def _play_step(channel: ChannelState, exchange: Exchange, wire: Format) -> Reply:
    request = exchange.request
    asked = FakeRequest(exchange.outgoing.body, wire, request.agent)
    try:
        answer = channel.script.play(asked, channel.builder.calls, request.tools)
    except CaseError as error:
        raise channel.fail(error) from None
    if isinstance(answer, int):  # it is not kept as the fault: the agent may be meant to cope with it
        channel.report(events.ErrorScripted(request, answer))
        return wire.read_reply(wire.write_error(answer, "the fake model's script says so"))  # raises
    return channel.answer_tool.as_call(answer, request.tools) if channel.answer_tool else answer
