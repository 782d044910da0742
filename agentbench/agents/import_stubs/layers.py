"""Finds the Python functions behind what a stub or `watch` names."""

import inspect
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import reduce
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

from agentbench.errors import UsageError

# Where decorators, partials and the frameworks' tool objects keep their function.
_INSIDE = ("__wrapped__", "func", "coroutine", "function", "method", "fn", "on_invoke_tool", "forward")
_GENERATOR = inspect.CO_GENERATOR | inspect.CO_ASYNC_GENERATOR
_HINT = "Stub a plain Python function that calls it."


class Layer:
    """A function, or one of the decorators around it. It has an `instance` if it is one object's method."""

    def __init__(self, function: FunctionType, instance: object) -> None:
        self.function, self.instance = function, instance

    def covers(self, function: FunctionType, args: tuple[Any, ...]) -> bool:
        owner = args[0] if args else None
        return function is self.function and (self.instance is None or owner is self.instance)


def layers_of(named: Any) -> list[Layer]:
    """Return each layer of a decorated function, since the agent may hold any. Raises UsageError."""
    layers = list(_layers(named, None))
    if not layers:
        message = f"it is of type {type(named).__name__}, not a function written in Python"
        raise UsageError(message, hint=_HINT)
    return layers


def stubbable_layers(named: Any) -> list[Layer]:
    """Return the layers that a stub has to answer for. Raises UsageError."""
    layers = layers_of(named)
    if any(layer.function.__code__.co_flags & _GENERATOR for layer in layers):
        raise UsageError("it is a generator", hint=_HINT)
    return layers


def twins_of(module: ModuleType, names: str) -> Iterator[Any]:
    """Find the same name in other imports of the module's file, such as `mail` beside `app.mail`."""
    file = Path(getattr(module, "__file__", None) or "")
    for other in list(sys.modules.values()):
        is_module = issubclass(type(other), ModuleType)  # Reading an attribute would load a lazy module.
        place = is_module and object.__getattribute__(other, "__dict__").get("__file__")
        if other is not module and isinstance(place, str) and file.name and place.endswith(file.name):
            with suppress(AttributeError, OSError):  # it is still being imported
                if file.samefile(place):
                    yield reduce(getattr, names.split("."), other)


def _layers(value: Any, instance: object, is_covered: bool = False) -> Iterator[Layer]:
    """Yield the layers from the outside in. `is_covered` says that an outer one has been yielded."""
    if inspect.ismethod(value):
        owner = None if inspect.isclass(value.__self__) else value.__self__
        yield from _layers(value.__func__, owner, is_covered)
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
    is_async = inspect.iscoroutinefunction
    passes = is_async(inspect.unwrap(function)) and not is_async(function)
    if not passes:
        yield Layer(function, instance)
    if inner is not None:
        yield from _layers(inner, instance, is_covered or not passes)


def _methods(value: Any, is_tool: bool) -> list[Any]:
    methods = [getattr(value, name, None) for name in (("_run", "_arun") if is_tool else ("__call__",))]
    return [method for method in methods if inspect.ismethod(method)]
