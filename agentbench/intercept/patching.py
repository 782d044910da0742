"""Wraps other libraries' functions in hooks."""

import inspect
from collections.abc import Callable
from functools import wraps
from types import BuiltinFunctionType, FunctionType, MethodDescriptorType
from typing import Any

Function = Callable[..., Any]

_hooks: dict[tuple[Any, str], tuple[Function, Function]] = {}  # each hook, and the wrapper that calls it


def wrap(owner: object, name: str, hook: Function) -> None:
    """Make `owner.name(…)` call `hook(original, …)` from now on."""
    original = getattr(owner, name)

    def call(*args: Any, **kwargs: Any) -> Any:
        return hook(original, *args, **kwargs)

    async def call_async(*args: Any, **kwargs: Any) -> Any:
        return await hook(original, *args, **kwargs)

    # Mocking libraries look at what they replace, so the wrapper has to look the same.
    wrapper: Any = wraps(original)(call_async if inspect.iscoroutinefunction(original) else call)
    if type(original) is FunctionType:
        wrapper.__signature__ = inspect.signature(original)
    _hooks[owner, name] = hook, wrapper
    setattr(owner, name, wrapper)


def restore_hooks() -> None:
    """Put back any hook that was lost, as when a mock that lay under it was undone."""
    for (owner, name), (hook, wrapper) in list(_hooks.items()):
        if (found := getattr(owner, name)) is not wrapper and _is_stock(found, owner):
            wrap(owner, name, hook)


def is_wrapper(function: object) -> bool:
    """Return whether `wrap` made the function."""
    return type(function) is FunctionType and function.__globals__ is globals()


def _is_stock(function: Any, owner: Any) -> bool:
    """Return whether it is the library's own function, and neither our wrapper nor somebody's mock."""
    if type(function) is not FunctionType:
        return isinstance(function, BuiltinFunctionType | MethodDescriptorType)
    library = getattr(owner, "__module__", owner.__name__).partition(".")[0]
    module = function.__globals__.get("__name__", "")
    return bool(module != __name__ and module.partition(".")[0] == library)
