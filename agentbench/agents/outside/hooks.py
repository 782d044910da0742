"""Installs the adapters' hooks as their frameworks are imported, and reports those that find no target."""

import sys
from functools import cache, partial
from importlib.machinery import PathFinder
from types import ModuleType
from typing import Any

from agentbench.intercept.imports import on_import
from agentbench.intercept.patching import Function, wrap
from agentbench.refs import is_users

_is_wrapped: dict[str, bool] = {}  # by target, once its module has been imported


@cache
def install_hook(target: str, hook: Function) -> None:
    """Wrap the target, which is written `module:Class.method`, as soon as its module is imported."""
    on_import(target.partition(":")[0], partial(_wrap, target, hook))


def is_missing(target: str) -> bool:
    """Return whether the target's package has been imported, and turns out not to have it."""
    if target in _is_wrapped:
        return not _is_wrapped[target]
    module = target.partition(":")[0]
    package = sys.modules.get(module.partition(".")[0])
    return package is not None and _lacks(package, module)


def is_hooked(target: str) -> bool:
    return _is_wrapped.get(target, False)


def _wrap(target: str, hook: Function, owner: Any) -> None:
    *steps, attribute = target.partition(":")[2].split(".")
    for step in steps:
        owner = getattr(owner, step, None)
    _is_wrapped[target] = hasattr(owner, attribute)
    if _is_wrapped[target]:
        wrap(owner, attribute, hook)


@cache
def _lacks(package: ModuleType, module: str) -> bool:
    """Look for the module's file, without importing anything."""
    if not (file := getattr(package, "__file__", None)) or is_users(file):
        return False  # It may be the project's own `agents.py`.
    folders = getattr(package, "__path__", [])
    for name in module.split(".")[1:]:
        if not (spec := PathFinder.find_spec(name, folders)):
            return True
        folders = [*(spec.submodule_search_locations or ())]
    return False
