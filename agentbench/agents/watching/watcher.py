"""Reports the runs of watched functions as calls, or as the outcomes of the calls that a model asked for."""

import inspect
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from contextvars import ContextVar
from functools import partial
from types import FunctionType
from typing import Any, ClassVar, NamedTuple

from agentbench.agents.import_stubs.calls import is_stubbed
from agentbench.agents.observation import ToolRun, failure
from agentbench.agents.outside.coercion import as_received
from agentbench.agents.watching.arguments import Arguments, arguments_for, can_take
from agentbench.agents.watching.listed import ListedTool
from agentbench.agents.watching.namesakes import namesakes
from agentbench.channels import Channel, events
from agentbench.channels.events import Evidence
from agentbench.intercept.watching import seeing_bad_calls, watch
from agentbench.kernel.scope import holding
from agentbench.transcript import Call, Tool, as_text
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
        self._open: list[Call] = []  # The model asked for these, and has had no result yet.
        self._servers: dict[str, FunctionType | None] = {}  # what took up each call, by the call's id
        self._unfinished: list[Call] = []
        self._patches = ExitStack()  # These last until the turn ends.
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
    def watching(self, *, in_process: bool = True) -> Iterator[None]:
        """Watches during the block, unless the agent's tools run in another process."""
        listeners = self.channel.listeners
        listeners += [self._follow] * in_process
        Watcher.active = self
        try:
            with self._patches:
                yield
        finally:
            Watcher.active = None
            listeners[:] = [listener for listener in listeners if listener != self._follow]
            self._report(events.ToolsFound([tool.described() for tool in self._listed]))

    def take_waiting(self, name: str, arguments: Arguments) -> Call | None:
        """Takes up a call for code that is not a watched function."""
        if call := self._waiting_for(name, arguments):
            self._servers[call.id] = None
            self._report(events.CallStarted(call))
        return call

    def _waiting_for(self, name: str, arguments: Arguments, *, any_arguments: bool = False) -> Call | None:
        """Finds the call that code of this name most likely serves, among those that have no result yet."""
        outer, turn = self.channel.attribution.call, self.channel.builder.turn
        calls = [
            call
            for call in self._open
            if (call.name, call.parent) == (name, outer and outer.id)
            and (not call.has_ended or any(call is own for own in turn.calls))
            and (any_arguments or arguments.may_serve(call))
        ]

        def rank(call: Call) -> tuple[int, ...]:
            is_new = call.id not in self._servers
            return arguments.agree_with(call), arguments.likeness(call), is_new, call.round

        return max(calls, key=rank, default=None)

    def _follow(self, event: events.ConversationEvent) -> None:
        if isinstance(event, events.ReplyReceived):
            for asked in event.reply.calls:
                if not asked.hosted:
                    self._expect(self.channel.builder.calls[asked])
        elif isinstance(event, events.ResultSent | events.CallDeclined):
            self._open = [call for call in self._open if call is not event.call]
            if isinstance(event, events.ResultSent) and _has_broken_json(event.call):
                self._reject(event.call, f"The arguments of `{event.call.name}` are not a valid JSON object.")
        elif isinstance(event, events.TurnStarted | events.TurnEnded):
            self._patches.close()

    def _expect(self, call: Call) -> None:
        self._open.append(call)
        if any(tool.name == call.name for tool in self._listed):
            self._report(events.CallRan(call, False))
        for function in self._functions_for(call):
            if watch(function, _on_call) and not can_take(function, call):
                self._patches.enter_context(seeing_bad_calls(function, partial(self._on_bad_call, function)))

    def _functions_for(self, call: Call) -> list[FunctionType]:
        listed = [tool.layers[-1].function for tool in self._listed if tool.name == call.name]
        return listed or namesakes(call.name)

    def _on_bad_call(self, function: FunctionType, error: TypeError) -> None:
        waiting = [call for call in self._open if not call.has_ended and not can_take(function, call)]
        if call := next((call for call in waiting if function in self._functions_for(call)), None):
            self._reject(call, error)

    def _reject(self, call: Call, error: TypeError | str) -> None:
        if not (call.ran or call.returned) and call.error is None and self._functions_for(call):
            self._report(events.CallRan(call, False))
            self._report(failure(call, Evidence.FUNCTION, error))

    @contextmanager
    def run(self, function: FunctionType, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Iterator[ToolRun]:
        """Surrounds one run of a watched function."""
        with self.channel.lock:  # or two threads could take the same call
            call, is_its_start = self._take(function, args, kwargs)
            frame = self.channel.start_call(call) if is_its_start else nullcontext()
            if call and is_its_start:
                self._unfinished.append(call)
        if call is None:
            yield ToolRun()
            return
        try:
            with frame, holding(_running, _Running(call, function)):
                yield ToolRun(call if is_its_start else None, self.channel, Evidence.FUNCTION)
        except BaseException as error:
            if _NO_FAILURES.isdisjoint(base.__name__ for base in type(error).__mro__):
                self._report(failure(call, Evidence.FUNCTION, error))
            raise
        finally:
            if is_its_start:
                self._unfinished = [other for other in self._unfinished if other is not call]

    def _take(
        self, function: FunctionType, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> tuple[Call | None, bool]:
        """Gives the call that this run belongs to, and whether the run starts it or can only fail it."""
        tool = next((t for t in self._listed if any(x.covers(function, args) for x in t.layers)), None)
        name = tool.name if tool else function.__code__.co_name
        is_own_code = not (tool and tool.is_decorator(function)) or is_stubbed(function, args)
        outer, running = self.channel.attribution.call, _running.get()
        if outer and outer.name == name:
            if is_own_code:
                self._report(events.CallRan(outer))
            if tool and running and running.call is outer and running.function != function:
                self._report(events.CallStarted(outer))  # a decorator of the tool calls it, perhaps again
                return outer, False
            return None, False  # a framework reports this call, or the tool calls its namesake
        arguments = arguments_for(function, args, kwargs)
        call = self._waiting_for(name, arguments, any_arguments=bool(tool))
        is_next_attempt = call is not None and (
            call.id not in self._servers or (self._servers[call.id] is function and not call.returned)
        )
        if tool and not (is_next_attempt and call and not self._is_unfinished(call)):
            call = self._add_call(name, arguments)
        elif not (call and is_next_attempt and (tool or arguments.agree_with(call))):
            return call, False
        self._servers[call.id] = function
        self._report(events.CallRan(call, is_own_code))
        if isinstance(call.args, dict) and call.args.keys() <= arguments.received.keys():
            schema = self.channel.builder.schema_of(call)
            self._report(events.ArgumentsReceived(call, as_received(arguments.received, schema)))
        return call, True

    def _is_unfinished(self, call: Call) -> bool:
        return any(call is other for other in self._unfinished)

    def _add_call(self, name: str, arguments: Arguments) -> Call:
        attribution, asked = self.channel.attribution, ToolCall("", name, as_text(arguments.given))
        parent = attribution.call
        is_parallel = any(other.parent == (parent and parent.id) for other in self._unfinished)
        self._report(events.CallFound(asked, attribution.speaker, parent, is_parallel))
        return self.channel.builder.calls[asked]


def _on_call(
    function: FunctionType, original: FunctionType, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Any:
    if not (watcher := Watcher.active) or not watcher.has_begun:
        return original(*args, **kwargs)
    if inspect.iscoroutinefunction(original):
        return _run_async(watcher, function, original, args, kwargs)
    with watcher.run(function, args, kwargs) as run:
        result = original(*args, **kwargs)
        if not (inspect.isawaitable(result) or isinstance(result, Iterator)):  # their work is yet to come
            run.returned(result)
    return result


async def _run_async(
    watcher: Watcher,
    function: FunctionType,
    original: FunctionType,
    args: tuple[Any, ...],
    kwargs: dict[str, Any],
) -> Any:
    with watcher.run(function, args, kwargs) as run:
        result = await original(*args, **kwargs)
        run.returned(result)
    return result


def _has_broken_json(call: Call) -> bool:
    """Other text may be the input of a tool that takes free text."""
    return isinstance(call.args, str) and call.args.lstrip().startswith("{")


def known_tool(name: str) -> Tool:
    plugin, _, function = name.rpartition(".")
    return Tool(function, plugin or None)
