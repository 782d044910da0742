"""Makes a function call a hook instead. Its code is swapped, so every reference to it is reached."""

import ast
import inspect
from collections.abc import Callable
from functools import cache, partial
from types import CellType, CodeType, FunctionType
from typing import Any
from weakref import WeakKeyDictionary, WeakSet, ref

# A hook is given the function as it was, and the arguments. For an `async def` it returns an awaitable.
Hook = Callable[[FunctionType, tuple[Any, ...], dict[str, Any]], Any]
# This kind is first given the watched function itself.
WatchHook = Callable[[FunctionType, FunctionType, tuple[Any, ...], dict[str, Any]], Any]

_PLACEHOLDER = "<hook>"
_CALLEE = f"{_PLACEHOLDER!r}.__call__"

# A trampoline is of the same kind as its function, since frameworks ask for that.
_ASYNC_YIELD_FROM = """_items = {call}
  _step = _items.asend(None)
  while True:
   try: _item = await _step
   except StopAsyncIteration: return
   try: _step = _items.asend((yield _item))
   except GeneratorExit: await _items.aclose(); raise
   except BaseException as _error: _step = _items.athrow(_error)"""
_KINDS = {
    0: ("def", "return {call}"),
    inspect.CO_COROUTINE: ("async def", "return await {call}"),
    inspect.CO_GENERATOR: ("def", "return (yield from {call})"),
    inspect.CO_ASYNC_GENERATOR: ("async def", _ASYNC_YIELD_FROM),
}

# This maps each watched function to the copy that holds its code. A later stub patches that copy.
watched: WeakKeyDictionary[FunctionType, FunctionType] = WeakKeyDictionary()
copies: WeakSet[FunctionType] = WeakSet()
# The reverse of `watched`. It is weak, since the collector cannot free a cycle that leads through code.
_owners: WeakKeyDictionary[FunctionType, ref[FunctionType]] = WeakKeyDictionary()


def watch(function: FunctionType, hook: WatchHook) -> bool:
    """Patch `function` once and permanently. The hook also sees the calls that a stub answers.

    Return False for the copies that patches keep, since their calls are seen already.
    """
    if function in watched or function in copies:
        return function in watched
    holder = watched[function] = holder_of(function.__code__, function.__globals__)
    _owners[holder] = ref(function)
    function.__code__ = diverted_code(holder, hook)
    return True


def divert(function: FunctionType, hook: Hook) -> None:
    """Make the function call `hook`."""
    holder, original = watched.get(function, function), copy_of(function)
    original.__code__ = holder.__code__
    swap_code(holder, partial(hook, original))


def copy_of(function: FunctionType) -> FunctionType:
    """Copy a function without its defaults."""
    code = function.__code__
    copy = FunctionType(code, function.__globals__, function.__name__, None, function.__closure__)
    copy.__qualname__ = function.__qualname__
    copies.add(copy)
    return copy


def holder_of(code: CodeType, variables: dict[str, Any]) -> FunctionType:
    """Return a function that only holds the code. It has no closure's values to keep alive."""
    holder = FunctionType(code, variables, closure=tuple(CellType() for _ in code.co_freevars))
    copies.add(holder)
    return holder


def _owner_of(holder: FunctionType) -> FunctionType:
    """Return the watched function. A holder that has none stands for itself."""
    reference = _owners.get(holder)
    return (reference and reference()) or holder


def with_copies(functions: list[FunctionType]) -> list[FunctionType]:
    """Add the copies that hold the code of those that are watched or stubbed."""
    names = {function.__code__.co_qualname for function in functions if _is_trampoline(function.__code__)}
    return functions + [copy for copy in copies if copy.__code__.co_qualname in names] if names else functions


def _is_trampoline(code: CodeType) -> bool:
    return any(type(constant) is FunctionType for constant in code.co_consts)


def swap_code(
    function: FunctionType,
    body: Callable[[tuple[Any, ...], dict[str, Any]], Any],
    *,
    any_keywords: bool = False,
) -> None:
    """Make the function call `body`. It keeps its signature and its line number, which frameworks read."""

    def call(*args: Any, **kwargs: Any) -> Any:
        return body(args, kwargs)

    code = function.__code__
    function.__code__ = _trampoline(code, _source(code, _CALLEE, any_keywords), call)


def diverted_code(holder: FunctionType, hook: WatchHook) -> CodeType:
    """Return code that calls `hook` in place of the holder's code, whichever closure it gets."""
    code = holder.__code__

    def bind(closure: tuple[CellType, ...] | None) -> Callable[..., Any]:
        original = FunctionType(holder.__code__, holder.__globals__, closure=closure)
        return lambda *args, **kwargs: hook(_owner_of(holder), original, args, kwargs)

    closure = f"(lambda: ({', '.join(code.co_freevars)})).__closure__"
    return _trampoline(code, _source(code, f"{_CALLEE}({closure})", doc=holder.__doc__), bind)


def _trampoline(code: CodeType, source: str, call: Callable[..., Any]) -> CodeType:
    trampoline = _compiled(source, code.co_filename)
    return trampoline.replace(
        co_consts=tuple(call if constant == _PLACEHOLDER else constant for constant in trampoline.co_consts),
        co_name=code.co_name,
        co_qualname=code.co_qualname,
        co_firstlineno=code.co_firstlineno,
    )


@cache
def _compiled(source: str, file: str) -> CodeType:
    tree = ast.parse(source)
    for node in ast.walk(tree):  # All is put on one line, which tracebacks show as the function's first.
        vars(node).update(lineno=1, end_lineno=1, col_offset=0, end_col_offset=0)
    [outer] = _inner(compile(tree, file, "exec"))
    [trampoline] = _inner(outer)
    return trampoline


def _source(code: CodeType, callee: str, any_keywords: bool = False, doc: str | None = None) -> str:
    """Write a function with the same parameters and free variables. Defaults are not part of the code."""
    names = iter(code.co_varnames)
    positional = [next(names) for _ in range(code.co_argcount)]
    keywords = [next(names) for _ in range(code.co_kwonlyargcount)]
    rest = [f"*{next(names)}"] if code.co_flags & inspect.CO_VARARGS else []
    others = [f"**{next(names)}"] if code.co_flags & inspect.CO_VARKEYWORDS else ["**_others"] * any_keywords
    only = code.co_posonlyargcount
    parameters = [*positional[:only], *["/"] * bool(only), *positional[only:]]
    parameters += [*(rest or ["*"] * bool(keywords)), *keywords, *others]
    arguments = [*positional, *rest, *(f"{name}={name}" for name in keywords), *others]
    define, body = _KINDS[code.co_flags & sum(_KINDS)]
    free = ", ".join(code.co_freevars)
    call = f"{callee}({', '.join(arguments)})"
    body = f"{doc!r}; " + (f"nonlocal {free}; " if free else "") + body.format(call=call)
    return f"def outer({free}):\n {define} trampoline({', '.join(parameters)}):\n  {body}"


def _inner(code: CodeType) -> list[CodeType]:
    return [constant for constant in code.co_consts if isinstance(constant, CodeType)]
