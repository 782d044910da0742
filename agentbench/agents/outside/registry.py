"""Lists the adapters, and finds the one for an object."""

import inspect
import sys

from agentbench import extensions
from agentbench.agents.outside import (
    adk,
    agent_framework,
    crewai,
    function,
    kernel_objects,
    langgraph,
    llama_index,
    openai_agents,
    pydantic_ai,
    semantic_kernel,
    smolagents,
    strands,
)
from agentbench.agents.outside.adapter import Adapter
from agentbench.agents.outside.hooks import install_hook, is_missing
from agentbench.errors import UsageError

# By the package whose objects each one drives.
ADAPTERS: dict[str, Adapter] = {
    "semantic_kernel": semantic_kernel.ADAPTER,
    "agents": openai_agents.ADAPTER,
    "langgraph": langgraph.ADAPTER,
    "pydantic_ai": pydantic_ai.ADAPTER,
    "google.adk": adk.ADAPTER,
    "agent_framework": agent_framework.ADAPTER,
    "crewai": crewai.ADAPTER,
    "llama_index": llama_index.ADAPTER,
    "strands": strands.ADAPTER,
    "smolagents": smolagents.ADAPTER,
    "agentbench": kernel_objects.ADAPTER,
}

_FACTORY_HINT = """Drive it with a few lines, and name them in the suite as `factory: app.py:build`:
  def build():
      agent = ...  # a new one for each case
      def respond(messages):
          return str(agent.run(messages[-1]["content"]))  # as its framework takes a turn
      return respond"""
_CALL_HINT = """Name a function that calls it:
  def agent(messages):
      return your_function(messages[-1]["content"])  # with whatever else it needs"""


def adapter_for(agent: object, subject: str) -> Adapter:
    """Find the adapter for an object. If there is none, raise a UsageError that names `subject`."""
    if function.takes_text(agent):
        raise UsageError(f"{subject} takes text, but an agent is given the list of messages", hint=_CALL_HINT)
    if inspect.isfunction(agent) and function.ADAPTER.fits(agent):
        return function.ADAPTER
    _load_plugins()
    adapters = [*ADAPTERS.values(), function.ADAPTER]
    if adapter := next((adapter for adapter in adapters if adapter.fits(agent)), None):
        return adapter
    if inspect.isroutine(agent) and not (function.takes(agent, 0) or function.takes(agent, 1)):
        raise UsageError(f"{subject} needs other arguments than the list of messages", hint=_CALL_HINT)
    known = "\n".join(f"- {adapter.what}" for adapter in adapters)
    takes_nothing = callable(agent) and function.takes(agent, 0) and not function.takes(agent, 1)
    if inspect.isclass(agent) or takes_nothing:
        kind = "a class" if inspect.isclass(agent) else "a function without parameters"
        hint = "If calling it builds the agent, name it under `factory:`."
    else:
        kind = "None" if agent is None else f"of type {type(agent).__name__}"
        hint = _FACTORY_HINT
    raise UsageError(f"{subject} is {kind}, which cannot be driven. These can:", detail=known, hint=hint)


def watch_frameworks() -> None:
    """Hook each framework once the user's code imports it, so that it is seen inside a function too."""
    for adapter in ADAPTERS.values():
        for target, hook in adapter.hooks.items():
            install_hook(target, hook)


def missing_hook_notes() -> list[str]:
    """Say which hooks found nothing to wrap, as with a version of a framework that has changed."""
    return [
        f"This version of `{name}` has no `{target}`. What that hook reports, such as a tool's own result "
        "or error, is read from the model's requests instead. A newer agentbench may support it."
        for name, adapter in ADAPTERS.items()
        for target in filter(is_missing, adapter.hooks)
    ]


def _load_plugins() -> None:
    """Load the installed adapters whose packages have been imported, since no other can fit."""
    for name in extensions.installed("adapter"):
        if name in sys.modules and name not in ADAPTERS:
            ADAPTERS[name] = extensions.load("adapter", name, Adapter)
            watch_frameworks()
