"""Makes a function call a hook instead. Its code is swapped, so every reference to it is reached."""

import inspect
from collections.abc import Callable
from types import CodeType, FunctionType
from typing import Any

# Is given the function as it was, and the arguments. For an `async def` it returns an awaitable.
Hook = Callable[[FunctionType, tuple[Any, ...], dict[str, Any]], Any]

_PLACEHOLDER = "<hook>"


def divert(function: FunctionType, hook: Hook) -> None:
    """It keeps its signature and its place in its file, which frameworks read."""
    code = function.__code__
    original = FunctionType(code, function.__globals__, function.__name__, None, function.__closure__)

    def call(*args: Any, **kwargs: Any) -> Any:
        return hook(original, args, kwargs)

    [outer] = _inner(compile(_source(code), code.co_filename, "exec"))
    [trampoline] = _inner(outer)
    function.__code__ = trampoline.replace(
        co_consts=tuple(call if constant == _PLACEHOLDER else constant for constant in trampoline.co_consts),
        co_name=code.co_name,
        co_qualname=code.co_qualname,
        co_firstlineno=code.co_firstlineno,
    )


def _source(code: CodeType) -> str:
    """A function with the same parameters and as many free variables. Defaults are not part of the code."""
    names = iter(code.co_varnames)
    positional = [next(names) for _ in range(code.co_argcount)]
    keywords = [next(names) for _ in range(code.co_kwonlyargcount)]
    rest = [f"*{next(names)}"] if code.co_flags & inspect.CO_VARARGS else []
    others = [f"**{next(names)}"] if code.co_flags & inspect.CO_VARKEYWORDS else []
    only = code.co_posonlyargcount
    parameters = [*positional[:only], *["/"] * bool(only), *positional[only:]]
    parameters += [*(rest or ["*"] * bool(keywords)), *keywords, *others]
    arguments = [*positional, *rest, *(f"{name}={name}" for name in keywords), *others]
    define, wait = ("async def", "await ") if code.co_flags & inspect.CO_COROUTINE else ("def", "")
    free = ", ".join(code.co_freevars)
    body = (
        f"{f'nonlocal {free}; ' * bool(free)}return {wait}{_PLACEHOLDER!r}.__call__({', '.join(arguments)})"
    )
    # All on one line, which tracebacks then show as the function's first.
    return f"def outer({free}):\n {define} trampoline({', '.join(parameters)}): {body}"


def _inner(code: CodeType) -> list[CodeType]:
    return [constant for constant in code.co_consts if isinstance(constant, CodeType)]
