"""Installs the adapters' hooks as their frameworks are imported, and reports those that find no target."""

import sys
from collections.abc import Callable, Mapping
from functools import cache
from importlib.machinery import PathFinder
from types import ModuleType
from typing import Any

from agentbench.intercept.patching import ImportWatcher, wrap
from agentbench.refs import is_users


class Hooks(ImportWatcher):
    """One adapter's hooks, by their targets, which are written `module:Class.method`."""

    def __init__(self, hooks: Mapping[str, Callable[..., Any]]) -> None:
        super().__init__({target.partition(":")[0]: "" for target in hooks})
        self._waiting = dict(hooks)
        self._missing: list[str] = []

    def install(self, name: str, module: ModuleType) -> None:
        for target in [target for target in self._waiting if target.startswith(f"{name}:")]:
            hook = self._waiting.pop(target)
            *owners, attribute = target.partition(":")[2].split(".")
            owner: Any = module
            for step in owners:
                owner = getattr(owner, step, None)
            if hasattr(owner, attribute):
                wrap(owner, attribute, hook)
            else:
                self._missing.append(target)

    def missing(self) -> list[str]:
        """Gives the targets that an imported package turns out not to have."""
        return self._missing + [target for target in self._waiting if _is_gone(target.partition(":")[0])]


def _is_gone(module: str) -> bool:
    package = sys.modules.get(module.partition(".")[0])
    return package is not None and _lacks(package, module)


@cache
def _lacks(package: ModuleType, module: str) -> bool:
    """Looks for the module's file, without importing anything."""
    if not (file := getattr(package, "__file__", None)) or is_users(file):
        return False  # it may be the project's own `agents.py`
    folders = getattr(package, "__path__", [])
    for name in module.split(".")[1:]:
        if not (spec := PathFinder.find_spec(name, folders)):
            return True
        folders = [*(spec.submodule_search_locations or ())]
    return False
