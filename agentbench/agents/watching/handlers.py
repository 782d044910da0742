"""Sees the exceptions of a tool whose function has another name, such as `handle_refund` or `Refund.run`.

A function that looks like a call's handler may be something else, so its run can only fail the call.
"""

import re
from traceback import walk_tb
from types import FunctionType
from typing import Any, NamedTuple

from agentbench.agents.observation import ToolRun
from agentbench.agents.watching.arguments import RunArguments, arguments_for
from agentbench.agents.watching.namesakes import defines, namesakes
from agentbench.agents.watching.watched_run import WatchedRun, innermost_run
from agentbench.channels import Channel
from agentbench.channels.events import Evidence
from agentbench.channels.sent_results import value_of
from agentbench.intercept.trampolines import WatchHook, watch
from agentbench.redaction.names import snake
from agentbench.transcript import Call

_REPORTS_TROUBLE = r"(?i)error|exception|fail|wrong|sorry|unable|unavailable|could ?n|try again"


class _OpenCall(NamedTuple):
    call: Call
    functions: set[FunctionType]
    runs: list[WatchedRun]


class Handlers:
    """Follows the likely handlers of the open calls that no function is named after."""

    def __init__(self, channel: Channel, hook: WatchHook) -> None:
        self._channel, self._hook = channel, hook
        self._open: dict[str, _OpenCall] = {}  # by the call's id

    def add(self, call: Call, named: list[FunctionType]) -> None:
        """Watch a call's handlers, unless a function with its name is more than the helper of one."""
        if any("<locals>" not in function.__code__.co_qualname for function in named):
            return  # That one is no helper, so the search of all the project's functions is saved.
        functions = namesakes.similar(call.name, _names_in(call))
        if not all(any(defines(outer, function) for outer in functions) for function in named):
            return
        if functions := [function for function in functions if watch(function, self._hook)]:
            self._open.setdefault(call.id, _OpenCall(call, set(), [])).functions.update(functions)

    def start_run(
        self, function: FunctionType, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> WatchedRun | None:
        """Follow only the outermost handler of a call, since what that one catches is no failure."""
        outer, above = self._channel.attribution.inherited_call, innermost_run.get()
        waiting = [each for each in self._open.values() if function in each.functions]
        waiting = [each for each in waiting if each.call.parent == (outer and outer.id)]
        if not waiting or (above and above.call is not outer):
            return None
        arguments = arguments_for(function, args, kwargs)
        if not (fitting := [each for each in waiting if _may_handle(arguments, each.call)]):
            return None
        call, _, runs = max(fitting, key=lambda each: (arguments.likeness(each.call), not each.runs))
        runs.append(WatchedRun(self._channel, call, function, starts_call=False, reports=False))
        return runs[-1]

    def end(self, call: Call, text: str = "") -> None:
        """Fail the call if a handler raised, unless the agent seems to have got over that."""
        found = self._open.pop(call.id, None)
        if not found or call.id in self._channel.builder.started:  # A framework has seen the real tool.
            return
        for run in reversed(found.runs):
            if not (error := run.raised):
                continue
            is_quoted = " " in str(error) and str(error) in text
            if is_quoted or (run is found.runs[-1] and _ends_the_call(run, error, text)):
                ToolRun(call, self._channel, Evidence.FUNCTION).failed(error)
                return

    def end_turn(self) -> None:
        for each in list(self._open.values()):
            self.end(each.call)


def _ends_the_call(run: WatchedRun, error: BaseException, text: str) -> bool:
    """Tell a tool that raised from a helper, such as a look into a cache, after which the agent went on."""
    if f"_{snake(run.call.name)}_" in f"_{snake(run.function.__qualname__)}_":
        return True
    callers = (frame.f_code for frame, _ in walk_tb(error.__traceback__))
    is_from_a_table = not any(run.function.__name__ in code.co_names for code in callers)
    return is_from_a_table or not text or _reports_trouble(text)


def _reports_trouble(text: str) -> bool:
    match value_of(text):
        case {"success": False} | {"ok": False}:
            return True
        case dict(fields):  # An empty field, such as `"error": null`, reports nothing.
            text = str({name: value for name, value in fields.items() if value})
    return bool(re.search(_REPORTS_TROUBLE, text))


def _names_in(call: Call) -> frozenset[str]:
    return frozenset(call.args if isinstance(call.args, dict) else ())


def _may_handle(arguments: RunArguments, call: Call) -> bool:
    """Tell whether these are the call's arguments. A function that is also given its name only dispatches."""
    own = arguments.unpacked(_names_in(call))
    others = [value for name, value in arguments.received.items() if name not in _names_in(call)]
    return own.may_serve(call) and own.agree_with(call) and call.name not in others
