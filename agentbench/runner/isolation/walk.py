"""Finds the objects in which a project's modules keep state.

An object counts as the project's if a variable of the project holds it, directly or through containers,
functions and instances of the project's classes. Of a library's object only the public attributes count,
since libraries keep caches and connections in private ones. Those are still searched for the project's own
instances and functions, such as a plugin inside a framework's kernel, and for a conversation's memory.
A library's container, which is whatever has a length, counts whole. Of a library's own variables, those
count that the project's functions name.
"""

import gc
import re
import sys
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from contextvars import ContextVar
from types import CodeType, FrameType, FunctionType, ModuleType
from typing import Any, Literal, NamedTuple

from agentbench import refs
from agentbench.intercept.trampolines import watched
from agentbench.runner.isolation.readers import reader_of

_WITHOUT_STATE = frozenset({str, bytes, int, float, bool, complex, type(None), range, CodeType, FrameType})
_TRANSPARENT_MODULES = {"builtins", "collections", "functools", "itertools", "types", "_thread", "weakref"}
# Libraries' classes whose whole purpose is to keep the user's data, by their names.
_MEMORIES = ("Store", "Saver", "Memory", "History")  # these count even in a private attribute
_STORES = re.compile(r"^_?InMemory|(Cache|Queue|Mock)$")
# What Python and pydantic add to a module or a class by themselves.
BOOKKEEPING = ("__warningregistry__", "__slotnames__", "__annotat", "__signature__", "__pydantic_")
_SHARED_BY_ALL = ("logging", "asyncio.unix_events", "asyncio.windows_events", "typing", "os")
_CONNECTIONS = "urllib3._collections"  # where a `requests.Session` keeps its pools
# Where libraries keep the cache of model answers that a project turns on: a module and its variable.
_ANSWER_CACHES = (("langchain_core.globals", "_llm_cache"), ("litellm", "cache"))


class Found(NamedTuple):
    value: Any
    variable: str  # the module-level name under which it was found
    # What of it is the project's: all that it holds, its public attributes, or nothing.
    scope: Literal["all", "public", "none"]


class Walk:
    def __init__(self, modules: Iterable[ModuleType]) -> None:
        self._modules = sorted(modules, key=lambda module: module.__name__)
        self._module_names = {module.__name__ for module in self._modules}
        self._libraries: list[ModuleType] = []  # those that the project's variables hold
        self._names: set[str] = set()  # of the attributes, variables and imports in the project's functions

    def __iter__(self) -> Iterator[Found]:
        """Yield each object once, the nearest first; and again if it then turns out to be the project's."""
        namespaces = [vars(module) for module in sys.modules.copy().values() if type(module) is ModuleType]
        seen = dict.fromkeys(map(id, [sys.modules, sys.path, *namespaces]), True)
        waiting: deque[tuple[Any, str, bool]] = deque()
        for module in self._modules:
            seen[id(module)] = True
            yield Found(vars(module), module.__name__, "all")
            waiting += [
                (value, f"{module.__name__}.{name}", True) for name, value in _variables(vars(module))
            ]
        waiting += [(space[name], f"{space['__name__']}.{name}", True) for space, name in _answer_caches()]
        while waiting:
            value, variable, is_held = waiting.popleft()
            kind = type(value)
            if kind in _WITHOUT_STATE or kind.__module__ in _SHARED_BY_ALL or kind.__module__ == _CONNECTIONS:
                continue
            is_held = is_held or self._defines(kind) or kind.__name__.endswith(_MEMORIES)
            if seen.get(key := id(value)) not in (True, is_held):
                seen[key] = is_held
                found, children = self._open(value, variable, is_held)
                yield from found
                waiting += [
                    (item, variable, held) for item, held in children if type(item) not in _WITHOUT_STATE
                ]

    def library_variables(self) -> list[tuple[dict[str, Any], str]]:
        """After the walk, list the libraries' variables that a case may set, with their namespaces."""
        modules = [*self._libraries, *map(sys.modules.get, self._names)]
        namespaces = [namespace_of(module) for module in modules if not refs.is_users_module(module)]
        names = {name for name in self._names if not name.startswith("_")}
        return [*_answer_caches(), *((space, name) for space in namespaces for name in space.keys() & names)]

    def _open(
        self, value: Any, variable: str, is_held: bool
    ) -> tuple[list[Found], Iterable[tuple[Any, bool]]]:
        """Return what to watch of an object, and what it holds, each with whether that is the project's."""
        kind = type(value)
        if kind is FunctionType:
            return [], self._inside_function(value)
        if issubclass(kind, ModuleType):
            if is_held:
                self._libraries.append(value)
            return self._open_module(value, variable)
        if kind is ContextVar and is_held:
            with suppress(LookupError):
                return [], [(value.get(), True)]
        if issubclass(kind, type):
            if not self._defines(value):
                return [], ()
            [namespace] = gc.get_referents(vars(value))
            held = [*value.__bases__, *(item for _, item in _variables(namespace))]
            return [Found(namespace, variable, "all")], [(item, True) for item in held]
        attributes = attributes_of(value)  # first, since asking for them changes what the object refers to
        referents = gc.get_referents(value)
        if not is_held or _is_transparent(kind) or self._defines(kind):
            return [Found(value, variable, "all" if is_held else "none")], [
                (item, is_held) for item in referents
            ]
        public = [(item, True) for name, item in attributes.items() if not str(name).startswith("_")]
        return [Found(value, variable, "public")], [*public, *((item, False) for item in referents)]

    def _open_module(self, module: ModuleType, variable: str) -> tuple[list[Found], list[tuple[Any, bool]]]:
        """Open a module that the project has loaded from a path, and that `sys.modules` lacks."""
        if not refs.is_users_module(module) or module.__name__ in ("__main__", "__mp_main__"):
            return [], []
        self._module_names.add(module.__name__)
        return [Found(vars(module), variable, "all")], [(item, True) for _, item in _variables(vars(module))]

    def _inside_function(self, function: FunctionType) -> Iterator[tuple[Any, bool]]:
        """Yield what a function holds, each with whether it is the project's.

        A library's decorator may keep the project's cache in its closure, and statistics in attributes.
        """
        is_own = refs.is_users(function.__code__.co_filename)
        if is_own:
            self._names.update(_names_in(watched.get(function, function).__code__))
        elif self._defines(function):
            yield vars(function).get("registry"), True  # of `functools.singledispatch`
        yield from ((cell, is_own or self._defines(function)) for cell in function.__closure__ or ())
        yield from (
            (part, is_own) for part in (function.__defaults__, function.__kwdefaults__, vars(function))
        )

    def _defines(self, definition: type | FunctionType) -> bool:
        return type(module := definition.__module__) is str and module in self._module_names


def attributes_of(value: object) -> dict[str, Any]:
    """Return the instance's `__dict__` without running any of its code, which a lazy proxy would."""
    try:
        found = object.__getattribute__(value, "__dict__") if type(value).__dictoffset__ else {}
    except Exception:
        return {}
    return found if type(found) is dict else {}


def namespace_of(module: object) -> dict[str, Any]:
    """Return a module's variables without reading an attribute, since a lazy module would then load."""
    return object.__getattribute__(module, "__dict__") if issubclass(type(module), ModuleType) else {}


def _answer_caches() -> list[tuple[dict[str, Any], str]]:
    places = ((namespace_of(sys.modules.get(module)), name) for module, name in _ANSWER_CACHES)
    return [(namespace, name) for namespace, name in places if name in namespace]


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if type(constant) is CodeType:
            yield from _names_in(constant)


def _variables(namespace: dict[str, Any]) -> list[tuple[str, Any]]:
    """List a namespace's variables, without those of Python and pydantic, such as `__spec__`.

    A function or a container under such a name, such as a `__registry__`, does count.
    """
    return [
        (name, value)
        for name, value in namespace.items()
        if not (str(name).startswith("__") and name.endswith("__"))
        or (type(value) in (FunctionType, dict, list, set) and not name.startswith(BOOKKEEPING))
    ]


def _is_transparent(kind: type) -> bool:
    """Return whether all that a library's object holds is the user's data."""
    if issubclass(kind, dict | list | set | tuple | deque):
        return True
    is_container = any("__len__" in vars(base) for base in kind.__mro__) and not reader_of(kind)
    is_store = kind.__name__.endswith(_MEMORIES) or bool(_STORES.search(kind.__name__))
    return is_container or is_store or kind.__module__ in _TRANSPARENT_MODULES
