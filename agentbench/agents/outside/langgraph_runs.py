"""Finds the call for a run of a LangChain tool. A graph's own code may run a tool too, and more than once."""

from typing import Any

from agentbench.agents.observation import add_unasked_call, matching_call
from agentbench.channels import Channel, events
from agentbench.channels.call_lookup import has_arguments
from agentbench.transcript import Call, Tool


def call_for_run(id: str | None, name: str, tool_input: Any, channel: Channel) -> Call | None:
    """Return the model's call that the run serves, or else a new one. One inside a tool is a side run."""
    outer = channel.attribution.call
    call = (
        _waiting_call(channel, name, tool_input)
        if id is None
        else matching_call(channel, id, name, tool_input)
    )
    if call and call is not outer and call.ran and call.error is None:  # as when a node is run again
        return add_unasked_call(channel, name, None, call.args, beside=call)
    if call or (outer and outer.name == name):  # A tool may wrap another of the same name.
        return call
    if not outer:
        channel.report(events.ToolsFound([Tool(name)]))
    return add_unasked_call(channel, name, None, tool_input)


def _waiting_call(channel: Channel, name: str, tool_input: Any) -> Call | None:
    """Find the call that a dispatcher runs without passing on its id, and perhaps with other arguments."""
    builder, outer = channel.builder, channel.attribution.call

    def is_alike(call: Call) -> bool:
        return isinstance(tool_input, dict) and has_arguments(call, tool_input)

    def is_due(call: Call) -> bool:
        if call.error is not None:
            return is_alike(call) and builder.may_be_retried(call)
        is_new = call.id not in builder.started and call.approval is None
        return (is_new or call.approval == "waiting") and not call.has_ended

    own = [call for call in builder.calls.values() if (call.name, call.parent) == (name, outer and outer.id)]
    return max(filter(is_due, own), key=lambda call: (is_alike(call), call.error is None), default=None)
