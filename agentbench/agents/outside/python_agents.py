"""Turns `python:` or `factory:` into an AgentFactory."""

import inspect
import re
from functools import partial
from typing import Any

from agentbench.agents.case_context import AgentFactory, CaseContext
from agentbench.agents.outside import function
from agentbench.agents.outside.adapter import Adapter
from agentbench.agents.outside.agent_context import context_function, hint_at_context, new_context
from agentbench.agents.outside.driver import OutsideDriver
from agentbench.agents.outside.registry import adapter_for, missing_hook_notes, watch_frameworks
from agentbench.agents.state import enter_fixture
from agentbench.agents.watching import listed_by
from agentbench.channels import Refused, events
from agentbench.errors import CaseError, UsageError
from agentbench.suite import Case
from agentbench.transcript import Tool, to_json
from agentbench.turn_input import media_in
from agentbench.values import as_list

_EXTRAS = {
    "semantic_kernel": "semantic-kernel",
    "agents": "openai-agents",
    "langgraph": "langgraph",
    "langchain": "langgraph",
    "langchain_core": "langgraph",
    "langchain_openai": "langgraph",
    "pydantic_ai": "pydantic-ai",
    "agent_framework": "agent-framework",
    "crewai": "crewai",
    "google.adk": "adk",
    "llama_index": "llama-index",
    "smolagents": "smolagents",
    "strands": "strands",
}
_REFUSED_HINT = """While it was imported, {}.
A model, also one for embeddings, can be asked only in a case, where it is faked or recorded.
Move such work into a function that builds the agent, and name that under `factory:`."""


def python_factory(case: Case) -> AgentFactory:
    spec = case.agent
    watch_frameworks()
    reference, path = spec.python or spec.factory or "", ("agent", spec.kind)
    try:
        target = case.resolve(reference, path)
        code = [case.resolve(reference.rpartition(":")[0] or reference, path), target, context_function(case)]
        listed_by(case)  # so that a wrong name makes the suite invalid
        if spec.python:
            adapter = adapter_for(target, f"`{reference}`")
            start, shared = partial(_start, adapter, target), adapter.shares_state(target)
            notes = missing_hook_notes() + _memory_notes(adapter, target, case)
            return AgentFactory(start, shared=shared, code=code, notes=notes)
        if not (callable(target) and function.takes(target, 0)):
            hint = "If it is the agent itself, name it under `python:`."
            raise UsageError(f"`{reference}` cannot be called without arguments", hint=hint)
        return AgentFactory(partial(_build, reference, target), code=code, notes=missing_hook_notes())
    except UsageError as error:
        error.position = error.position or case.locate(path)
        missing = re.search(r"No module named '([\w.]+)'", error.message)
        if missing and (extra := _EXTRAS.get(missing[1])):
            error.hint = f'Install it, in agentbench\'s folder, with: pip install ".[{extra}]"'
        if refused := _refusal_behind(error):
            error.hint = _REFUSED_HINT.format(refused)
        raise


def _refusal_behind(error: BaseException | None) -> Refused | None:
    """Find the guard's refusal among an error's causes, since an SDK reports only a failed connection."""
    while error is not None and not isinstance(error, Refused):
        error = error.__context__
    return error


def _build(reference: str, factory: Any, context: CaseContext) -> OutsideDriver:
    agent = factory()
    if inspect.iscoroutine(agent):
        agent = context.loop.run(agent)
    adapter = adapter_for(agent, f"what `{reference}` returned")
    if len(context.case.spec.turns or ()) > 1:
        context.notes += filter(None, [adapter.memory_note(agent)])
    return _start(adapter, agent, context)


def _memory_notes(adapter: Adapter, agent: Any, case: Case) -> list[str]:
    """Return the adapter's note, if the case's suite has a conversation of several turns."""
    written = as_list(case.suite.spec.cases)
    turns = (as_list(each.get("turns")) for each in written if isinstance(each, dict))
    note = adapter.memory_note(agent)
    return [note] if note and any(len(each) > 1 for each in turns) else []


def _start(adapter: Adapter, agent: Any, context: CaseContext) -> OutsideDriver:
    case = context.case
    history = to_json(case.option("history", []))
    _check_is_taken(adapter, case)
    keywords = {}
    if case.agent.context is not None:
        keywords["context"] = new_context(context, adapter.context_type(agent))
    elif "context" in adapter.takes:
        context.exits.push(partial(hint_at_context, context))
    start = partial(adapter.start, agent, history, **keywords)
    tears_down = inspect.isgeneratorfunction(start) or inspect.isasyncgenfunction(start)
    respond = enter_fixture(start, context) if tears_down else start()
    names = list(adapter.names(agent))
    driver = OutsideDriver(context, respond, adapter.takes, names, adapter.watch(agent))
    if tools := [Tool(name) for name in adapter.tools(agent)]:
        context.channel.report(events.ToolsFound(tools))
    if not case.option("fixture"):
        driver.root = keywords.get("context")
    return driver


def _check_is_taken(adapter: Adapter, case: Case) -> None:
    """Raise rather than drop a context, or pass an image on as text."""
    if case.agent.context is not None and "context" not in adapter.takes:
        hint = "Let a `factory:` build the agent with what it needs, or set that up in a `fixture`."
        position = case.locate(("agent", "context"))
        raise CaseError("setup", "this kind of agent takes no `context`", position=position, hint=hint)
    for index, message in enumerate(case.option("history", [])):
        if refused := sorted(media_in(message.get("content")) - set(adapter.takes)):
            position = case.locate(("history", index))
            raise CaseError("setup", f"this kind of agent cannot be given `{refused[0]}`", position=position)
