"""Sees how the calls of MCP tools end. Most clients pass an `isError` result on as if it were a success."""

import re
from typing import Any

from agentbench.agents.observation import ToolRun
from agentbench.agents.watching.arguments import RunArguments
from agentbench.agents.watching.open_calls import OpenCalls
from agentbench.channels import Channel, events
from agentbench.channels.events import Evidence
from agentbench.intercept.patching import Function
from agentbench.transcript import UNOBSERVED


async def call_tool(
    channel: Channel, calls: OpenCalls, original: Function, session: Any, name: str, *args: Any, **kwargs: Any
) -> Any:
    """Run the `call_tool` of the MCP SDK's client, which the frameworks use too."""
    run, is_whole_call = _run_of(channel, calls, name, (args[0] if args else kwargs.get("arguments")) or {})
    run.ran()
    try:
        result = await original(session, name, *args, **kwargs)
    except Exception as error:
        if is_whole_call:
            run.failed(error)
        raise
    if getattr(result, "isError", False) or getattr(result, "is_error", False):
        texts = [part.text for part in result.content if hasattr(part, "text")]
        run.failed("\n".join(texts) or "The MCP server reported an error.")
    elif is_whole_call:
        run.returned(UNOBSERVED)  # the agent makes a text of it, which the next request shows
    return result


def _run_of(channel: Channel, calls: OpenCalls, name: str, arguments: dict[str, Any]) -> tuple[ToolRun, bool]:
    """Find the call that this request serves, and tell whether no framework or function reports on it."""
    if outer := channel.attribution.inherited_call:
        return ToolRun(outer if _is_name_for(outer.name, name) else None, channel), False
    names = [call.name for call in channel.builder.calls.values() if _is_name_for(call.name, name)]
    for each in sorted(set(names), key=len):
        if call := calls.find(each, RunArguments(arguments, arguments)):
            calls.taken_by[call.id] = None
            channel.report(events.CallStarted(call))
            return ToolRun(call, channel, Evidence.FUNCTION), True
    return ToolRun(), False


def _is_name_for(offered: str, name: str) -> bool:
    """Compare names, allowing for a client that adds the server's name and replaces unusual characters."""
    offered, name = (re.sub(r"[^a-zA-Z0-9]", "_", each) for each in (offered, name))
    return offered == name or offered.endswith(f"_{name}")
