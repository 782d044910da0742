"""The adapters, and finding the one for an object."""

import inspect
import sys
from collections.abc import Callable
from functools import cache
from types import ModuleType
from typing import Any

from agentbench import extensions
from agentbench.agents.outside import (
    function,
    kernel_objects,
    langgraph,
    openai_agents,
    pydantic_ai,
    semantic_kernel,
)
from agentbench.agents.outside.adapter import Adapter
from agentbench.errors import UsageError
from agentbench.intercept.patching import ImportWatcher, wrap

# By the package whose objects each one drives.
ADAPTERS: dict[str, Adapter] = {
    "semantic_kernel": semantic_kernel.ADAPTER,
    "agents": openai_agents.ADAPTER,
    "langgraph": langgraph.ADAPTER,
    "pydantic_ai": pydantic_ai.ADAPTER,
    "agentbench": kernel_objects.ADAPTER,
}


def adapter_for(agent: object, subject: str) -> Adapter:
    """Raises UsageError, which calls the object `subject`, if nothing can drive it."""
    if not inspect.isroutine(agent):
        _load_plugins()
    adapters = [*ADAPTERS.values(), function.ADAPTER]
    if adapter := next((adapter for adapter in adapters if adapter.fits(agent)), None):
        return adapter
    known = "\n".join(f"- {adapter.what}" for adapter in adapters)
    if inspect.isclass(agent) or (callable(agent) and function.takes(agent, 0)):
        kind = "a class" if inspect.isclass(agent) else "a function without parameters"
        hint = "If calling it builds the agent, name it under `factory:`."
    else:
        kind = "None" if agent is None else f"of type {type(agent).__name__}"
        hint = "Write a function that takes the messages, runs your agent and returns its reply."
    raise UsageError(f"{subject} is {kind}, which cannot be driven. These can:", detail=known, hint=hint)


def watch_frameworks() -> None:
    """Hooks each framework once the user's code imports it, so that it is seen inside a function too."""
    for package in list(ADAPTERS):
        _watcher(package).watch()


class _Watcher(ImportWatcher):
    def __init__(self, hooks: dict[str, Callable[..., Any]]) -> None:
        super().__init__({place.partition(":")[0]: "" for place in hooks})
        self._hooks = hooks

    def install(self, name: str, module: ModuleType) -> None:
        for place in [place for place in self._hooks if place.startswith(f"{name}:")]:
            *owners, attribute = place.partition(":")[2].split(".")
            owner: Any = module
            for step in owners:
                owner = getattr(owner, step, None)
            # With a version that lacks it, what it would have seen is read from the wire.
            if (hook := self._hooks.pop(place, None)) and hasattr(owner, attribute):
                wrap(owner, attribute, hook)


@cache
def _watcher(package: str) -> _Watcher:
    return _Watcher(dict(ADAPTERS[package].hooks))


def _load_plugins() -> None:
    """An object cannot belong to a package that is not imported, so that one's adapter is left alone."""
    for name in extensions.installed("adapter"):
        if name in sys.modules and name not in ADAPTERS:
            ADAPTERS[name] = extensions.load("adapter", name, Adapter)
            watch_frameworks()
