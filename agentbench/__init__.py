"""The test harness for LLM agents.

PYTEST_DONT_REWRITE keeps pytest from warning where this package was imported before it started.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from agentbench.kernel import Agent, GroupChat, Kernel, kernel_function

__all__ = ["Agent", "GroupChat", "Kernel", "kernel_function"]
__version__ = "0.2.0.dev0"


def __getattr__(name: str) -> Any:
    # Every pytest run in the environment imports this package, so the kernel loads on first use.
    if name in __all__:
        return getattr(import_module("agentbench.kernel"), name)
    raise AttributeError(f"module 'agentbench' has no attribute {name!r}")
