"""From what a stub names to the Python functions that have to be diverted."""

import inspect
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

from agentbench.errors import UsageError

# Where decorators, partials and the frameworks' tool objects keep their function.
_INSIDE = ("__wrapped__", "func", "coroutine", "function", "method", "fn", "on_invoke_tool", "forward")
_HINT = "Stub a plain Python function that calls it."


@dataclass(frozen=True, slots=True, eq=False)
class Layer:
    function: FunctionType
    instance: object = None  # if the stub is for one object's method

    def covers(self, function: FunctionType, args: tuple[Any, ...]) -> bool:
        return function is self.function and (
            self.instance is None or (bool(args) and args[0] is self.instance)
        )


def layers_of(named: Any) -> list[Layer]:
    """Return each layer of a decorated function, since the agent may hold any. Raises UsageError."""
    layers = list(_layers(named, None))
    if not layers:
        raise UsageError(
            f"it is of type {type(named).__name__}, not a function written in Python", hint=_HINT
        )
    return layers


def stubbable_layers(named: Any) -> list[Layer]:
    """Return the layers that a stub has to answer for. Raises UsageError."""
    layers = layers_of(named)
    if any(inspect.isgeneratorfunction(t.function) or inspect.isasyncgenfunction(t.function) for t in layers):
        raise UsageError("it is a generator", hint=_HINT)
    return layers


def twins_of(module: ModuleType, names: str) -> Iterator[Any]:
    """Find the same name in other imports of the module's file, such as `mail` beside `app.mail`."""
    file = Path(getattr(module, "__file__", None) or "")
    for other in list(sys.modules.values()):
        place = issubclass(type(other), ModuleType) and object.__getattribute__(other, "__dict__").get(
            "__file__"
        )
        if other is not module and isinstance(place, str) and file.name and place.endswith(file.name):
            with suppress(AttributeError, OSError):  # it is still being imported
                if file.samefile(place):
                    yield reduce(getattr, names.split("."), other)


def _layers(value: Any, instance: object, is_covered: bool = False) -> Iterator[Layer]:
    if inspect.ismethod(value):
        yield from _layers(
            value.__func__, None if inspect.isclass(value.__self__) else value.__self__, is_covered
        )
    elif isinstance(value, FunctionType):
        yield from _function_layers(value, instance, is_covered)
    elif hasattr(value, "cache_clear"):
        if not is_covered:
            raise UsageError("it caches its results, so one case would see another's", hint=_HINT)
    elif not (inspect.isclass(value) or inspect.ismodule(value) or inspect.isbuiltin(value)):
        inside = [inner for name in _INSIDE if callable(inner := getattr(value, name, None))]
        is_tool = hasattr(value, "_run") and hasattr(value, "_arun")  # a subclass of LangChain's BaseTool
        for inner in inside[: 2 if hasattr(value, "coroutine") else 1] or _methods(value, is_tool):
            yield from _layers(inner, instance, is_covered)


def _function_layers(function: FunctionType, instance: object, is_covered: bool) -> Iterator[Layer]:
    if is_covered and function.__globals__.get(function.__name__) is function:
        return  # it has a name of its own, as after `safe = retry(deliver)`
    inner = getattr(function, "__wrapped__", None)
    # A plain wrapper around an `async def` may pass the coroutine on or run it, so it is left to do so.
    passes = inspect.iscoroutinefunction(inspect.unwrap(function)) and not inspect.iscoroutinefunction(
        function
    )
    if not passes:
        yield Layer(function, instance)
    if inner is not None:
        yield from _layers(inner, instance, is_covered or not passes)


def _methods(value: Any, is_tool: bool) -> list[Any]:
    methods = [getattr(value, name, None) for name in (("_run", "_arun") if is_tool else ("__call__",))]
    return [method for method in methods if inspect.ismethod(method)]
