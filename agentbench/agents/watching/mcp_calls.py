"""Sees which MCP tools run, and how they end. Most clients pass an `isError` result on as a success."""

import re
from typing import Any

from agentbench.agents.observation import ToolRun, add_unasked_call
from agentbench.agents.stubs import json_or
from agentbench.agents.watching.arguments import RunArguments
from agentbench.agents.watching.extra_runs import call_in_progress
from agentbench.agents.watching.open_calls import OpenCalls
from agentbench.channels import Channel, events
from agentbench.channels.call_lookup import has_arguments
from agentbench.channels.events import Evidence
from agentbench.intercept.patching import Function
from agentbench.transcript import UNOBSERVED, Call, Tool


class McpCalls:
    """Matches the requests of one conversation's MCP clients with its calls."""

    def __init__(self, channel: Channel, open_calls: OpenCalls) -> None:
        self._channel, self._open_calls = channel, open_calls
        self._served: set[str] = set()  # the ids of the calls for which a request has been sent

    async def call_tool(self, original: Function, session: Any, name: str, *args: Any, **kwargs: Any) -> Any:
        """Run the `call_tool` of the MCP SDK's client, which the frameworks use too."""
        arguments = json_or((args[0] if args else kwargs.get("arguments")) or {}, {})
        outer = self._channel.attribution.inherited_call  # A framework or a function reports on that one.
        with self._channel.lock:
            run = self._run_within(outer, name, arguments) if outer else self._start_run(name, arguments)
        run.ran()
        try:
            result = await original(session, name, *args, **kwargs)
        except Exception as error:
            if not outer:
                run.failed(error)
            raise
        if getattr(result, "isError", False) or getattr(result, "is_error", False):
            texts = [part.text for part in result.content if hasattr(part, "text")]
            run.failed("\n".join(texts) or "The MCP server reported an error.")
        elif run.call and not outer:
            run.returned(_value_of(result))
        return result

    def _run_within(self, outer: Call, name: str, arguments: dict[str, Any]) -> ToolRun:
        """Follow a request from inside a call. It is a side run, unless it is just what the model asked."""
        if outer.name not in self._offered_as(name):
            self._report_side_run(name, arguments, outer)
            return ToolRun()
        if outer.id in self._served or not has_arguments(outer, arguments):
            self._channel.report(events.SideRunSeen(outer.name, outer.plugin, arguments, outer))
        self._served.add(outer.id)
        return ToolRun(outer, self._channel)

    def _start_run(self, name: str, arguments: dict[str, Any]) -> ToolRun:
        if not (call := self._call_for(name, arguments)):
            return ToolRun()
        self._served.add(call.id)
        self._open_calls.taken_by[call.id] = None
        self._channel.report(events.CallStarted(call))
        run = ToolRun(call, self._channel, Evidence.FUNCTION)
        run.received(arguments)
        return run

    def _call_for(self, name: str, arguments: dict[str, Any]) -> Call | None:
        """Find the call that a request serves. Add one if it is sure that no model asked for this run."""
        channel = self._channel
        for each in self._offered_as(name):
            if call := self._open_calls.find(each, RunArguments(arguments, arguments)):
                is_repeat = call.id in self._served and call.error is None
                return add_unasked_call(channel, each, call.plugin, arguments, call) if is_repeat else call
        tool = next((tool for tool in channel.builder.transcript.tools if tool.name == name), None)
        outer = call_in_progress(channel)
        if tool and not outer:
            return add_unasked_call(channel, name, tool.plugin, arguments)
        if not (
            outer and outer.name in self._offered_as(name)
        ):  # Else a client's thread works for that call.
            self._report_side_run(name, arguments, outer)
        return None

    def _report_side_run(self, name: str, arguments: dict[str, Any], outer: Call | None) -> None:
        name = next(iter(self._offered_as(name)), name)
        tool = next(
            (tool for tool in self._channel.builder.transcript.tools if tool.name == name), Tool(name)
        )
        self._channel.report(events.SideRunSeen(name, tool.plugin, arguments, outer))

    def _offered_as(self, name: str) -> list[str]:
        """List the names that may stand for an MCP tool, the shortest first.

        A client may put the server's name before or after it, and replace unusual characters.
        """
        builder, word = self._channel.builder, _words(name)
        names = sorted({t.name for t in builder.transcript.tools} | {c.name for c in builder.calls.values()})
        found = [each for each in names if _words(each).endswith(word)]
        return sorted(found or (each for each in names if _words(each).startswith(word)), key=len)


def _value_of(result: Any) -> Any:
    from agentbench.kernel.mcp.plugin import result_of

    if not hasattr(result, "content"):
        return UNOBSERVED
    return result_of(result.model_dump(mode="json", by_alias=True))


def _words(name: str) -> str:
    return f"_{re.sub(r'[^a-zA-Z0-9]', '_', name)}_"
