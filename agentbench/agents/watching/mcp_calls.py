"""Sees how the calls of MCP tools end. Most clients pass an `isError` result on as if it were a success."""

import re
from collections.abc import Callable
from typing import Any

from agentbench.agents.observation import ToolRun
from agentbench.agents.outside.hooks import install_hook
from agentbench.agents.watching.arguments import Arguments
from agentbench.agents.watching.watcher import Watcher
from agentbench.channels import events
from agentbench.channels.events import Evidence
from agentbench.transcript import UNOBSERVED


async def _call_tool(
    original: Callable[..., Any], session: Any, name: str, arguments: Any = None, *args: Any, **kwargs: Any
) -> Any:
    run, is_whole_call = _run_of(name, arguments or {})
    run.ran()
    try:
        result = await original(session, name, arguments, *args, **kwargs)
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


def _run_of(name: str, arguments: dict[str, Any]) -> tuple[ToolRun, bool]:
    """Finds the call that this request serves, and tells whether no framework or function reports on it."""
    if not (watcher := Watcher.active) or not watcher.has_begun:
        return ToolRun(), False
    channel = watcher.channel
    if outer := channel.attribution.inherited_call:
        return ToolRun(outer if _is_name_for(outer.name, name) else None, channel), False
    names = [call.name for call in channel.builder.calls.values() if _is_name_for(call.name, name)]
    for each in sorted(set(names), key=len):
        if call := watcher.open_calls.find(each, Arguments(arguments, arguments)):
            watcher.open_calls.taken_by[call.id] = None
            channel.report(events.CallStarted(call))
            return ToolRun(call, channel, Evidence.FUNCTION), True
    return ToolRun(), False


def _is_name_for(offered: str, name: str) -> bool:
    """A client may put the server's name in front, and replace characters that models do not take."""
    offered, name = (re.sub(r"[^a-zA-Z0-9]", "_", each) for each in (offered, name))
    return offered == name or offered.endswith(f"_{name}")


def watch_mcp_clients() -> None:
    """Hooks the MCP SDK's client, which the frameworks use too, once the user's code imports it."""
    install_hook("mcp.client.session:ClientSession.call_tool", _call_tool)
