"""Reports the runs of watched functions as calls, or as the outcomes of the calls that a model asked for."""

import inspect
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from functools import partial
from types import FunctionType, ModuleType
from typing import Any, ClassVar, NamedTuple

from agentbench.agents.event_loop import CaseLoop
from agentbench.agents.import_stubs.calls import is_stubbed
from agentbench.agents.observation import ToolRun, failure
from agentbench.agents.outside.coercion import as_received
from agentbench.agents.watching.arguments import Arguments, arguments_for
from agentbench.agents.watching.generators import followed, followed_async
from agentbench.agents.watching.late_calls import await_late_calls
from agentbench.agents.watching.listed import ListedTool
from agentbench.agents.watching.namesakes import namesakes
from agentbench.agents.watching.open_calls import OpenCalls
from agentbench.agents.watching.unseen_calls import UnseenCalls
from agentbench.channels import Channel, events
from agentbench.channels.events import Evidence
from agentbench.intercept.imports import on_project_import
from agentbench.intercept.watching import watch
from agentbench.kernel.scope import holding
from agentbench.transcript import UNOBSERVED, Call, Tool, as_text
from agentbench.wire import ToolCall

# These pass through a function without being its failure.
_NO_FAILURES = {"KeyboardInterrupt", "GeneratorExit", "GraphBubbleUp"}


class _Running(NamedTuple):
    call: Call
    function: FunctionType


_running: ContextVar[_Running | None] = ContextVar("watched_call", default=None)


class Watcher:
    """Watches the tools of one conversation. `listed` is None if the agent has no `watch`."""

    active: ClassVar["Watcher | None"] = None

    def __init__(self, channel: Channel, listed: Sequence[ListedTool] | None, known: Sequence[str]) -> None:
        self.channel, self._report, self._listed = channel, channel.report, listed or ()
        self._unfinished: list[Call] = []
        self.open_calls = OpenCalls(channel, self._listed, _on_call)
        known_names = [known_tool(name).name for name in known]
        self._unseen_calls = UnseenCalls(channel, self._listed, known_names, _on_call)
        names = [tool.name for tool in self._listed]
        tools = [known_tool(name) for name in dict.fromkeys([*known, *names])]
        covers_all = listed is not None and (not names or all(tool.name in names for tool in tools))
        self._report(events.OutsideAgentStarted(is_watched=covers_all))
        self._report(events.ToolsFound(tools))
        for layer in (layer for tool in self._listed for layer in tool.layers):
            watch(layer.function, _on_call)

    @property
    def has_begun(self) -> bool:
        """What runs before the first turn sets the case up, and is no call."""
        return bool(self.channel.builder.transcript.turns)

    @contextmanager
    def watching(self, loop: CaseLoop | None = None, *, in_process: bool = True) -> Iterator[None]:
        """Watches during the block, unless the agent's tools run in another process."""
        listeners, own = self.channel.listeners, (self.open_calls.follow, self._unseen_calls.follow)
        if in_process:
            listeners += own
            on_project_import(_on_import)
        Watcher.active = self
        try:
            with self.open_calls.turn_patches:
                yield
            if in_process:
                await_late_calls(self.channel, self._listed, loop)
        finally:
            Watcher.active = None
            listeners[:] = [listener for listener in listeners if listener not in own]
            self._report(events.ToolsFound([tool.described() for tool in self._listed]))

    def see_import(self, module: ModuleType) -> None:
        self.open_calls.patch_again()
        for tool in self._listed:
            if tool.layers[-1].function.__code__.co_filename == module.__file__:
                reason = f"the file of `{tool.name}` was imported again, as `{module.__name__}`"
                hint = "Name the module under `watch` as the agent imports it."
                self._report(events.NotSeen(["calls"], reason, hint))

    @contextmanager
    def run(
        self, function: FunctionType, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> Iterator[Callable[[Any], Any]]:
        """Surrounds one run of a watched function. Its result is to be passed through what this yields."""
        with self.channel.lock:  # or two threads could take the same call
            call, is_its_start = self._take(function, args, kwargs)
            frame = self.channel.start_call(call) if is_its_start else nullcontext()
            if call and is_its_start:
                self._unfinished.append(call)
        if call is None:
            yield lambda result: result
            return
        running = _Running(call, function)
        run = ToolRun(call if is_its_start else None, self.channel, Evidence.FUNCTION)
        try:
            with frame, self._inside(running):
                yield partial(self._pass_on, running, run)
        finally:
            if is_its_start:
                self._unfinished = [other for other in self._unfinished if other is not call]

    @contextmanager
    def _inside(self, running: _Running) -> Iterator[None]:
        try:
            with holding(_running, running):
                yield
        except BaseException as error:
            if _NO_FAILURES.isdisjoint(base.__name__ for base in type(error).__mro__):
                self._report(failure(running.call, Evidence.FUNCTION, error))
            raise

    def _pass_on(self, running: _Running, run: ToolRun, result: Any) -> Any:
        """Reports a result. A generator's work is yet to come, so it is followed to its end."""

        @contextmanager
        def step() -> Iterator[None]:
            with self.channel.attribution.frame(running.call.agent, running.call), self._inside(running):
                yield

        if inspect.isasyncgen(result):
            return followed_async(result, step, partial(run.returned, UNOBSERVED))
        if inspect.isawaitable(result):
            return result
        if inspect.isgenerator(result):
            return followed(result, step, partial(run.returned, UNOBSERVED))
        if not isinstance(result, Iterator):
            run.returned(result)
        return result

    def _take(
        self, function: FunctionType, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> tuple[Call | None, bool]:
        """Gives the call that this run belongs to, and whether the run starts it or can only fail it."""
        tool = next((t for t in self._listed if any(x.covers(function, args) for x in t.layers)), None)
        name = tool.name if tool else function.__code__.co_name
        is_own_code = not (tool and tool.is_decorator(function)) or is_stubbed(function, args)
        outer, running = self.channel.attribution.inherited_call, _running.get()
        if outer and outer.name == name:
            if is_own_code:
                self._report(events.CallRan(outer))
            if tool and running and running.call is outer and running.function != function:
                self._report(events.CallStarted(outer))  # a decorator of the tool calls it, perhaps again
                return outer, False
            return None, False  # a framework reports this call, or the tool calls its namesake
        arguments = arguments_for(function, args, kwargs)
        call = self.open_calls.find(name, arguments, any_arguments=bool(tool))
        if not (tool or call):
            self._unseen_calls.see_run(name)
        taken_by = self.open_calls.taken_by
        is_next_attempt = call is not None and (
            call.id not in taken_by or (taken_by[call.id] is function and not call.returned)
        )
        if tool and not (is_next_attempt and call and not self._is_unfinished(call)):
            call = self._add_call(name, arguments)
        elif not (call and is_next_attempt and (tool or arguments.agree_with(call))):
            return call, False  # it may be another step of that call, or no part of it
        taken_by[call.id] = function
        self._report(events.CallRan(call, is_own_code))
        if isinstance(call.args, dict) and call.args.keys() <= arguments.received.keys():
            schema = self.channel.builder.schema_of(call)
            self._report(events.ArgumentsReceived(call, as_received(arguments.received, schema)))
        return call, True

    def _is_unfinished(self, call: Call) -> bool:
        return any(call is other for other in self._unfinished)

    def _add_call(self, name: str, arguments: Arguments) -> Call:
        attribution, asked = self.channel.attribution, ToolCall("", name, as_text(arguments.given))
        parent = attribution.inherited_call
        is_parallel = any(other.parent == (parent and parent.id) for other in self._unfinished)
        self._report(events.CallFound(asked, attribution.speaker, parent, is_parallel))
        return self.channel.builder.calls[asked]


def _on_import(module: ModuleType) -> None:
    namesakes.add(module)
    if Watcher.active:
        Watcher.active.see_import(module)


def _on_call(
    function: FunctionType, original: FunctionType, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Any:
    if not (watcher := Watcher.active) or not watcher.has_begun:
        return original(*args, **kwargs)
    if inspect.iscoroutinefunction(original):
        return _run_async(watcher, function, original, args, kwargs)
    with watcher.run(function, args, kwargs) as pass_on:
        return pass_on(original(*args, **kwargs))


async def _run_async(
    watcher: Watcher,
    function: FunctionType,
    original: FunctionType,
    args: tuple[Any, ...],
    kwargs: dict[str, Any],
) -> Any:
    with watcher.run(function, args, kwargs) as pass_on:
        return pass_on(await original(*args, **kwargs))


def known_tool(name: str) -> Tool:
    plugin, _, function = name.rpartition(".")
    return Tool(function, plugin or None)
