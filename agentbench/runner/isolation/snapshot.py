"""Remembers what a project's variables hold, and finds the first that has changed."""

import gc
from collections import OrderedDict, deque
from collections.abc import Callable, Iterable
from functools import partial
from operator import is_, length_hint
from types import ModuleType
from typing import Any, Protocol

from agentbench.runner.isolation.readers import read_sqlite, reader_of
from agentbench.runner.isolation.walk import BOOKKEEPING, Found, Walk, attributes_of

_BATCH = 200  # containers; a change near the top is found without reading the rest
_SCALARS = (str, int, float, bytes)
_IMMUTABLE = (tuple, frozenset)


class _Watch(Protocol):
    def change(self) -> str | None: ...


class Snapshot:
    def __init__(self, modules: Iterable[ModuleType]) -> None:
        self._watches: list[_Watch] = []
        self._containers: list[Found] = []
        for found in (walk := Walk(modules)):
            self._add(found)
        self._watches.append(_LibraryVariables(walk.library_variables()))
        starts = range(0, len(self._containers), _BATCH)
        batches = [_Containers(self._containers[start : start + _BATCH]) for start in starts]
        self._watches = [*batches[:1], *self._watches, *batches[1:]]

    def change(self) -> str | None:
        """Return the name of a variable that holds something else now."""
        for watch in self._watches:
            if variable := watch.change():
                return variable
        return None

    def _add(self, found: Found) -> None:
        value, kind = found.value, type(found.value)
        if found.scope != "none" and kind in (dict, list, deque):
            self._containers.append(found)
        elif (reader := reader_of(kind)) and (found.scope != "none" or reader is read_sqlite):
            self._watches.append(_Reading(found.variable, partial(_tried, reader, value)))
            if kind.__name__ == "generator":
                self._watches.append(_References(found.variable, partial(gc.get_referents, value)))
        elif found.scope == "all" and kind not in _IMMUTABLE:
            self._watches.append(_References(found.variable, partial(_held_by, value)))
        if found.scope == "public":
            attributes = attributes_of(value)
            if names := [name for name in attributes if not str(name).startswith("_")]:
                self._watches.append(_References(found.variable, lambda: list(map(attributes.get, names))))


class _Containers:
    """Dictionaries or lists. While none has changed, they are compared without a step in Python."""

    def __init__(self, found: list[Found]) -> None:
        self._found, self._values = found, [each.value for each in found]
        self._remember()

    def change(self) -> str | None:
        # Equality sees sizes and keys. Identity sees order, and tells 1 from 1.0 and True.
        if all(map(is_, gc.get_referents(*self._values), self._saved)) and self._values == self._copies:
            return None
        for found, copy in zip(self._found, self._copies, strict=True):
            if not _are_same(_contents(found.value), _contents(copy)):
                return _name_of_change(found, copy)
        self._remember()
        return None

    def _remember(self) -> None:
        self._copies = [value.copy() for value in self._values]
        self._saved = gc.get_referents(*self._values)


class _LibraryVariables:
    """Some variables of libraries' modules. Only an assignment counts, since libraries fill their lists."""

    def __init__(self, variables: list[tuple[dict[str, Any], str]]) -> None:
        self._namespaces, self._names = [space for space, _ in variables], [name for _, name in variables]
        self._saved = list(map(dict.get, self._namespaces, self._names))

    def change(self) -> str | None:
        if all(map(is_, map(dict.get, self._namespaces, self._names), self._saved)):
            return None
        for namespace, name, saved in zip(self._namespaces, self._names, self._saved, strict=True):
            if not _is_same(namespace.get(name), saved):
                return f"{namespace['__name__']}.{name}"
        return None


class _References:
    """The objects that one object refers to."""

    def __init__(self, variable: str, read: Callable[[], list[object]]) -> None:
        self._variable, self._read, self._saved = variable, read, read()

    def change(self) -> str | None:
        return None if _are_same(self._read(), self._saved) else self._variable


class _Reading:
    """A value that stands for an object's state."""

    def __init__(self, variable: str, read: Callable[[], object]) -> None:
        self._variable, self._read, self._saved = variable, read, read()

    def change(self) -> str | None:
        return None if self._read() == self._saved else self._variable


def _tried(reader: Callable[[Any], object], value: object) -> object:
    try:
        return reader(value)
    except Exception as error:  # it is closed, or belongs to another thread
        return type(error)


def _held_by(value: Any) -> list[object]:
    held, kind = gc.get_referents(value), type(value)
    if issubclass(kind, dict):
        held += OrderedDict.keys(value) if issubclass(kind, OrderedDict) else dict.keys(value)
    elif kind.__name__.endswith("iterator"):
        held.append(length_hint(value))
    return held


def _contents(container: Any) -> list[object]:
    if type(container) is not dict:
        return list(container)
    items = container.copy().items()
    return [
        part
        for item in items
        if not (type(item[0]) is str and item[0].startswith(BOOKKEEPING))
        for part in item
    ]


def _are_same(now: list[object], before: list[object]) -> bool:
    return len(now) == len(before) and (all(map(is_, now, before)) or all(map(_is_same, now, before)))


def _is_same(now: object, before: object) -> bool:
    return now is before or (type(now) is type(before) and type(now) in _SCALARS and now == before)


def _name_of_change(found: Found, copy: Any) -> str:
    """In a module's own namespace, name the variable that was set or deleted."""
    if type(copy) is not dict or copy.get("__name__") != found.variable:
        return found.variable
    absent, now = object(), found.value
    changed = [name for name in {**now, **copy} if now.get(name, absent) is not copy.get(name, absent)]
    return ".".join([found.variable, *[name for name in changed if not name.startswith(BOOKKEEPING)][:1]])
