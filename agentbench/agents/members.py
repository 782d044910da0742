"""Imports the plugins, helpers and filters of an agent on the built-in kernel, before its cases start."""

from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

from agentbench.agents.plugins import Plugin, plugin_of
from agentbench.errors import KeyPath, UsageError
from agentbench.kernel import Agent, Function, Kernel, Settings
from agentbench.kernel.filters import FilterKind
from agentbench.suite import AgentSpec, Case, Problems
from agentbench.transcript import to_json

_FILTER_KINDS: tuple[FilterKind, ...] = ("function", "prompt", "auto_invocation")


class Member(NamedTuple):
    """One agent, with its plugins, helpers and filters imported."""

    name: str
    spec: AgentSpec
    settings: Settings
    plugins: dict[str, Plugin]
    helpers: dict[str, "Member"]  # agents that serve it as tools
    declared: list[Function]
    filters: list[tuple[FilterKind, Any]]

    def family(self) -> Iterator["Member"]:
        """Yield this agent, and all that serve it as tools at any depth."""
        yield self
        for helper in self.helpers.values():
            yield from helper.family()

    def functions(self) -> list[Function] | None:
        """Return its functions, or None if a plugin knows its own only once it runs."""
        functions = []
        for plugin in self.plugins.values():
            if plugin.functions is None:
                return None
            functions += plugin.functions
        helpers = [Agent(Kernel(), helper.name).as_function(name) for name, helper in self.helpers.items()]
        return functions + helpers + self.declared


def member_of(
    spec: AgentSpec, case: Case, path: KeyPath, problems: Problems, name: str | None = None
) -> Member:
    given = spec.settings
    settings = Settings(
        function_choice=given.function_choice,
        max_rounds=given.max_rounds,
        stream=given.stream,
        concurrent_calls=given.concurrent_calls,
        invoke=given.invoke,
        parameters=given.parameters,
    )
    name = spec.name if "name" in spec.written_keys else name or spec.name
    member = Member(name, spec, settings, plugins={}, helpers={}, declared=[], filters=[])
    for key, plugin in spec.plugins.items():
        at = (*path, "plugins", key)
        with problems.collecting(partial(case.locate, at)):
            if plugin.agent:
                member.helpers[key] = member_of(plugin.agent, case, (*at, "agent"), problems, key)
            else:
                member.plugins[key] = plugin_of(key, plugin, case, at)
    for index, tool in enumerate(spec.tools):
        with problems.collecting(partial(case.locate, (*path, "tools", index))):
            answer = partial(_answer, tool.returns)
            member.declared.append(Function.from_schema(tool.name, tool.description, tool.parameters, answer))
    for kind in _FILTER_KINDS:
        for index, reference in enumerate(getattr(spec.filters, kind)):
            at = (*path, "filters", kind, index)
            with problems.collecting(partial(case.locate, at)):
                member.filters.append((kind, case.resolve(reference, at)))
                Kernel().add_filter(*member.filters[-1])  # refuses what is no filter
    if given.function_choice == "required" and not (spec.plugins or spec.tools):
        position = case.locate((*path, "settings", "function_choice"))
        message = "`function_choice` is `required`, but the agent has no tool"
        problems.add(UsageError(message, position=position))
    return member


def _answer(value: object, /, **_: object) -> Any:
    return to_json(value)
