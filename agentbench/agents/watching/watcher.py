"""Reports the runs of watched functions as calls, or as the outcomes of the calls that a model asked for."""

import inspect
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from types import FunctionType, ModuleType
from typing import Any, ClassVar

from agentbench.agents.event_loop import CaseLoop
from agentbench.agents.outside.hooks import install_hook
from agentbench.agents.watching.late_calls import await_late_calls
from agentbench.agents.watching.listed import ListedTool
from agentbench.agents.watching.mcp_calls import McpCalls
from agentbench.agents.watching.namesakes import namesakes
from agentbench.agents.watching.open_calls import OpenCalls
from agentbench.agents.watching.run_matcher import RunMatcher
from agentbench.agents.watching.text_calls import TextCalls
from agentbench.channels import Channel, events
from agentbench.intercept.imports import on_project_import
from agentbench.intercept.patching import Function
from agentbench.intercept.trampolines import watch
from agentbench.transcript import Tool

_FOLLOWED = {
    events.ReplyReceived,
    events.ResultSent,
    events.CallDeclined,
    events.TurnStarted,
    events.TurnEnded,
    events.PythonStarted,
}

# The functions that have these tools' names are patched already, which lasts from case to case.
_patched_names: set[str] = set()


class Watcher:
    """Watches the tools of one conversation. `listed` is None if the agent has no `watch`."""

    active: ClassVar["Watcher | None"] = None

    def __init__(self, channel: Channel, listed: Sequence[ListedTool] | None, known: Sequence[str]) -> None:
        self.channel, self._report, self._listed = channel, channel.report, listed or ()
        self.open_calls = OpenCalls(channel, self._listed, _on_call)
        self.mcp_calls = McpCalls(channel, self.open_calls)
        names = [tool.name for tool in self._listed]
        self.text_calls = TextCalls(channel, names, [known_tool(name).name for name in known], _on_call)
        self.runs = RunMatcher(channel, self._listed, self.open_calls, self.text_calls)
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
        _patch_namesakes(self.channel.builder.transcript.tools)
        Watcher.active = self
        try:
            yield
            self.runs.is_ending = True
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
            self.text_calls.follow(event)
        elif type(event) is events.ToolsFound:
            _patch_namesakes(event.tools)
        elif type(event) is events.CallStarted or type(event) is events.CallPaused:
            self.runs.follow(event)

    def see_import(self, module: ModuleType) -> None:
        _patch_namesakes(self.channel.builder.transcript.tools)
        self.open_calls.patch_again()
        for tool in self._listed:
            if tool.layers[-1].function.__code__.co_filename == module.__file__:
                reason = f"the file of `{tool.name}` was imported again, as `{module.__name__}`"
                hint = "Name the module under `watch` as the agent imports it."
                self._report(events.NotSeen(["calls"], reason, hint))


def see_text_call(name: str) -> None:
    """Say that a framework is about to run a tool that the model asked for through text or code."""
    if (watcher := Watcher.active) and watcher.has_begun:
        watcher.text_calls.see_framework_run(name)


def _patch_namesakes(tools: list[Tool]) -> None:
    """Watch the functions that may be these tools, since the agent may run one without a call."""
    for tool in tools:
        if tool.name not in _patched_names:
            _patched_names.add(tool.name)
            for function in namesakes.named(tool.name, with_local=False):
                watch(function, _on_call)


def _on_import(module: ModuleType) -> None:
    watcher = Watcher.active
    with watcher.channel.lock if watcher else nullcontext():  # Parallel tools may import modules.
        namesakes.add(module)
        _patched_names.clear()
        if watcher:
            watcher.see_import(module)


def _on_call(
    function: FunctionType, original: FunctionType, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Any:
    run = None
    if (watcher := Watcher.active) and watcher.has_begun:
        with watcher.channel.lock:  # Two threads must not take the same call.
            run = watcher.runs.start_run(function, args, kwargs)
    if run is None:
        return original(*args, **kwargs)
    if original.__code__.co_flags & inspect.CO_COROUTINE:
        return run.awaiting(original(*args, **kwargs))
    with run:
        return run.pass_on(original(*args, **kwargs))


async def _on_mcp_call(original: Function, *args: Any, **kwargs: Any) -> Any:
    if (watcher := Watcher.active) and watcher.has_begun:
        return await watcher.mcp_calls.call_tool(original, *args, **kwargs)
    return await original(*args, **kwargs)


def known_tool(name: str) -> Tool:
    plugin, _, function = name.rpartition(".")
    return Tool(function, plugin or None)
