"""Finds the tools that `watch` lists."""

import inspect
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any, NamedTuple

from agentbench import refs
from agentbench.agents.import_stubs.layers import Layer, layers_of, twins_of
from agentbench.errors import UsageError
from agentbench.suite import Case
from agentbench.transcript import Tool

_NAME_EACH = "Name each tool with its module and a colon, as in `app.tools:refund`."


class ListedTool(NamedTuple):
    name: str
    layers: list[Layer]  # its decorators and the function itself, since the agent may hold any of them

    def covers(self, function: FunctionType, args: tuple[Any, ...]) -> bool:
        return any(layer.covers(function, args) for layer in self.layers)

    def is_decorator(self, function: FunctionType) -> bool:
        return any(layer.function is getattr(function, "__wrapped__", None) for layer in self.layers)

    def described(self) -> Tool:
        """Describe it with its parameters, so that a check with a misspelt argument is noticed."""
        parameters = inspect.signature(self.layers[-1].function).parameters.values()
        is_open = any(each.kind is each.VAR_KEYWORD for each in parameters)
        schema = {"properties": {each.name: {} for each in parameters}, "additionalProperties": is_open}
        return Tool(self.name, parameters=schema)


def listed_by(case: Case) -> list[ListedTool] | None:
    """Return the tools under a case's `agent.watch`, or None if it has none. Raises UsageError."""
    spec, tools = case.agent, []
    if not spec.watch:
        return None if spec.watch is None else []
    own = {("agent", spec.kind): spec.python or spec.factory, ("fixture",): case.option("fixture")}
    others = frozenset(id(case.resolve(reference, path)) for path, reference in own.items() if reference)
    for index, reference in enumerate(spec.watch):
        path = ("agent", "watch", index)
        try:
            tools += listed_tools(reference, case.folder(path), others)
        except UsageError as error:
            error.position = error.position or case.locate(path)
            error.hint = error.hint or ("" if ":" in reference else _NAME_EACH)
            raise
    return tools


def with_functions(
    listed: list[ListedTool] | None, functions: Mapping[str, Any] | None
) -> list[ListedTool] | None:
    """Add the tools that an adapter knows of, unless one cannot be watched."""
    if functions is None:
        return listed
    try:
        return [*(ListedTool(name, layers_of(each)) for name, each in functions.items()), *(listed or ())]
    except UsageError:
        return listed


def listed_tools(reference: str, folder: Path, others: frozenset[int] = frozenset()) -> list[ListedTool]:
    """Return the tools that a reference names. A module's functions whose `id` is in `others` are left out.

    Raises UsageError.
    """
    return _find(reference, folder, others, len(sys.modules))


@lru_cache(maxsize=256)
def _find(reference: str, folder: Path, others: frozenset[int], _modules: int) -> list[ListedTool]:
    """Find the tools. The number of modules is in the cache's key, since a file may be imported twice."""
    named = refs.resolve(reference, folder)
    file, _, path = (reference, "", "") if inspect.ismodule(named) else reference.rpartition(":")
    module = refs.resolve(file, folder)
    if inspect.ismodule(named) or inspect.isclass(named):
        names = [name for name, value in _public(named) if id(value) not in others]
        paths = [f"{path}.{name}".lstrip(".") for name in names]
    else:
        paths = [path]
    if not paths:
        raise UsageError(f"`{reference}` defines no public function to watch", hint=_NAME_EACH)
    return [_tool(module, path, f"{file}:{path}", folder) for path in paths]


def _tool(module: ModuleType, path: str, reference: str, folder: Path) -> ListedTool:
    value = refs.resolve(reference, folder)
    try:
        layers = [layer for each in (value, *twins_of(module, path)) for layer in layers_of(each)]
    except UsageError as error:
        hint = "List the tools one by one. In place of this one, list a plain function that calls it."
        raise UsageError(f"`{reference}` cannot be watched: {error.message}", hint=hint) from None
    own_name = getattr(value, "name", None)  # a framework's tool object
    return ListedTool(own_name if isinstance(own_name, str) else path.rpartition(".")[2], layers)


def _public(owner: ModuleType | type) -> Iterator[tuple[str, Any]]:
    """Yield the functions and tool objects that a module, a package or a class defines or exports."""
    home = owner.__name__ if isinstance(owner, ModuleType) else owner.__module__
    exported = vars(owner).get("__all__", ())
    for name in [name for name in vars(owner) if not name.startswith("_")]:
        value = getattr(owner, name)
        if any(name in exported or f"{module}.".startswith(f"{home}.") for module in _modules_of(value)):
            yield name, value


def _modules_of(value: Any) -> list[str]:
    with suppress(Exception):  # it is no function, or a lazy object that cannot be asked yet
        if inspect.isroutine(value):
            return [value.__module__]
        return [layer.function.__module__ for layer in layers_of(value)]
    return []
