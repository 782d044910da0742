"""Patches the project's tool functions, so that their calls can be seen where they run."""

import inspect
from collections.abc import Callable, Sequence
from functools import partial
from itertools import takewhile
from operator import is_
from types import CellType, CodeType, FunctionType
from typing import Any

from agentbench.intercept.trampolines import copies, copy_of, divert, diverted_code, swap_code, watched

# A hook is given the watched function, a copy of it as it was, and the arguments.
WatchHook = Callable[[FunctionType, FunctionType, tuple[Any, ...], dict[str, Any]], Any]

_MISSING = object()


def watch(function: FunctionType, hook: WatchHook) -> bool:
    """Patch `function` once and permanently. The hook also sees the calls that a stub answers.

    Return False for the copies that patches keep, since their calls are seen already.
    """
    if function not in watched:
        if function in copies:
            return False
        watched[function] = divert(function, partial(hook, function))
    return True


def watch_local(name: str, outer_functions: Sequence[FunctionType], hook: WatchHook) -> Callable[[], None]:
    """Watch each function of this name that the outer functions define from now on. Return what ends that.

    All the closures of one `def` reach the hook as one function, so that a second run is noticed.
    """
    own_code: dict[CodeType, CodeType] = {}  # by the code that has replaced it
    for outer in _with_copies(outer_functions):
        code = _with_watched(name, outer.__code__, outer.__globals__, hook)
        if code is not outer.__code__:
            own_code[code], outer.__code__ = outer.__code__, code

    def undo() -> None:
        for outer in _with_copies(outer_functions):
            outer.__code__ = own_code.get(outer.__code__, outer.__code__)

    return undo


def _with_copies(functions: Sequence[FunctionType]) -> list[FunctionType]:
    """Add the copies that hold the code of those that are watched or stubbed."""
    names = {function.__qualname__ for function in functions}
    return [*functions, *(copy for copy in copies if copy.__qualname__ in names)]


def _with_watched(name: str, code: CodeType, variables: dict[str, Any], hook: WatchHook) -> CodeType:
    """Return the code with its local functions of this name diverted, or the code itself if it has none."""

    def replace(inner: Any) -> Any:
        if type(inner) is not CodeType:
            return inner
        if inner.co_name != name or not inner.co_flags & inspect.CO_NEWLOCALS:  # A class's body lacks that.
            return _with_watched(name, inner, variables, hook)
        function = FunctionType(
            inner.replace(), variables, closure=tuple(CellType() for _ in inner.co_freevars)
        )
        return diverted_code(function, partial(hook, function))

    constants = tuple(map(replace, code.co_consts))
    return code if all(map(is_, constants, code.co_consts)) else code.replace(co_consts=constants)


def see_bad_calls(function: FunctionType, report: Callable[[TypeError], None]) -> Callable[[], None]:
    """Report the calls that do not fit the function's parameters, which Python refuses before any code runs.

    The function then takes any keywords, needs none, and passes them on to a copy. Return what undoes that.
    """
    code, strict = function.__code__, copy_of(function)
    strict.__defaults__, strict.__kwdefaults__ = function.__defaults__, function.__kwdefaults__
    names = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]

    def call(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        leading = list(takewhile(lambda value: value is not _MISSING, args))
        named = dict(zip(names[len(leading) :], args[len(leading) :], strict=False)) | kwargs
        try:
            return strict(*leading, **{name: value for name, value in named.items() if value is not _MISSING})
        except TypeError as error:
            if error.__traceback__ and not error.__traceback__.tb_next:
                report(error)
            raise

    def undo() -> None:
        function.__code__ = code
        function.__defaults__, function.__kwdefaults__ = strict.__defaults__, strict.__kwdefaults__
        if not has_signature:
            del vars(function)["__signature__"]

    has_signature = "__signature__" in vars(function)
    vars(function)["__signature__"] = inspect.signature(function)
    swap_code(function, call, any_keywords=True)
    function.__defaults__ = (_MISSING,) * code.co_argcount
    function.__kwdefaults__ = dict.fromkeys(names[code.co_argcount :], _MISSING)
    return undo
