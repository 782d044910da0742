"""Tells which tools some code may get to, by following the names that it uses. It runs none of that code."""

import gc
import sys
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from queue import SimpleQueue
from types import BuiltinMethodType, CellType, CodeType, FrameType, FunctionType, MethodType, ModuleType
from typing import Any

from agentbench import refs

# Where threads, timers, queues, pools and decorators keep the work that they were given.
_WORK = {"_target", "_args", "_kwargs", "function", "fn", "func", "args", "kwargs", "work_item"}
_WORK |= {"queue", "_queue", "coroutine", "forward", "__wrapped__", "__call__"}
_WAYS_TO_FILL = ("put", "put_nowait", "append", "appendleft", "extend", "insert")
_CONTAINERS = dict, list, tuple, set, deque, SimpleQueue, partial, MethodType, CellType
_MAX_ITEMS = 500  # Of a container, only the last items are followed, since work is added at its end.


class Reach:
    """`functions` has the functions that the frames and other values in `work` lead to."""

    def __init__(self, work: Iterable[Any], tool_names: Iterable[str]) -> None:
        self.functions: list[FunctionType] = []
        self._names, self._tool_names = set(_WORK), set(tool_names)
        self._namespaces: list[dict[str, Any]] = []  # of the modules, classes and objects met so far
        seen = self._seen = dict[int, Any]()
        values = list(work)
        while new := {id(value): value for value in values if id(value) not in seen}:
            seen |= new
            values = [held for value in new.values() for held in self._open(value)]
            values += [space[name] for space in self._namespaces for name in self._names & space.keys()]

    def may_fill(self, queue: object) -> bool:
        names = self._names | {function.__name__ for function in self.functions}
        return id(queue) in self._seen and not names.isdisjoint(_WAYS_TO_FILL)

    def _open(self, value: Any) -> Iterable[Any]:
        kind = type(value)
        if kind is FrameType:
            return self._open_frame(value)
        if kind is FunctionType:
            return self._open_function(value)
        if kind is BuiltinMethodType:
            self._names.add(value.__name__)
            return [value.__self__]
        if issubclass(kind, _CONTAINERS):
            return gc.get_referents(value)[-_MAX_ITEMS:] if kind is not list else value[-_MAX_ITEMS:]
        if issubclass(kind, staticmethod | classmethod):
            return [value.__func__]
        if issubclass(kind, ModuleType) and not refs.is_users_module(value):
            return ()
        if issubclass(kind, type):
            self._namespaces += [dict(vars(base)) for base in value.__mro__ if _is_users_class(base)]
            return ()
        with suppress(AttributeError, TypeError):
            self._namespaces.append(dict(object.__getattribute__(value, "__dict__")))
            return [kind]
        return gc.get_referents(value) if _is_users_class(kind) else ()  # It has slots.

    def _open_frame(self, frame: FrameType) -> Iterable[Any]:
        variables = dict(frame.f_locals)
        if _is_followed(frame.f_code):
            return [*variables.values(), *self._used_by(frame.f_code, frame.f_globals)]
        return [variables[name] for name in _WORK & variables.keys()]

    def _open_function(self, function: FunctionType) -> Iterator[Any]:
        yield from [*(function.__closure__ or ()), vars(function).get("__wrapped__")]
        self.functions.append(function)
        if _is_followed(function.__code__):
            yield from function.__defaults__ or ()
            yield from self._used_by(function.__code__, function.__globals__)

    def _used_by(self, code: CodeType, variables: dict[str, Any]) -> Iterator[Any]:
        """Yield the variables and modules that the code names, and note the attributes that it may read."""
        self._names.update(code.co_names)
        if not {"getattr", "globals", "eval", "exec"}.isdisjoint(code.co_names):
            self._names |= self._tool_names
            yield from (variables.get(name) for name in self._tool_names if "getattr" not in code.co_names)
        for name in code.co_names:
            yield variables[name] if name in variables else sys.modules.get(name)
        for inner in code.co_consts:
            if type(inner) is CodeType:
                yield from self._used_by(inner, variables)


def _is_followed(code: CodeType) -> bool:
    """Tell whether it is the project's code, or code that the agent's model wrote."""
    return code.co_filename == "<string>" or refs.is_users(code.co_filename)


def _is_users_class(kind: type) -> bool:
    return refs.is_users_module(sys.modules.get(getattr(kind, "__module__", "")))
