"""What can be wrong with a case once its agent and its project are known."""

import inspect
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from typing import Any

from agentbench.agents import AgentFactory, CaseContext, import_stub_flaws, stub_flaws
from agentbench.agents.state import steps_of
from agentbench.checks import Expectations, agent_names, unknown_tools
from agentbench.checks.keys.python import PythonCheck
from agentbench.errors import KeyPath, UsageError, did_you_mean
from agentbench.runner.project import Project
from agentbench.specs import Flaw
from agentbench.suite import Case, Problems, media_flaws
from agentbench.transcript import Tool


def expectations_of(case: Case, problems: Problems | None = None) -> Expectations:
    """Gather the case's checks. A failed import is added to `problems`, or raised if there is none."""
    functions: dict[str, Any] = {}
    expectations = Expectations(
        [turn.expect for turn in case.spec.turns or ()],
        case.spec.expect,
        case.suite.spec.always,
        allow_tool_errors=case.option("tool_errors") == "allow",
        skip_failed_calls=case.option("tool_errors") == "ignore",
        functions=functions,
    )
    for path, _, expect in expectations.parts():
        for reference in (check.function for check in expect.python or ()):
            with problems.collecting() if problems else nullcontext():
                functions[reference] = case.resolve(reference, (*path, "python"))
    return expectations


def fixture_of(case: Case) -> Any:
    return case.resolve(reference, ("fixture",)) if (reference := case.option("fixture")) else None


def flaws_of(
    case: Case, expectations: Expectations, factory: AgentFactory, project: Project
) -> Iterator[Flaw]:
    yield from import_stub_flaws(case)
    yield from _process_flaws(case)
    yield from media_flaws(case)
    if factory.tools is not None:
        yield from tool_flaws(case, expectations, factory.tools)
    for path, _, expect in expectations.parts():
        if factory.agents is not None:
            yield from agent_flaws(path, agent_names(expect), factory.agents)
        yield from _root_flaws((*path, "state"), expect.state or {}, factory, case)
        if expect.same_state_as and factory.roots is None:
            yield from _root_flaws((*path, "same_state_as"), {"": None}, factory, case)
    yield from _root_flaws(("given",), case.given, factory, case)
    if (fixture := fixture_of(case)) is not None and not _is_generator(inspect.unwrap(fixture)):
        yield Flaw(("fixture",), "a fixture must be a generator", "Set up, `yield` once, then tear down.")
    yield from grader_flaws(case, expectations, project)
    for name in filter(None, () if case.agent.is_remote else factory.models):
        yield from _model_flaws(("agent", "model"), name, project, may_be_fake=True)


def grader_flaws(case: Case, expectations: Expectations, project: Project) -> Iterator[Flaw]:
    """Check the `python` checks, the judge and the simulated user."""
    for path, _, expect in expectations.parts():
        if expect.judge and not case.suite.spec.judge_model:
            yield Flaw((*path, "judge"), "`judge` needs a model", "Name one in the suite's `judge_model`.")
        yield from _python_flaws(path, expect.python or [], expectations)
    for path, name in helpers_of(case, expectations):
        yield from _model_flaws(path, name, project, may_be_fake=False)


def scale_flaws(expectations: Expectations, scales: dict[str, int | None]) -> Iterator[Flaw]:
    """Find the names that have another scale in `scales`, and add the new ones to it."""
    for path, _, expect in expectations.parts():
        for index, each in enumerate(expect.judge or ()):
            if each.name and (first := scales.setdefault(each.name, each.scale)) != each.scale:
                message = (
                    f"the score `{each.name}` has {f'`scale: {first}`' if first else 'no scale'} elsewhere"
                )
                hint = "Scores of one name are averaged. Give them one scale, or this one another `name`."
                yield Flaw((*path, "judge", index), message, hint)


def late_flaws(context: CaseContext, expectations: Expectations, factory: AgentFactory) -> Iterator[Flaw]:
    """Check the names of tools and agents that were not known before the case ran."""
    transcript = context.channel.builder.transcript
    if factory.tools is None and "calls" not in expectations.gaps(transcript):  # else the checks say why
        for flaw in tool_flaws(context.case, expectations, transcript.tools):
            if factory.agents is None and flaw.message.startswith("the agent has no tool"):
                hint = "If it is offered at other times, name it in `agent.known_tools`."
                hint += " If it is called through text or code, list it under `agent.watch` instead."
                flaw = flaw._replace(hint=f"{flaw.hint} {hint}")
            yield flaw
    if factory.agents is None:
        seen = {message.agent for turn in transcript.turns for message in turn.messages}
        known = [*context.agents, *filter(None, seen | {call.agent for call in transcript.calls})]
        for path, _, expect in expectations.parts():
            yield from agent_flaws(path, agent_names(expect), known)


def tool_flaws(case: Case, expectations: Expectations, tools: list[Tool]) -> Iterator[Flaw]:
    for path, _, expect in expectations.parts():
        yield from (flaw._replace(path=path + flaw.path) for flaw in unknown_tools(expect, tools))
    yield from stub_flaws(case.stubs, tools)


def agent_flaws(path: KeyPath, names: Iterator[tuple[KeyPath, str]], known: Sequence[str]) -> Iterator[Flaw]:
    for at, name in names:
        if name not in known:
            yield Flaw(path + at, f"no agent is named `{name}`", did_you_mean(name, known))


def helpers_of(case: Case, expectations: Expectations) -> Iterator[tuple[KeyPath, str]]:
    """Yield the models that judge the case or play its user."""
    if (judge := case.suite.spec.judge_model) and any(expectations.criteria()):
        yield ("judge_model",), judge
    if case.spec.simulate:
        yield ("simulate", "model"), case.spec.simulate.model


def _process_flaws(case: Case) -> Iterator[Flaw]:
    """Find what cannot take effect on an agent in another process."""
    if case.agent.is_remote and case.http:
        hint = "Remove it, or have the harness run the service with `start`."
        yield Flaw(("http",), "`http` cannot answer the requests of a remote service", hint)
    if (case.agent.command or case.agent.url) and case.option("now"):
        hint = "Remove it, and give the process the time in its command or its messages."
        yield Flaw(("now",), f"`now` cannot set the clock of a `{case.agent.kind}` agent's process", hint)


def _python_flaws(path: KeyPath, checks: list[PythonCheck], expectations: Expectations) -> Iterator[Flaw]:
    for index, check in enumerate(checks):
        if check.function not in expectations.functions:
            continue
        if not callable(function := expectations.functions[check.function]):
            yield Flaw((*path, "python", index), f"`{check.function}` is not a function")
        elif check.args:
            try:
                inspect.signature(function).bind(None, **check.args)
            except TypeError as error:
                message = f"`{check.function}` cannot be called so: {error}"
                yield Flaw((*path, "python", index, "args"), message, "It gets the transcript, then `args`.")


def _root_flaws(path: KeyPath, dotted: dict[str, Any], factory: AgentFactory, case: Case) -> Iterator[Flaw]:
    if factory.roots is None:
        if dotted and not case.option("fixture") and case.agent.context is None:
            yield Flaw(path, f"`{path[-1]}` needs a `fixture` or a `context` to start from")
        return
    for key in dotted:
        if (root := steps_of(key)[0]) not in factory.roots:
            yield Flaw((*path, key), f"the agent has no plugin `{root}`", did_you_mean(root, factory.roots))
        elif root == key and path == ("given",):
            yield Flaw((*path, key), "`given` takes dotted paths", f"Write `{root}.NAME: VALUE`.")


def _model_flaws(path: KeyPath, name: str, project: Project, *, may_be_fake: bool) -> Iterator[Flaw]:
    if name == "own" or (name == "fake" and not may_be_fake):
        yield Flaw(path, f"this must be a real model, not `{name}`")
    try:
        project.model(name)
    except UsageError as error:
        yield Flaw(path, error.message, error.hint)


def _is_generator(function: object) -> bool:
    return inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function)
