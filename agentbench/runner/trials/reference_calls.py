"""Makes the calls of `same_state_as`, in a trial of their own that starts as the case does."""

import inspect
import json
import re
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from agentbench import refs
from agentbench.agents import CaseContext, Driver
from agentbench.agents.kernel_agent import KernelDriver
from agentbench.agents.whole_state import whole_state
from agentbench.agents.written_files import WrittenFiles
from agentbench.checks.keys.same_state import StateChange
from agentbench.errors import CaseError, UsageError
from agentbench.files import shown
from agentbench.runner.trials.user_errors import user_errors_as

# A framework's tool keeps the user's function under one of these names.
_WRAPPED = ("__wrapped__", "func", "coroutine", "function", "fn")
_RUN_CONTEXT = r"\b(RunContext|RunContextWrapper|ToolContext|ToolRuntime)\b"


def watch_state(
    driver: Driver, context: CaseContext, is_in_call: Callable[[], object]
) -> Callable[[], StateChange]:
    """Copy the state now, and return a function that tells how it has changed since."""
    held: set[Path] = set()

    def read() -> Any:
        with user_errors_as("setup", "reading the state failed"):
            return whole_state(driver.root, is_plugins=isinstance(driver, KernelDriver), files=held)

    start, written = read(), WrittenFiles(is_in_call)
    context.exits.enter_context(written.watching())
    return lambda: StateChange(start, read(), [shown(it) for it in written.changed() if it not in held])


def make_calls(calls: str, driver: Driver, context: CaseContext) -> StateChange:
    change = watch_state(driver, context, lambda: True)
    for name, args in json.loads(calls):
        with user_errors_as("setup", f"`{name}` failed"):
            try:
                _call(name, args, driver, context)
            except UsageError as error:
                raise CaseError("setup", f"{error.message}. {error.hint}".strip()) from None
    context.channel.check()
    return change()


def _call(name: str, args: dict[str, Any], driver: Driver, context: CaseContext) -> None:
    if ":" in name:
        function = context.case.resolve(name, ("expect",))
    elif isinstance(driver, KernelDriver):
        return driver.invoke(name, args)
    else:
        function = _outside_tool(name, driver.root)
    if not inspect.isroutine(function):
        function = next(
            filter(inspect.isroutine, (getattr(function, key, None) for key in _WRAPPED)), function
        )
    if inspect.isawaitable(result := function(**_run_context(function, driver.root) | args)):
        context.loop.run(result)
    return None


def _run_context(function: Any, root: Any) -> dict[str, Any]:
    """Stand in for the object through which a framework gives a tool the case's `context`."""
    parameters = inspect.signature(function).parameters.values()
    stand_in = SimpleNamespace(deps=root, context=root, state=root)
    return {each.name: stand_in for each in parameters if re.search(_RUN_CONTEXT, str(each.annotation))}


def _outside_tool(name: str, root: Any) -> Any:
    """Find the project's one function of this name, or else a method of the state's root."""
    found = {id(tool): tool for module in refs.users_modules() if (tool := vars(module).get(name))}
    if len(found) == 1:
        return found.popitem()[1]
    if not found and callable(method := getattr(root, name, None)):
        return method
    problem = "several functions" if found else "no function"
    raise UsageError(f"the project has {problem} named `{name}`", hint=f"Write `file.py:{name}`.")
