"""Follows the calls that a provider runs itself. Their outcomes come in its replies."""

from dataclasses import replace

from agentbench.channels import events
from agentbench.channels.events import Evidence
from agentbench.channels.sent_results import value_of
from agentbench.channels.state import ChannelState
from agentbench.transcript import Tool
from agentbench.wire import Reply
from agentbench.wire.parts import Json, objects

_RUN_BY_THE_AGENT = ("function", "custom", "namespace")
_FUNCTION_KEYS = {"name", "function", "functionDeclarations", "function_declarations"}


def may_host_tools(body: Json) -> bool:
    """Say whether a request offers a tool that the provider may run itself."""
    for tool in objects(body.get("tools")):
        if kind := tool.get("type"):
            if kind not in _RUN_BY_THE_AGENT:
                return True
        elif "name" not in tool and tool.keys() - _FUNCTION_KEYS:  # Gemini names a tool by its key.
            return True
    config = body.get("toolConfig")  # Bedrock's
    in_config = isinstance(config, dict) and any("systemTool" in t for t in objects(config.get("tools")))
    return in_config or "mcp_servers" in body


def without_repeats(channel: ChannelState, reply: Reply) -> Reply:
    """Leave out the calls that an earlier reply has asked for, and that have now been approved."""
    if not channel.hosted_calls:
        return reply
    return replace(reply, calls=[c for c in reply.calls if not (c.hosted and c.id in channel.hosted_calls)])


def report_outcomes(channel: ChannelState, reply: Reply) -> None:
    """Report what became of a reply's hosted calls. The reply itself must have been reported."""
    for asked in reply.calls:
        if asked.hosted and (call := channel.builder.calls.get(asked)):
            channel.hosted_calls[asked.id] = call
            channel.report(events.ToolsFound([Tool(call.name, call.plugin)]))  # The request may not list it.
            if asked.needs_approval:
                channel.report(events.CallPaused(call))
    for result in reply.hosted_results:
        if not (call := channel.hosted_calls.pop(result.id, None)):
            channel.report(
                events.NotSeen(["calls"], "the provider sent the result of a call that was not seen")
            )
            continue
        channel.report(events.CallRan(call))
        if result.is_error:
            channel.report(events.CallFailed(call, Evidence.ADAPTER, result.content))
        else:
            channel.report(
                events.CallReturned(call, Evidence.ADAPTER, value_of(result.content), result.content)
            )


def report_declined(channel: ChannelState, body: Json) -> None:
    """Report the hosted calls for which a request in the Responses format refuses approval."""
    for item in objects(body.get("input")):
        is_refusal = item.get("type") == "mcp_approval_response" and not item.get("approve")
        if is_refusal and (call := channel.hosted_calls.pop(str(item.get("approval_request_id")), None)):
            channel.report(events.CallDeclined(call))
