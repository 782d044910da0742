"""Notices when the project changes a library's state, which another library may read as it loads."""

import gc
import re
import sys
from collections.abc import Iterator
from operator import is_
from types import (
    BuiltinFunctionType,
    FunctionType,
    GetSetDescriptorType,
    MemberDescriptorType,
    MethodDescriptorType,
    ModuleType,
)
from typing import Any

from agentbench import refs
from agentbench.intercept.patching import is_wrapper
from agentbench.runner.isolation.walk import attributes_of, namespace_of

_DEPTH = 5
_BATCH = 200
_WITHOUT_STATE = frozenset({str, bytes, int, float, bool, type(None), frozenset, property}) | {
    *(FunctionType, BuiltinFunctionType, MethodDescriptorType, MemberDescriptorType, GetSetDescriptorType)
}
# Any import changes these modules and the objects of their classes. The environment is compared apart.
_UNWATCHED = {
    *("sys", "os", "importlib", "_frozen_importlib", "_frozen_importlib_external", "zipimport", "__main__"),
    *("logging", "warnings", "linecache", "threading", "typing", "_abc", "weakref", "_weakrefset"),
    *("agentbench", "__mp_main__", "posix", "re", "regex"),
}
_BOOKKEEPING = re.compile(r"_\w+_$|_\w*(?i:cache)|_abc_impl$")
_ABSENT = object()


class LibraryState:
    """Remembers the variables of the loaded libraries, and what their objects and classes hold."""

    def __init__(self) -> None:
        holders = list(_holders())
        self._batches = [_Batch(holders[start : start + _BATCH]) for start in range(0, len(holders), _BATCH)]
        self._modules, self._path = sys.modules.copy(), _library_path()

    def has_changed(self) -> bool:
        """Tell whether anything has changed since the last call."""
        modules, self._modules = self._modules, sys.modules.copy()
        path, self._path = self._path, _library_path()
        changes = [batch.has_changed() for batch in self._batches]
        return any(changes) or path != self._path or _is_any_replaced(modules, self._modules)


class _Batch:
    """Some objects. While none has changed, they are compared without a step in Python."""

    def __init__(self, holders: list[Any]) -> None:
        self._holders, self._contents = holders, list(map(_contents, holders))
        self._referents = gc.get_referents(*holders)

    def has_changed(self) -> bool:
        before, self._referents = self._referents, gc.get_referents(*self._holders)
        if len(before) == len(self._referents) and all(map(is_, before, self._referents)):
            return False
        contents, self._contents = self._contents, list(map(_contents, self._holders))
        return any(map(_differs, contents, self._contents))


def _holders() -> Iterator[Any]:
    """Yield each library module's namespace, and the objects that it leads to in a few steps."""
    modules = sys.modules.copy()
    seen = {id(sys.modules), id(sys.path), *(id(namespace_of(module)) for module in modules.values())}
    level: list[Any] = [namespace_of(module) for name, module in modules.items() if _is_watched(name)]
    for _ in range(_DEPTH):
        yield from (holder for holder in level if type(holder) is not tuple)  # Only its items can change.
        values = (value for holder in level for key, value in _contents(holder).items() if _counts(key))
        new = {id(value): value for value in values if id(value) not in seen}
        seen.update(new)
        level = [holder for value in new.values() for holder in _holders_in(value)]


def _holders_in(value: Any) -> list[Any]:
    kind = type(value)
    if kind in _WITHOUT_STATE or issubclass(kind, ModuleType) or kind.__name__ == "_lru_cache_wrapper":
        return []
    if issubclass(kind, type):
        [namespace] = gc.get_referents(vars(type)["__dict__"].__get__(value))
        return [namespace] if _is_watched(namespace.get("__module__")) else []
    if not _is_watched(kind.__module__):
        return []
    attributes_of(value)  # Asking for them changes what the object refers to, so it is done now.
    return [value]


def _contents(holder: Any) -> dict[Any, Any]:
    """Give a dictionary's items, or what any other object refers to, by position."""
    return dict.copy(holder) if type(holder) is dict else dict(enumerate(gc.get_referents(holder)))


def _differs(before: dict[Any, Any], now: dict[Any, Any]) -> bool:
    for key in filter(_counts, before | now):
        old, new = before.get(key, _ABSENT), now.get(key, _ABSENT)
        is_lazy = old is _ABSENT and "__name__" in now and _is_loaded_lazily(new)
        if old is not new and not is_lazy and not is_wrapper(new):
            return True
    return False


def _is_loaded_lazily(value: Any) -> bool:
    """Tell whether a module may have added this new variable itself, when it was first asked for it."""
    if issubclass(type(value), ModuleType):
        return not refs.is_users_module(value)
    is_definition = issubclass(type(value), type | FunctionType)
    return is_definition and not refs.is_users_module(sys.modules.get(value.__module__))


def _is_any_replaced(before: dict[str, Any], now: dict[str, Any]) -> bool:
    """Tell whether a module was removed or replaced, or a stand-in was put where no import put it."""
    if not all(map(is_, before.values(), map(now.get, before))):
        return True
    return any(not namespace_of(now[name]).get("__spec__") for name in now.keys() - before.keys())


def _library_path() -> list[str]:
    return [folder for folder in sys.path if not refs.is_users(folder)]


def _is_watched(module: object) -> bool:
    return str(module).partition(".")[0] not in _UNWATCHED


def _counts(key: object) -> bool:
    """Leave out the names under which Python and libraries keep their caches."""
    return type(key) is not str or key[:1] != "_" or not _BOOKKEEPING.match(key)
