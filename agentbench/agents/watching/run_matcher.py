"""Finds the call that each run of a watched function belongs to."""

import threading
from collections.abc import Sequence
from types import FunctionType
from typing import Any

from agentbench.agents.coercion import as_received
from agentbench.agents.import_stubs.calls import is_stubbed
from agentbench.agents.watching.arguments import RunArguments, arguments_for
from agentbench.agents.watching.extra_runs import ExtraRuns
from agentbench.agents.watching.listed import ListedTool
from agentbench.agents.watching.open_calls import OpenCalls
from agentbench.agents.watching.text_calls import TextCalls
from agentbench.agents.watching.watched_run import WatchedRun, innermost_run
from agentbench.channels import Channel, events
from agentbench.transcript import UNOBSERVED, Call, as_text
from agentbench.wire import ToolCall


class RunMatcher:
    """Matches the runs of one conversation with its calls, and reports those that have none."""

    def __init__(
        self, channel: Channel, listed: Sequence[ListedTool], open_calls: OpenCalls, text_calls: TextCalls
    ) -> None:
        self._channel, self._report, self._listed = channel, channel.report, listed
        self._open_calls, self._text_calls = open_calls, text_calls
        self._extra_runs = ExtraRuns(channel, open_calls)
        self._runs: list[WatchedRun] = []  # These have started calls, and may still be running.
        self._entries: dict[str, WatchedRun] = {}  # the latest run of a tool's own code within each call
        self.is_ending = False  # The last turn is over, and the agent's tasks get a moment to finish.

    def follow(self, event: events.CallStarted | events.CallPaused) -> None:
        """Forget a run that has paused, or has raised and is tried again, since the next is no repeat."""
        earlier = self._entries.get(event.call.id)
        if earlier and (earlier.error or type(event) is events.CallPaused):
            del self._entries[event.call.id]

    def start_run(
        self, function: FunctionType, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> WatchedRun | None:
        """Find the call that this run of a watched function belongs to, or add one for a listed tool."""
        tool = next((tool for tool in self._listed if tool.covers(function, args)), None)
        name = tool.name if tool else function.__code__.co_name
        if not tool and any(other.name == name for other in self._listed):  # Another function is that tool.
            return None
        if (parameters := self._parameters_of(name)) is None:
            return self._open_calls.handlers.start_run(function, args, kwargs)
        is_own_code = not (tool and tool.is_decorator(function)) or is_stubbed(function, args)
        arguments = arguments_for(function, args, kwargs).unpacked(parameters)
        if (outer := self._channel.attribution.inherited_call) and outer.name == name:
            run = self._run_within(outer, function, arguments, is_listed=bool(tool), is_own_code=is_own_code)
        elif not tool:
            return self._run_unlisted(name, function, arguments)
        else:
            call = self._open_calls.find(name, arguments, any_arguments=True)
            if not (call and self._is_due(call, function) and not self._is_running(call)):
                call = self._add_call(name, arguments)
            run = self._start_call(call, function, arguments, is_own_code)
        if run:
            run.is_own_code = is_own_code
        return run

    def _parameters_of(self, name: str) -> set[str] | None:
        """Return the parameters that a tool was offered or called with, or None if there is no such tool."""
        builder = self._channel.builder
        found = [tool.parameters.get("properties") for tool in builder.transcript.tools if tool.name == name]
        found += [call.args for call in builder.turn.calls if call.name == name]
        return {key for each in found if isinstance(each, dict) for key in each} if found else None

    def _run_unlisted(self, name: str, function: FunctionType, arguments: RunArguments) -> WatchedRun | None:
        """Give a run of a function with a tool's name to a waiting call, or note it as a side run."""
        if not (call := self._open_calls.find(name, arguments)):
            self._text_calls.see_run(name)
            if self._is_agents_run and (put_off := self._extra_runs.see_unasked(name, function, arguments)):
                return WatchedRun(self._channel, put_off, function, starts_call=False)
            return None
        is_taken = self._open_calls.taken_by.get(call.id) is function
        if is_taken and (call.returned or self._is_running(call)):
            self._extra_runs.see_repeat(call, arguments.received)
        elif self._is_due(call, function):
            if self._open_calls.changed_by.pop(call.id, None) is function:
                self._extra_runs.see_repeat(call, call.received, call.error)
            if arguments.agree_with(call):
                return self._start_call(call, function, arguments)
            if self._report_received(call, arguments):
                self._open_calls.changed_by[call.id] = function
        # This may be another step of that call, or no part of it.
        return WatchedRun(self._channel, call, function, starts_call=False)

    @property
    def _is_agents_run(self) -> bool:
        """Whether the agent is what runs now. Between turns, the main thread runs the test's own code."""
        is_in_turn = self._channel.builder.turn.reply is None
        return is_in_turn or self.is_ending or threading.current_thread() is not threading.main_thread()

    def _run_within(
        self,
        call: Call,
        function: FunctionType,
        arguments: RunArguments,
        *,
        is_listed: bool,
        is_own_code: bool,
    ) -> WatchedRun | None:
        """Follow a function that runs for a call which a framework or a decorator has started."""
        above = run if (run := innermost_run.get()) and run.call is call else None
        is_entry = is_own_code and not (above and above.is_own_code)
        if is_own_code:
            self._report(events.CallRan(call))
        if is_entry and (earlier := self._entries.get(call.id)) and earlier.function is function:
            if earlier.error is None and is_listed:
                return self._start_call(self._add_call(call.name, arguments), function, arguments)
            if earlier.error is None:
                self._extra_runs.see_repeat(call, arguments.received)
            elif call.error is None:
                self._extra_runs.see_repeat(call, call.received, earlier.error)
            else:  # The transcript knows of the attempt that failed.
                self._report(events.CallStarted(call))
        is_below_decorator = bool(is_listed and above and above.reports and above.function is not function)
        if is_below_decorator:
            self._report(events.CallStarted(call))
        elif not is_entry:
            return None
        run = WatchedRun(self._channel, call, function, starts_call=False, reports=is_below_decorator)
        if is_entry:
            self._entries[call.id] = run
            if is_listed or call.received is UNOBSERVED:
                self._report_received(call, arguments)
        return run

    def _is_due(self, call: Call, function: FunctionType) -> bool:
        """Tell whether the call has not been tried yet, or this function has tried it without a result."""
        taken_by = self._open_calls.taken_by
        return call.id not in taken_by or (taken_by[call.id] is function and not call.returned)

    def _is_running(self, call: Call) -> bool:
        return any(run.call is call and not run.has_returned for run in self._runs)

    def _report_received(self, call: Call, arguments: RunArguments) -> bool:
        """Report the arguments as the call's, if they have its names, and tell whether they do."""
        if not (isinstance(call.args, dict) and call.args.keys() <= arguments.received.keys()):
            return False
        schema = self._channel.builder.schema_of(call)
        self._report(events.ArgumentsReceived(call, as_received(arguments.received, schema)))
        return True

    def _start_call(
        self, call: Call, function: FunctionType, arguments: RunArguments, is_own_code: bool = True
    ) -> WatchedRun:
        self._open_calls.taken_by[call.id] = function
        self._report(events.CallStarted(call))
        self._report(events.CallRan(call, is_own_code))
        self._report_received(call, arguments)
        run = WatchedRun(self._channel, call, function, starts_call=True)
        self._runs = [*(other for other in self._runs if not other.has_returned), run]
        return run

    def _add_call(self, name: str, arguments: RunArguments) -> Call:
        attribution, asked = self._channel.attribution, ToolCall("", name, as_text(arguments.given))
        parent = attribution.inherited_call
        running = [run.call for run in self._runs if not run.has_returned]
        is_parallel = any(other.parent == (parent and parent.id) for other in running)
        self._report(events.CallFound(asked, attribution.speaker, parent, is_parallel))
        return self._channel.builder.calls[asked]
