"""Holds the names in the rules against the tools and arguments in the logs.

A misspelt name matches nothing, so its rule would always pass. But so does the name of a tool that the agent
rightly never called, and that may be close to another, as `lock_account` is to `block_account`. A name is
therefore a mistake only if the logs show that it is one.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from agentbench.checks import Expect
from agentbench.checks.call_matching import is_named
from agentbench.checks.matchers.base import matcher_hint
from agentbench.checks.name_validation import guarded_arguments, parameters_of
from agentbench.errors import KeyPath, did_you_mean
from agentbench.logs.playback import tools_of
from agentbench.logs.records import Log
from agentbench.transcript import Tool
from agentbench.values import show
from agentbench.wire import arguments_of

_MOST_ARGUMENTS = 1000  # A tool may take keys of any name.
_SHORTEST_MISSPELT = 4  # Shorter names often differ in one letter.


class Unknown(NamedTuple):
    """Describes a name in a rule that no log has."""

    path: KeyPath  # It starts within `calls`.
    message: str
    is_mistake: bool
    tool: str = ""  # It is set if the name is a tool's.


class LoggedNames:
    """Collects the tools that logs offer or call, and the arguments of those that the rules name."""

    def __init__(self, always: Expect, declared: Iterable[str]) -> None:
        self._calls, self._named = always.calls, always.tool_names
        self._guarded = list(guarded_arguments(always.calls)) if always.calls else []
        self._tools = {name: Tool(name) for name in declared}
        self._offered: set[str] = set()  # A log has these in its list of all the agent's tools.
        self._ruled: set[str] = set()  # A rule looks at the arguments of these tools.
        self._closed: set[str] = set()  # A schema lists all the arguments of these.
        # Each argument has whether it was ever a list or a mapping, or None if it was only declared.
        self._arguments: dict[str, dict[str, bool | None]] = defaultdict(dict)

    def add(self, log: Log) -> None:
        self._offered.update(log.tools)
        for name, tool in tools_of(log, self._named).items():
            self._tools[name] = tool
            if any(is_named(tool, guard[1]) for guard in self._guarded):
                self._ruled.add(name)
                self._add_schema(name, tool)
        for call in log.calls:
            if call.name in self._ruled and isinstance(given := arguments_of(call.arguments), dict):
                known = self._arguments[call.name]
                for key in given if len(known) < _MOST_ARGUMENTS else given.keys() & known.keys():
                    known[key] = known.get(key) or isinstance(given[key], list | dict)

    def _add_schema(self, name: str, tool: Tool) -> None:
        if isinstance(properties := tool.parameters.get("properties"), dict):
            self._arguments[name] = dict.fromkeys(properties) | self._arguments[name]
            if parameters_of([tool]) is not None:
                self._closed.add(name)

    def unknown(self) -> Iterator[Unknown]:
        if not self._calls:
            return
        named = [(path + pattern.name_at, pattern.name) for path, pattern in self._calls.patterns()]
        named += [(("among", index), name) for index, name in enumerate(self._calls.among or ())]
        for path, name in named:
            if not self._logged_as(name):
                yield self._unknown_tool(path, name)
        for guard in self._guarded:
            yield from self._unknown_argument(*guard)

    def _logged_as(self, name: str) -> list[str]:
        return [logged for logged, tool in self._tools.items() if is_named(tool, name)]

    def _unknown_tool(self, path: KeyPath, name: str) -> Unknown:
        message = f"no log offered or called `{name}`."
        if not (meant := _meant_by(name, (end for tool in self._tools for end in _endings(tool)))):
            return Unknown(path, message, False, name)
        is_mistake = _has_same_letters(name, meant) or any(meant in _endings(tool) for tool in self._offered)
        hint = f"Did you mean `{meant}`?" + " If not, declare the tool under `agent`." * is_mistake
        return Unknown(path, f"{message} {hint}", is_mistake, name)

    def _unknown_argument(self, path: KeyPath, tool: str, argument: str, matcher: Any) -> Iterator[Unknown]:
        logged = self._logged_as(tool)
        known = [key for name in logged for key in self._arguments[name]]
        if argument in known:
            is_nested = {self._arguments[name].get(argument) for name in logged} - {None}
            if is_nested == {False} and (hint := matcher_hint(matcher)):
                message = f"`{argument}` of `{tool}` is a single value, which never equals {show(matcher)}."
                yield Unknown(path, f"{message} {hint}", True)
        elif known:
            meant = _meant_by(argument, known)
            is_mistake = _has_same_letters(argument, meant or "") or self._closed.issuperset(logged)
            hint = did_you_mean(argument, [meant] if meant else known) if meant or is_mistake else ""
            message = f"no log has the argument `{argument}` for `{tool}`. {hint}"
            yield Unknown(path, message.rstrip(), is_mistake)


def _endings(name: str) -> list[str]:
    """List a tool's name with and without each prefix, which may be its plugin."""
    return [name, *(name[prefix.end() :] for prefix in re.finditer(r"[-./:]|_{2,}", name))]


def _meant_by(name: str, known: Iterable[str]) -> str | None:
    close = (other for other in known if _is_misspelling(_letters(name), _letters(other)))
    return max(close, key=lambda other: _has_same_letters(name, other), default=None)


def _has_same_letters(one: str, other: str) -> bool:
    return sorted(_letters(one)) == sorted(_letters(other))


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name).casefold()


def _is_misspelling(one: str, other: str) -> bool:
    """Say whether one letter is missing, added, changed or swapped with the next.

    A first letter or a digit makes another name, as in `get_user` and `set_user`, or `pay_v1` and `pay_v2`.
    """
    if one == other:
        return True
    if min(len(one), len(other)) < _SHORTEST_MISSPELT or re.findall(r"\d", one) != re.findall(r"\d", other):
        return False
    at = next(index for index, (a, b) in enumerate(zip(f"{one} ", f"{other} ", strict=False)) if a != b)
    one, other = one[at:], other[at:]
    is_changed = at > 0 and one[1:] == other[1:]
    return is_changed or one[1:] == other or one == other[1:] or one[1::-1] + one[2:] == other
