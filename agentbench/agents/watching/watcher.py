"""Reports the runs of watched functions as calls, or as the outcomes of the calls that a model asked for."""

import inspect
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from types import FunctionType, ModuleType
from typing import Any, ClassVar

from agentbench.agents.event_loop import CaseLoop
from agentbench.agents.import_stubs.calls import is_stubbed
from agentbench.agents.outside.coercion import as_received
from agentbench.agents.outside.hooks import install_hook
from agentbench.agents.watching.arguments import RunArguments, arguments_for
from agentbench.agents.watching.late_calls import await_late_calls
from agentbench.agents.watching.listed import ListedTool
from agentbench.agents.watching.mcp_calls import call_tool
from agentbench.agents.watching.namesakes import namesakes
from agentbench.agents.watching.open_calls import OpenCalls
from agentbench.agents.watching.text_calls import TextCalls
from agentbench.agents.watching.watched_run import WatchedRun, innermost_run
from agentbench.channels import Channel, events
from agentbench.intercept.imports import on_project_import
from agentbench.intercept.patching import Function
from agentbench.intercept.watched_functions import watch
from agentbench.transcript import Call, Tool, as_text
from agentbench.wire import ToolCall

_FOLLOWED = {
    events.ReplyReceived,
    events.ResultSent,
    events.CallDeclined,
    events.TurnStarted,
    events.TurnEnded,
    events.PythonStarted,
}


class Watcher:
    """Watches the tools of one conversation. `listed` is None if the agent has no `watch`."""

    active: ClassVar["Watcher | None"] = None

    def __init__(self, channel: Channel, listed: Sequence[ListedTool] | None, known: Sequence[str]) -> None:
        self.channel, self._report, self._listed = channel, channel.report, listed or ()
        self._runs: list[WatchedRun] = []  # These have started calls, and may still be running.
        self.open_calls = OpenCalls(channel, self._listed, _on_call)
        names = [tool.name for tool in self._listed]
        self._text_calls = TextCalls(channel, names, [known_tool(name).name for name in known], _on_call)
        tools = [known_tool(name) for name in dict.fromkeys([*known, *names])]
        covers_all = listed is not None and (not names or all(tool.name in names for tool in tools))
        self._report(events.OutsideAgentStarted(is_watched=covers_all))
        self._report(events.ToolsFound(tools))
        for layer in (layer for tool in self._listed for layer in tool.layers):
            watch(layer.function, _on_call)

    @property
    def has_begun(self) -> bool:
        """Whether the first turn has started. What runs before it sets the case up, and is no call."""
        return bool(self.channel.builder.transcript.turns)

    @contextmanager
    def watching(self, loop: CaseLoop | None = None) -> Iterator[None]:
        """Watch the functions of this process during the block."""
        self.channel.listeners.append(self._follow)
        on_project_import(_on_import)
        install_hook("mcp.client.session:ClientSession.call_tool", _on_mcp_call)
        Watcher.active = self
        try:
            yield
            await_late_calls(self.channel, self._listed, loop)
        finally:
            Watcher.active = None
            self.open_calls.end_turn()
            self.channel.listeners.remove(self._follow)
            if self._listed:
                self._report(events.ToolsFound([tool.described() for tool in self._listed]))

    def _follow(self, event: events.ConversationEvent) -> None:
        if type(event) in _FOLLOWED:
            self.open_calls.follow(event)
            self._text_calls.follow(event)

    def see_import(self, module: ModuleType) -> None:
        self.open_calls.patch_again()
        for tool in self._listed:
            if tool.layers[-1].function.__code__.co_filename == module.__file__:
                reason = f"the file of `{tool.name}` was imported again, as `{module.__name__}`"
                hint = "Name the module under `watch` as the agent imports it."
                self._report(events.NotSeen(["calls"], reason, hint))

    def start_run(
        self, function: FunctionType, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> WatchedRun | None:
        """Find the call that this run of a watched function belongs to, or add one for a listed tool."""
        tool = next((tool for tool in self._listed if tool.covers(function, args)), None)
        name = tool.name if tool else function.__code__.co_name
        is_own_code = not (tool and tool.is_decorator(function)) or is_stubbed(function, args)
        if (outer := self.channel.attribution.inherited_call) and outer.name == name:
            if is_own_code:
                self._report(events.CallRan(outer))
            return self._run_below_decorator(outer, function) if tool else None
        arguments = arguments_for(function, args, kwargs)
        call = self.open_calls.find(name, arguments, any_arguments=bool(tool))
        if tool:
            if not (call and self._is_due(call, function) and not self._is_running(call)):
                call = self._add_call(name, arguments)
        elif not call:
            self._text_calls.see_run(name)
            return None
        elif not (self._is_due(call, function) and arguments.agree_with(call)):
            # This may be another step of that call, or no part of it.
            return WatchedRun(self.channel, call, function, starts_call=False)
        self._report(events.CallRan(call, is_own_code))
        return self._start_call(call, function, arguments)

    def _run_below_decorator(self, call: Call, function: FunctionType) -> WatchedRun | None:
        """Return a run if the tool's decorator calls it, perhaps again. Otherwise a framework reports it."""
        outer = innermost_run.get()
        if not outer or outer.call is not call or outer.function is function:
            return None
        self._report(events.CallStarted(call))
        return WatchedRun(self.channel, call, function, starts_call=False)

    def _is_due(self, call: Call, function: FunctionType) -> bool:
        """Tell whether the call has not been tried yet, or this function has tried it without a result."""
        taken_by = self.open_calls.taken_by
        return call.id not in taken_by or (taken_by[call.id] is function and not call.returned)

    def _is_running(self, call: Call) -> bool:
        return any(run.call is call and not run.has_returned for run in self._runs)

    def _start_call(self, call: Call, function: FunctionType, arguments: RunArguments) -> WatchedRun:
        self.open_calls.taken_by[call.id] = function
        if isinstance(call.args, dict) and call.args.keys() <= arguments.received.keys():
            schema = self.channel.builder.schema_of(call)
            self._report(events.ArgumentsReceived(call, as_received(arguments.received, schema)))
        self._report(events.CallStarted(call))
        run = WatchedRun(self.channel, call, function, starts_call=True)
        self._runs = [*(other for other in self._runs if not other.has_returned), run]
        return run

    def _add_call(self, name: str, arguments: RunArguments) -> Call:
        attribution, asked = self.channel.attribution, ToolCall("", name, as_text(arguments.given))
        parent = attribution.inherited_call
        running = [run.call for run in self._runs if not run.has_returned]
        is_parallel = any(other.parent == (parent and parent.id) for other in running)
        self._report(events.CallFound(asked, attribution.speaker, parent, is_parallel))
        return self.channel.builder.calls[asked]


def _on_import(module: ModuleType) -> None:
    namesakes.add(module)
    if Watcher.active:
        Watcher.active.see_import(module)


def _on_call(
    function: FunctionType, original: FunctionType, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Any:
    run = None
    if (watcher := Watcher.active) and watcher.has_begun:
        with watcher.channel.lock:  # Two threads must not take the same call.
            run = watcher.start_run(function, args, kwargs)
    if run is None:
        return original(*args, **kwargs)
    if original.__code__.co_flags & inspect.CO_COROUTINE:
        return run.awaiting(original(*args, **kwargs))
    with run:
        return run.pass_on(original(*args, **kwargs))


async def _on_mcp_call(original: Function, *args: Any, **kwargs: Any) -> Any:
    if (watcher := Watcher.active) and watcher.has_begun:
        return await call_tool(watcher.channel, watcher.open_calls, original, *args, **kwargs)
    return await original(*args, **kwargs)


def known_tool(name: str) -> Tool:
    plugin, _, function = name.rpartition(".")
    return Tool(function, plugin or None)
