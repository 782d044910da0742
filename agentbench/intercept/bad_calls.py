"""Notices the calls of a tool's function that Python refuses for their arguments."""

import inspect
from collections.abc import Callable
from itertools import takewhile
from types import FunctionType
from typing import Any

from agentbench.intercept.trampolines import copy_of, swap_code

_MISSING = object()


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
