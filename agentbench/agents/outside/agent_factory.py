"""Turns `python:`, `factory:` or `command:` into an AgentFactory."""

import inspect
import re
from functools import partial
from typing import Any

from agentbench.agents.case_context import AgentFactory, CaseContext
from agentbench.agents.outside import function
from agentbench.agents.outside.adapter import Adapter
from agentbench.agents.outside.driver import OutsideDriver
from agentbench.agents.outside.registry import adapter_for, missing_hook_notes, watch_frameworks
from agentbench.errors import UsageError
from agentbench.suite import Case
from agentbench.transcript import to_json

_EXTRAS = {
    "semantic_kernel": "semantic-kernel",
    "agents": "openai-agents",
    "langgraph": "langgraph",
    "langchain": "langgraph",
    "langchain_core": "langgraph",
    "langchain_openai": "langgraph",
    "pydantic_ai": "pydantic-ai",
}


def outside_factory(case: Case) -> AgentFactory:
    spec = case.agent
    if spec.command:
        from agentbench.agents.outside.command import command_factory

        return command_factory(case)
    watch_frameworks()
    reference, path = spec.python or spec.factory or "", ("agent", spec.kind)
    try:
        target = case.resolve(reference, path)
        code = [case.resolve(reference.rpartition(":")[0] or reference, path), target]
        if spec.python:
            adapter = adapter_for(target, f"`{reference}`")
            start, shared = partial(_start, adapter, target), adapter.shares_state(target)
            return AgentFactory(start, shared=shared, code=code, notes=missing_hook_notes())
        if not (callable(target) and function.takes(target, 0)):
            hint = "If it is the agent itself, name it under `python:`."
            raise UsageError(f"`{reference}` cannot be called without arguments", hint=hint)
        return AgentFactory(partial(_build, reference, target), code=code, notes=missing_hook_notes())
    except UsageError as error:
        error.position = error.position or case.locate(path)
        missing = re.search(r"No module named '(\w+)'", error.message)
        if missing and (extra := _EXTRAS.get(missing[1])):
            error.hint = f'Install it, in agentbench\'s folder, with: pip install ".[{extra}]"'
        raise


def _build(reference: str, factory: Any, context: CaseContext) -> OutsideDriver:
    agent = factory()
    if inspect.iscoroutine(agent):
        agent = context.loop.run(agent)
    return _start(adapter_for(agent, f"what `{reference}` returned"), agent, context)


def _start(adapter: Adapter, agent: Any, context: CaseContext) -> OutsideDriver:
    respond = adapter.start(agent, to_json(context.case.option("history", [])))
    driver = OutsideDriver(context, respond, list(adapter.names(agent)))
    driver.takes = adapter.takes
    return driver
