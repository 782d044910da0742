"""Keeps the calls that a model has asked for and has had no result of, and watches their functions."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from types import FunctionType
from typing import Any

from agentbench.agents.observation import ToolRun
from agentbench.agents.watching.arguments import RunArguments, can_take
from agentbench.agents.watching.handlers import Handlers
from agentbench.agents.watching.listed import ListedTool
from agentbench.agents.watching.local_tools import LocalTools
from agentbench.agents.watching.namesakes import namesakes
from agentbench.agents.watching.text_calls import is_called_in
from agentbench.channels import Channel, events
from agentbench.channels.events import Evidence
from agentbench.channels.sent_results import value_of
from agentbench.intercept.bad_calls import see_bad_calls
from agentbench.intercept.trampolines import WatchHook, watch
from agentbench.transcript import UNOBSERVED, Call
from agentbench.values import as_list
from agentbench.wire import ToolCall

_PYDANTICS_ERROR = r"\d validation errors? for \w"


class OpenCalls:
    """`follow` listens to the channel. The functions that may serve a call are patched to call `hook`."""

    def __init__(self, channel: Channel, listed: Sequence[ListedTool], hook: WatchHook) -> None:
        self._channel, self._listed, self._hook = channel, listed, hook
        self._calls: list[Call] = []
        self.taken_by: dict[str, FunctionType | None] = {}  # by a call's id; None is an MCP client
        # By a call's id, the function that has run for it with other arguments than the model sent.
        self.changed_by: dict[str, FunctionType] = {}
        self.handlers = Handlers(channel, hook)
        self._named: set[str] = set()  # the listed tools that a reply of this turn has called through text
        self._local_tools = LocalTools(hook)
        self._undo: list[Callable[[], None]] = []

    def follow(self, event: events.ConversationEvent) -> None:
        if type(event) is events.ReplyReceived:
            for asked in event.reply.calls:
                if not asked.hosted:
                    self._add(self._channel.builder.calls[asked])
            if self._listed and not event.request.tools:
                self._expect_text_calls(event.reply.text)
        elif type(event) is events.ResultSent or type(event) is events.CallDeclined:
            self._calls = [call for call in self._calls if call is not event.call]
            if type(event) is events.ResultSent:
                self._close(event.call, event.result.content)
        elif type(event) is events.TurnStarted or type(event) is events.TurnEnded:
            self.end_turn()
            for call in self._calls:
                if not (call.has_ended or call.approval or self._channel.builder.has_tool(call.name)):
                    error = f"There is no function `{call.name}`."
                    self._channel.report(events.CallFailed(call, Evidence.INFERENCE, error))

    def end_turn(self) -> None:
        """Report what the handlers raised, and undo the patches that last for a turn."""
        self.handlers.end_turn()
        self._named.clear()
        while self._undo:
            self._undo.pop()()
        self._local_tools.undo()

    def find(self, name: str, arguments: RunArguments, *, any_arguments: bool = False) -> Call | None:
        """Find the call that code of this name most likely serves."""
        outer, turn = self._channel.attribution.inherited_call, self._channel.builder.turn
        calls = [
            call
            for call in self._calls
            if call.name == name
            and (outer is None or call.parent == outer.id)
            and (not call.has_ended or any(call is own for own in turn.calls))
            and (any_arguments or arguments.may_serve(call))
        ]

        def rank(call: Call) -> tuple[int, ...]:
            is_new = call.id not in self.taken_by and call.id not in self.changed_by
            return arguments.agree_with(call), arguments.likeness(call), is_new, call.round

        return calls[0] if len(calls) == 1 else max(calls, key=rank, default=None)

    def patch_again(self) -> None:
        """Patch the open calls' functions again, since an agent may import a tool just before calling it."""
        for call in self._calls:
            self._patch(call)

    def _add(self, call: Call) -> None:
        self._calls.append(call)
        if self._is_listed(call):
            self._channel.report(events.CallRan(call, False))
        self._patch(call)

    def _expect_text_calls(self, text: str) -> None:
        """Notice if a listed tool that the reply names is called with arguments that it cannot take."""
        for tool in self._listed:
            if tool.name not in self._named and is_called_in(text, tool.name):
                self._named.add(tool.name)
                report = partial(self._on_bad_text_call, tool.name)
                self._undo.append(see_bad_calls(tool.layers[-1].function, report))

    def _on_bad_text_call(self, name: str, error: TypeError) -> None:
        channel, asked = self._channel, ToolCall("", name, "{}")
        if not channel.attribution.call:
            channel.report(events.CallFound(asked, channel.attribution.speaker, None))
            self._reject(channel.builder.calls[asked], error)

    def _close(self, call: Call, text: str) -> None:
        """Work out what the text that went to the model adds to the runs that were seen."""
        self.handlers.end(call, text)
        if call.returned:
            self._keep_text(call, text)
        elif not call.ran and (flaw := _flaw_in(call, self._channel.builder.schema_of(call), text)):
            self._reject(call, flaw)

    def _keep_text(self, call: Call, text: str) -> None:
        """Let checks match the text too, since a function may write JSON, or be only a step of the tool."""
        if call.id not in self.taken_by or call.result_text is not None or call.result is UNOBSERVED:
            return
        if call.result == text:
            self._channel.report(events.CallReturned(call, Evidence.FUNCTION, value_of(text), text))
        elif call.result != value_of(text) and not self._is_listed(call):
            self._channel.report(events.CallReturned(call, Evidence.FUNCTION, call.result, text))

    def _patch(self, call: Call) -> None:
        functions = self._functions_for(call)
        for function in functions:
            if watch(function, self._hook) and not can_take(function, call):
                self._undo.append(see_bad_calls(function, partial(self._on_bad_call, function)))
        if not self._is_listed(call):
            self.handlers.add(call, functions)
            self._local_tools.watch(call.name)

    def _is_listed(self, call: Call) -> bool:
        return any(tool.name == call.name for tool in self._listed)

    def _functions_for(self, call: Call) -> list[FunctionType]:
        listed = [tool.layers[-1].function for tool in self._listed if tool.name == call.name]
        return listed or namesakes.named(call.name)

    def _on_bad_call(self, function: FunctionType, error: TypeError) -> None:
        waiting = [call for call in self._calls if not call.has_ended and not can_take(function, call)]
        if call := next((call for call in waiting if function in self._functions_for(call)), None):
            self._reject(call, error)

    def _reject(self, call: Call, error: TypeError | str) -> None:
        if not (call.ran or call.returned) and call.error is None and self._functions_for(call):
            ToolRun(call, self._channel, Evidence.FUNCTION).rejected(error)


def _flaw_in(call: Call, schema: dict[str, Any], text: str) -> str | None:
    """Say what is wrong with the arguments of a call that the agent has answered without running it."""
    if isinstance(call.args, str) and call.args.lstrip().startswith("{"):  # Other text may be free input.
        return f"The arguments of `{call.name}` are not a valid JSON object."
    if isinstance(call.args, dict):
        for name in as_list(schema.get("required") or []):
            if f"'{name}'" in text and name not in call.args:  # as a KeyError has it
                return f"The arguments of `{call.name}` lack `{name}`."
    return text if re.search(_PYDANTICS_ERROR, text) else None
