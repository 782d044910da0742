"""Keeps the calls that a model has asked for and has had no result of, and watches their functions."""

from collections.abc import Callable, Sequence
from functools import partial
from types import FunctionType

from agentbench.agents.observation import ToolRun
from agentbench.agents.watching.arguments import RunArguments, can_take
from agentbench.agents.watching.listed import ListedTool
from agentbench.agents.watching.namesakes import namesakes
from agentbench.channels import Channel, events
from agentbench.channels.events import Evidence
from agentbench.intercept.watched_functions import WatchHook, see_bad_calls, watch
from agentbench.transcript import Call


class OpenCalls:
    """`follow` listens to the channel. The functions that may serve a call are patched to call `hook`."""

    def __init__(self, channel: Channel, listed: Sequence[ListedTool], hook: WatchHook) -> None:
        self._channel, self._listed, self._hook = channel, listed, hook
        self._calls: list[Call] = []
        self.taken_by: dict[str, FunctionType | None] = {}  # by a call's id; None is an MCP client
        # By a call's id, the function that has run for it with other arguments than the model sent.
        self.changed_by: dict[str, FunctionType] = {}
        self._undo: list[Callable[[], None]] = []

    def follow(self, event: events.ConversationEvent) -> None:
        if type(event) is events.ReplyReceived:
            for asked in event.reply.calls:
                if not asked.hosted:
                    self._add(self._channel.builder.calls[asked])
        elif type(event) is events.ResultSent or type(event) is events.CallDeclined:
            self._calls = [call for call in self._calls if call is not event.call]
            if type(event) is events.ResultSent and _has_broken_json(event.call):
                self._reject(event.call, f"The arguments of `{event.call.name}` are not a valid JSON object.")
        elif type(event) is events.TurnStarted or type(event) is events.TurnEnded:
            self.end_turn()

    def end_turn(self) -> None:
        """Undo the patches that notice calls with the wrong arguments."""
        while self._undo:
            self._undo.pop()()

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
        if any(tool.name == call.name for tool in self._listed):
            self._channel.report(events.CallRan(call, False))
        self._patch(call)

    def _patch(self, call: Call) -> None:
        for function in self._functions_for(call):
            if watch(function, self._hook) and not can_take(function, call):
                self._undo.append(see_bad_calls(function, partial(self._on_bad_call, function)))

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


def _has_broken_json(call: Call) -> bool:
    """Tell whether the arguments start like JSON but are none. Other text may be a tool's free input."""
    return isinstance(call.args, str) and call.args.lstrip().startswith("{")
