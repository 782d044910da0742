"""Reads all of a try's state, which guides the search and is shown in findings. Rules do not use it."""

from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any

from agentbench.agents import Driver
from agentbench.agents.kernel_agent import KernelDriver
from agentbench.agents.whole_state import plugins_reader
from agentbench.errors import KeyPath
from agentbench.intercept.imports import project_modules
from agentbench.transcript import UNOBSERVED
from agentbench.values import ABSENT
from agentbench.walking import leaves

State = dict[KeyPath, Any]  # This holds each value of the state under its path.

_MOST_VALUES = 5000


def state_reader(driver: Driver) -> Callable[[], State]:
    """Return a function that reads the plugins, or an outside agent's fixture, context and modules."""
    modules, root = project_modules(), driver.root
    if not isinstance(driver, KernelDriver):
        root = {module.__name__: module for module in modules} | {"state": root}
    copy = plugins_reader(root, modules)

    def read() -> State:
        try:
            found = list(islice(leaves(copy()), _MOST_VALUES))
        except Exception:  # A tool's thread may be changing it.
            return {}
        return {path: value for path, value in found if value is not UNOBSERVED and len(path) > 1}

    return read


def changes(before: State, after: State) -> Iterator[tuple[Any, Any, Any]]:
    """Yield the path, the old value and the new value of all that differs."""
    if before != after:
        for path in after | before:
            if (old := before.get(path, ABSENT)) != (new := after.get(path, ABSENT)):
                yield path, old, new


def without_aliases(found: list[tuple[KeyPath, Any, Any]]) -> list[tuple[KeyPath, Any, Any]]:
    """Keep a change once if it shows both in what the fixture yields and in the module that holds that."""
    own = [(path[1:], old, new) for path, old, new in found if path[0] == "state"]
    return [
        (path, old, new)
        for path, old, new in found
        if path[0] == "state" or not any((path[-len(at) :], old, new) == (at, *sides) for at, *sides in own)
    ]
