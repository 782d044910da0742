"""Watches the tools that do not exist yet, since the agent defines them anew for each call.

Such a tool's code is a constant of the function that defines it, and is replaced there for one turn.
"""

import inspect
from functools import partial
from operator import is_
from types import CodeType, FunctionType
from typing import Any, NamedTuple

from agentbench.agents.observation import observed_channel
from agentbench.agents.watching.namesakes import defines, made_from, namesakes
from agentbench.agents.watching.watched_run import innermost_run
from agentbench.intercept.trampolines import WatchHook, diverted_code, holder_of, watch, with_copies


class _Replacement(NamedTuple):
    code: CodeType
    original: CodeType


class LocalTools:
    def __init__(self, hook: WatchHook) -> None:
        self._hook = hook
        self._names: set[str] = set()
        self._outer_functions: list[FunctionType] = []
        self._replacements: dict[int, _Replacement] = {}  # by the `id` of the new code

    def watch(self, name: str) -> None:
        """Watch each function of this name that is defined from now on."""
        if name in self._names or not (outer_functions := namesakes.defining(name)):
            return
        self._names.add(name)
        self._outer_functions += with_copies(outer_functions)
        for function in self._functions():
            if function.__code__.co_name != name:  # Within the tool, such a function is only its helper.
                function.__code__ = self._with_watched(name, function.__code__, function.__globals__)

    def undo(self) -> None:
        """Restore the code. A tool that is still alive is watched like any other, since it may run late."""
        for function in self._functions():
            function.__code__ = self._original(function.__code__)
            if function.__code__.co_name in self._names:
                watch(function, self._hook)
        self._names, self._outer_functions, self._replacements = set(), [], {}

    def _functions(self) -> list[FunctionType]:
        """List the outer functions, and those that have been made from new code."""
        made = made_from([replacement.code for replacement in self._replacements.values()])
        return list(dict.fromkeys(self._outer_functions + made))

    def _with_watched(self, name: str, code: CodeType, variables: dict[str, Any]) -> CodeType:
        """Return the code with its local functions of this name diverted, or itself if it has none."""

        def replace(inner: Any) -> Any:
            if type(inner) is not CodeType:
                return inner
            is_tool = inner.co_name == name and inner.co_flags & inspect.CO_NEWLOCALS  # and no class's body
            return self._diverted(inner, variables) if is_tool else self._with_watched(name, inner, variables)

        constants = tuple(map(replace, code.co_consts))
        if all(map(is_, constants, code.co_consts)):
            return code
        return self._note(code.replace(co_consts=constants), code)

    def _diverted(self, code: CodeType, variables: dict[str, Any]) -> CodeType:
        """Divert a tool's code. One function stands for all its closures, so that a second run is noticed."""
        holder = holder_of(code.replace(), variables)  # Runs of the same code would look like live tools.
        self._outer_functions.append(holder)  # The tool may define a sub-agent's tools.
        return self._note(diverted_code(holder, partial(_unless_helper, self._hook)), code)

    def _note(self, new: CodeType, old: CodeType) -> CodeType:
        self._replacements[id(new)] = _Replacement(new, self._original(old))
        return new

    def _original(self, code: CodeType) -> CodeType:
        replacement = self._replacements.get(id(code))
        return replacement.original if replacement else code


def _unless_helper(
    hook: WatchHook,
    function: FunctionType,
    original: FunctionType,
    args: tuple[Any, ...],
    kwargs: dict[str, Any],
) -> Any:
    """Pass a run to the hook, unless it only helps the tool or handler that is running for the call."""
    above, channel = innermost_run.get(), observed_channel()
    call = channel and channel.attribution.inherited_call
    if above and defines(above.function, function):
        call = above.call
    if call and call.name == function.__code__.co_name:
        return original(*args, **kwargs)
    return hook(function, original, args, kwargs)
