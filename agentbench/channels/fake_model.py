"""Answers a model request from the case's script."""

from agentbench.channels import events, fake_server, hosted_calls, settling
from agentbench.channels.exchanges import Exchange
from agentbench.channels.state import ChannelState
from agentbench.channels.step_choice import FakeRequest
from agentbench.errors import CaseError
from agentbench.wire import Format, Reply, chat
from agentbench.wire.failures import server_error


def answer(channel: ChannelState, exchange: Exchange, wire: Format) -> Exchange:
    request = exchange.outgoing
    if wire is chat and fake_server.adds_valid_messages(request.body, channel.accepted_messages):
        channel.accepted_messages = list(request.body["messages"])
    elif refusal := fake_server.history_error(wire, request.body, channel.stored):
        exchange.response = wire.write_error(400, refusal.message)
        channel.attempts.fail(exchange, refusal)
        return exchange
    reply = _play_step(channel, exchange, wire)
    if hosted_calls.may_host_tools(request.body):
        reply = _with_hosted_calls(channel, exchange, wire, reply)
    settling.take_reply(channel, exchange, reply, None)
    return exchange


def _with_hosted_calls(channel: ChannelState, exchange: Exchange, wire: Format, step: Reply) -> Reply:
    """Answer with this step and the next ones, for as long as they only call tools that the provider runs."""
    while True:
        exchange.response = wire.write_reply(step, exchange.outgoing.body, exchange.outgoing.url)
        reply = wire.read_reply(exchange.response)
        goes_on = not reply.text and not reply.stop and all(call.hosted for call in reply.calls)
        if not (step.calls and goes_on and channel.script.has_steps_left):
            return reply
        more = _play_step(channel, exchange, wire)
        step = Reply(more.text, step.calls + more.calls)


def _play_step(channel: ChannelState, exchange: Exchange, wire: Format) -> Reply:
    request = exchange.request
    asked = FakeRequest(exchange.outgoing.body, wire, request.agent)
    try:
        answer = channel.script.play(asked, channel.builder.calls, request.tools)
    except CaseError as error:
        raise channel.fail(error) from None
    if isinstance(answer, int):  # It is not kept as the fault, since the agent may be meant to cope with it.
        channel.report(events.ErrorScripted(request, answer))
        message = "the fake model's script says so, and tells SDKs not to retry by themselves"
        raise server_error(wire.write_error(answer, message).body, answer)
    return channel.answer_tool.as_call(answer, request.tools) if channel.answer_tool else answer
