"""Marks a plugin's functions, and finds them again."""

import inspect
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Any, TypeVar, overload

from agentbench.errors import UsageError
from agentbench.kernel.function import Function, valid_name
from agentbench.kernel.scope import current_kernel

if TYPE_CHECKING:
    from agentbench.kernel.signatures import Signature

F = TypeVar("F", bound=Callable[..., Any])

_MARK = "__agentbench_function__"


class _Mark:
    """What `kernel_function` attaches to a function."""

    def __init__(self, name: str, description: str | None) -> None:
        self.name, self.description = name, description
        self.signature: Signature | None = None  # It is read on first use, and shared by all instances.


@overload
def kernel_function(function: F, /, *, name: str | None = None, description: str | None = None) -> F: ...
@overload
def kernel_function(*, name: str | None = None, description: str | None = None) -> Callable[[F], F]: ...
def kernel_function(
    function: Any = None, /, *, name: str | None = None, description: str | None = None
) -> Any:
    """Mark a function as a tool. By default, the model sees its own name and docstring."""
    if function is None:
        return partial(kernel_function, name=name, description=description)
    if inspect.ismethod(function) or inspect.isbuiltin(function):  # These cannot hold the mark.
        name, function = name or function.__name__, partial(function)
    target = _unwrapped(function)
    if not callable(target):
        raise UsageError(
            f"`kernel_function` marks functions, not {function!r}",
            hint='Write @kernel_function or @kernel_function(name="…", description="…").',
        )
    name = name or getattr(target, "__name__", "")
    if not name or valid_name(name) != name:
        raise UsageError(
            f"`{name}` cannot be the name of a function: models take 1 to 64 of A-Z, a-z, 0-9, _ and -",
            hint='Choose another with @kernel_function(name="…").',
        )
    setattr(target, _MARK, _Mark(name, description))
    return function


def functions_of(plugin: object, name: str | None = None) -> list[Function]:
    """Return the functions of an instance, class, module, marked function or collection of functions."""
    if isinstance(plugin, Function):
        return [replace(plugin, plugin=name or plugin.plugin)]
    if mark := _mark_of(plugin.__func__ if inspect.ismethod(plugin) else plugin):
        return [_function(plugin, mark, name)]
    if isinstance(plugin, type):
        plugin = plugin()
    marks = _class_marks(type(plugin)) | dict(_marks(getattr(plugin, "__dict__", {})))  # type: ignore[arg-type]
    # A method with two names is one tool.
    distinct = {id(mark): (attribute, mark) for attribute, mark in marks.items()}
    functions = [_function(getattr(plugin, attribute), mark, name) for attribute, mark in distinct.values()]
    if not functions and isinstance(plugin, Iterable) and not isinstance(plugin, str | bytes | Mapping):
        functions = [function for member in plugin for function in functions_of(member, name)]
    if not functions:
        name = name or getattr(plugin, "__name__", type(plugin).__name__)
        raise UsageError(
            f"the plugin `{name}` has no function",
            hint="Mark its functions with @kernel_function, imported from agentbench.",
        )
    return functions


def default_name(plugin: object) -> str | None:
    """Name a plugin after its class or module. Loose functions get no plugin name."""
    if inspect.ismodule(plugin) or inspect.isclass(plugin):
        return plugin.__name__.rpartition(".")[2]
    return type(plugin).__name__ if _class_marks(type(plugin)) else None  # type: ignore[arg-type]


def knows_its_functions(plugin: type) -> bool:
    """Tell whether a class shows all its functions before an instance has been set up."""
    if hasattr(plugin, "__iter__") or plugin.__new__ is not object.__new__:  # type: ignore[comparison-overlap]
        return False
    methods = [each for base in plugin.__mro__ for each in vars(base).values() if inspect.isfunction(each)]
    if not _class_marks(plugin):
        return all(method.__name__ != "__init__" for method in methods)
    return not any(_may_add_functions(method) for method in methods if not _mark_of(method))


def _may_add_functions(method: Callable[..., Any], depth: int = 2) -> bool:
    """Tell whether its code names `kernel_function` or a marked function, itself or through a helper."""
    for name in method.__code__.co_names:
        named = method.__globals__.get(name)
        if name == "kernel_function" or named is kernel_function or _mark_of(named):
            return True
        if depth and inspect.isfunction(named) and _may_add_functions(named, depth - 1):
            return True
    return False


def _unwrapped(member: Any) -> Any:
    return member.__func__ if type(member) in (staticmethod, classmethod) else member


def _mark_of(member: object) -> _Mark | None:
    member = _unwrapped(member)
    # The look-up is static, since a proxy or a mock would answer to any attribute.
    return inspect.getattr_static(member, _MARK, None) if callable(member) else None


def _marks(namespace: Mapping[str, object]) -> Iterator[tuple[str, _Mark]]:
    return ((attribute, mark) for attribute, member in namespace.items() if (mark := _mark_of(member)))


@lru_cache(maxsize=1024)
def _class_marks(owner: type) -> dict[str, _Mark]:
    members = {key: member for base in reversed(owner.__mro__[:-1]) for key, member in vars(base).items()}
    return dict(_marks(members))


def _function(member: Any, mark: _Mark, plugin: str | None) -> Function:
    if mark.signature is None:
        from agentbench.kernel.signatures import signature_of

        mark.signature = signature_of(member, mark.name)
    signature = mark.signature
    description = signature.description if mark.description is None else mark.description
    invoke = (
        _by_keyword(member, signature) if signature.kernel_names or signature.positional_names else member
    )
    return Function(mark.name, description, signature.parameters, invoke, plugin, signature.validate)


def _by_keyword(member: Callable[..., Any], signature: "Signature") -> Callable[..., Any]:
    """Wrap the function so that it takes the model's arguments alone, all by keyword."""

    def invoke(**arguments: Any) -> Any:
        arguments |= {name: current_kernel.get() for name in signature.kernel_names}
        positional = [arguments.pop(name) for name in signature.positional_names]
        return member(*positional, **arguments)

    async def invoke_async(**arguments: Any) -> Any:
        return await invoke(**arguments)

    return invoke_async if inspect.iscoroutinefunction(member) else invoke
