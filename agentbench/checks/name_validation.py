"""Validates the tools, arguments and agents that checks name, since a typo in one could always pass."""

import re
from collections.abc import Iterator
from typing import Any

from agentbench.checks.call_checks import calls_among
from agentbench.checks.call_matching import fits_widely, is_named
from agentbench.checks.call_patterns import CallPattern
from agentbench.checks.calls_spec import Calls
from agentbench.checks.expect import Expect
from agentbench.checks.expectations import Expectations
from agentbench.checks.matchers import matches
from agentbench.checks.matchers.base import matcher_hint
from agentbench.checks.matchers.inspection import entries_in, names_in
from agentbench.checks.matchers.trivial import always_holds
from agentbench.checks.scope import Scope
from agentbench.errors import KeyPath, did_you_mean
from agentbench.specs import Flaw
from agentbench.transcript import Tool, Transcript
from agentbench.values import ABSENT, as_list, show

_COMPARISONS = {">": "$gt", ">=": "$gte", "<": "$lt", "<=": "$lte"}
_OPEN_SCHEMA = {"allOf", "anyOf", "oneOf", "$ref", "if", "patternProperties", "dependentSchemas"}


def unknown_tools(expect: Expect, tools: list[Tool]) -> list[Flaw]:
    """Report unknown tools, and unknown arguments that would keep a check from ever failing."""
    if (calls := expect.calls) is None:
        return []
    named = [(path + pattern.name_at, pattern.name) for path, pattern in calls.patterns()]
    named += [(("among", index), name) for index, name in enumerate(calls.among or ())]
    flaws = [
        Flaw(("calls", *path), f"the agent has no tool `{name}`", _tool_hint(name, tools))
        for path, name in named
        if not any(is_named(tool, name) for tool in tools)
    ]
    for path, name, argument, matcher in guarded_arguments(calls):
        meant = [tool for tool in tools if is_named(tool, name)]
        known = parameters_of(meant)
        if known is not None and argument not in known:
            message = f"`{name}` has no argument `{argument}`"
            flaws.append(Flaw(("calls", *path), message, did_you_mean(argument, known)))
        elif (hint := matcher_hint(matcher)) and not _may_be(meant, argument, "array", "object"):
            message = f"`{argument}` of `{name}` is a single value, which never equals {show(matcher)}"
            flaws.append(Flaw(("calls", *path), message, hint))
        elif (hint := _comparison_hint(matcher)) and not _may_be(meant, argument, "string"):
            message = f"`{argument}` of `{name}` never equals the text {show(matcher)}"
            flaws.append(Flaw(("calls", *path), message, hint))
    return flaws


def _comparison_hint(matcher: Any) -> str:
    """Suggest the matcher that a text such as `> 100` may have been meant to be."""
    found = isinstance(matcher, str) and re.fullmatch(r"([<>]=?) *(-?[\d.]+)", matcher)
    return f"Write `{{{_COMPARISONS[found[1]]}: {found[2]}}}`." if found else ""


def _may_be(tools: list[Tool], argument: str, *kinds: str) -> bool:
    """Tell whether the argument may have one of these types. It may, unless each schema rules that out."""
    schemas = [tool.parameters.get("properties", {}).get(argument) for tool in tools]
    options = [o for each in schemas for o in (each.get("anyOf", [each]) if isinstance(each, dict) else [{}])]
    return not options or any(
        not isinstance(option, dict) or not set(kinds).isdisjoint(as_list(option.get("type", kinds[0])))
        for option in options
    )


def _tool_hint(name: str, tools: list[Tool]) -> str:
    names = [f"{tool.plugin}.{tool.name}" if "." in name and tool.plugin else tool.name for tool in tools]
    return did_you_mean(name, names) or "It has no tools at all."


def guarded_arguments(calls: Calls) -> Iterator[tuple[KeyPath, str, str, Any]]:
    """Yield the path, tool, argument and matcher from each pattern that holds if no call fits it."""
    guards: list[tuple[KeyPath, CallPattern]] = [
        (("never", i), each) for i, each in enumerate(calls.never or ())
    ]
    guards += [
        (("count", i), each.call) for i, each in enumerate(calls.count or ()) if matches(each.times, 0)
    ]
    for index, rule in enumerate(calls.requires or ()):
        guards.append((("requires", index), rule.call))
        for name in dict.fromkeys([rule.call.name, rule.after.name] if rule.after else []):
            for i, argument in enumerate(rule.same):
                yield ("requires", index, "same", i), name, argument, ABSENT
    for path, pattern in guards:
        for at, matcher in entries_in(pattern.args, path + pattern.args_at):
            yield at, pattern.name, str(at[-1]), matcher


def parameters_of(tools: list[Tool]) -> list[str] | None:
    """List the parameters of the tools, or return None if their schemas allow others."""
    for schema in (tool.parameters for tool in tools):
        others = schema.get("additionalProperties", not schema.get("properties"))
        if others is not False or not _OPEN_SCHEMA.isdisjoint(schema):
            return None
    return [name for tool in tools for name in tool.parameters.get("properties", ())] if tools else None


def agent_names(expect: Expect) -> Iterator[tuple[KeyPath, str]]:
    yield from ((("replies", name), name) for name in expect.replies or ())
    yield from names_in(expect.speakers, True, ("speakers",))
    for path, pattern in expect.calls.patterns() if expect.calls else ():
        if pattern.agent is not ABSENT:
            yield from names_in(pattern.agent, False, ("calls", *path, *pattern.name_at[:-1], "agent"))


def checked_arguments(expectations: Expectations, transcript: Transcript) -> set[str]:
    """Return the ids of the calls whose arguments some check looked at."""
    ids: set[str] = set()
    for _, turn, expect in expectations.parts():
        if (calls := expect.calls) is None or (turn or 0) >= len(transcript.turns):
            continue
        seen = calls_among(Scope(transcript, turn), calls.among)
        for path, pattern in calls.patterns():
            if pattern.args is not ABSENT and not always_holds(pattern.args, "object"):
                is_after = path[0] == "requires" and pattern.name_at[0] == "after"
                pool = transcript.calls if is_after else seen
                ids.update(call.id for call in pool if is_named(call, pattern.name))
        for rule in calls.requires or ():
            if (
                rule.after
                and rule.same
                and (later := [call for call in seen if fits_widely(rule.call, call)])
            ):
                ids.update(call.id for call in later)
                earlier = (call for call in transcript.calls if call.round < later[-1].round)
                ids.update(call.id for call in earlier if is_named(call, rule.after.name))
    return ids
