"""Drives an agent on the built-in kernel, or a group of them."""

import inspect
from collections.abc import Callable, Coroutine
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from agentbench.agents.case_context import AgentFactory, CaseContext
from agentbench.agents.channel_service import ChannelService
from agentbench.agents.event_loop import drive
from agentbench.agents.kernel_monitor import monitor_kernels
from agentbench.agents.members import Member, member_of
from agentbench.agents.stubs import StubPlayer, names_of
from agentbench.channels import events
from agentbench.checks import matches
from agentbench.errors import UsageError
from agentbench.kernel import Agent, Answer, Function, GroupChat, Kernel, current_agent, functions_of
from agentbench.suite import Case, GroupSpec, Problems
from agentbench.transcript import Stop, Tool, to_json
from agentbench.turn_input import Part, chat_content
from agentbench.wire import ModelError


class _Team(NamedTuple):
    """The agents of a case, with the user's code imported."""

    members: list[Member]
    group: GroupSpec | None
    selection: Any
    termination: Any
    tools: list[Tool] | None
    needs_loop: bool


def kernel_factory(case: Case) -> AgentFactory:
    spec, group, problems = case.agent, case.agent.group, Problems()
    members = [
        member_of(agent, case, ("agent", "group", "agents", index) if group else ("agent",), problems)
        for index, agent in enumerate(group.agents if group else [spec])
    ]
    selection = termination = None
    with problems.collecting(partial(case.locate, ("agent", "group"))):
        selection, termination = _group_rules(group, case)
    everyone = [relative for member in members for relative in member.family()]
    _check_plugin_names(everyone, case, problems)
    problems.raise_any()

    plugins = [plugin for member in everyone for plugin in member.plugins.values()]
    offered = [member.functions() for member in everyone]
    known = None if None in offered else [function for functions in offered for function in functions or ()]
    filters = [function for member in everyone for _, function in member.filters]
    user_code = [f.invoke for plugin in plugins for f in plugin.functions or ()] + [selection, termination]
    needs_loop = (
        known is None
        or bool(filters)
        or any(member.settings.concurrent_calls for member in everyone)
        or any(inspect.iscoroutinefunction(inspect.unwrap(code)) for code in user_code if callable(code))
    )
    tools = None if known is None else _distinct([_tool(function) for function in known])
    models = [member.spec.model or spec.model for member in everyone]
    return AgentFactory(
        partial(KernelDriver, _Team(members, group, selection, termination, tools, needs_loop)),
        tools=tools,
        agents=[member.name for member in everyone],
        roots=[name for member in everyone for name in member.plugins],
        models=[*models, spec.model] if selection == "model" else models,
        shared=any(plugin.shared for plugin in plugins),
        code=[*(plugin.code for plugin in plugins), *filters, selection, termination],
        notes=[note for plugin in plugins for note in plugin.notes],
    )


def _group_rules(group: GroupSpec | None, case: Case) -> tuple[Any, Any]:
    if group is None:
        return None, None
    selection, end = group.selection, group.termination
    if ":" in selection:
        selection = case.resolve(selection, ("agent", "group", "selection"))
    if end is None or end.python:
        return selection, end and case.resolve(end.python or "", ("agent", "group", "termination"))
    return selection, lambda _, history: matches(end.reply, history[-1]["content"])


def _check_plugin_names(members: list[Member], case: Case, problems: Problems) -> None:
    """Refuse different plugins of one name, since agents share a plugin, and `state` finds it, by name."""
    first: dict[str, object] = {}
    for member in members:
        for name, plugin in member.plugins.items():
            if first.setdefault(name, plugin.code) != plugin.code:
                message = f"two agents have different plugins that are both named `{name}`"
                problems.add(UsageError(message, position=case.locate(("agent",)), hint="Rename one."))


class KernelDriver:
    """Builds a suite's agents for one case, and asks them."""

    takes = ("image", "file")

    def __init__(self, team: _Team, context: CaseContext) -> None:
        self.root: dict[str, Any] = {}
        self._context = context
        self._run: Callable[[Coroutine[Any, Any, Answer]], Answer] = (
            context.loop.run if team.needs_loop else drive
        )
        self._stand_ins = {
            name: StubPlayer(name, stubs, context.channel) for name, stubs in context.case.stubs.items()
        }
        self._tools: list[Tool] = []
        self._kernels: list[Kernel] = []
        agents = [self._agent(member) for member in team.members]
        monitor_kernels()
        context.channel.attribution.start(None)
        context.channel.report(events.ToolsFound(self._tools if team.tools is None else team.tools))
        self._speaker = self._group(team, team.group, agents) if team.group else agents[0]
        self._speaker.history += to_json(context.case.option("history", []))

    def respond(self, given: str | list[Part]) -> tuple[str, Stop]:
        on_text = self._on_text if self._context.listener else None
        try:
            answer = self._run(self._speaker.ask(chat_content(given), on_text))
        except ModelError as error:
            if error.is_filtered:
                return "", "filtered"
            raise
        answers = [(said.agent, said.text) for said in answer.messages or [answer]]
        self._context.channel.report(events.AnswersGiven(answers))
        for asked, call in self._context.channel.builder.calls.items():
            if call.ran is None and not asked.hosted:  # as with `invoke: false`
                self._context.channel.report(events.CallRan(call, False))
        return answer.text, answer.stop

    def invoke(self, name: str, arguments: dict[str, Any]) -> None:
        """Call a tool without a model, on the first agent that has it."""
        owners = (k for k in self._kernels if any(name in (f.name, f.full_name) for f in k.functions))
        self._run(next(owners, self._kernels[0]).invoke(name, **arguments))

    def _agent(self, member: Member) -> Agent:
        self._kernels.append(kernel := Kernel(run_sync=self._context.loop.run_sync))
        for name, plugin in member.plugins.items():
            if name not in self.root:
                self.root[name] = plugin.open(self._context)
        functions = [function for name in member.plugins for function in functions_of(self.root[name], name)]
        functions += [self._agent(helper).as_function(name) for name, helper in member.helpers.items()]
        for function in functions + member.declared:
            kernel.add_function(self._stubbed(function, kernel) if self._stand_ins else function)
        for kind, filter in member.filters:
            kernel.add_filter(kind, filter)
        tools = {name: _tool(function) for name, function in kernel.wire_names.items()}
        self._tools += tools.values()
        kernel.add_service(self._service(member.spec.model, tools))
        spec = member.spec
        return Agent(
            kernel, member.name, spec.instructions, description=spec.description, settings=member.settings
        )

    def _group(self, team: _Team, group: GroupSpec, agents: list[Agent]) -> GroupChat:
        kernel = Kernel(self._service(None, {}), run_sync=self._context.loop.run_sync)
        kernel.filters["prompt"] += agents[0].kernel.filters["prompt"]  # the selector reads the user too
        terminators = (group.termination and group.termination.agents) or None
        return GroupChat(
            agents, team.selection, team.termination, terminators, group.max_iterations, kernel=kernel
        )

    def _service(self, model: str | None, tools: dict[str, Tool]) -> ChannelService:
        context = self._context
        target = context.models(model or context.case.agent.model)
        return ChannelService(context.channel, context.send, target, tools)

    def _stubbed(self, function: Function, kernel: Kernel) -> Function:
        names = names_of(_tool(function))
        # The case's own stub wins over the suite's.
        own = [name for name in names if name in (self._context.case.spec.stubs or ())]
        stand_in = next(filter(None, map(self._stand_ins.get, own or names)), None)
        if stand_in is None:
            return function

        async def invoke(**arguments: Any) -> Any:
            return await stand_in.play(partial(kernel.run, function.invoke, **arguments), arguments)

        return replace(function, invoke=invoke)

    def _on_text(self, text: str) -> None:
        if self._context.listener:
            self._context.listener.on_text(current_agent.get(), text)


def _tool(function: Function) -> Tool:
    return Tool(function.name, function.plugin, function.parameters, function.validate, function.description)


def _distinct(tools: list[Tool]) -> list[Tool]:
    return list({(tool.plugin, tool.name): tool for tool in tools}.values())
