"""Copies all of a case's state, for `same_state_as`."""

import inspect
import sys
from collections import deque
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from enum import Enum
from functools import cached_property
from pathlib import Path
from types import ModuleType
from typing import Any

from agentbench import refs
from agentbench.transcript import MAX_DEPTH, UNOBSERVED, as_text, to_json

_NOT_STATE = ("__", "_abc_")
_MAX_TEXT_BYTES = 1_000_000
# Locks, and the objects of these modules, hold no outcome.
_LOCKS = ("lock", "Lock", "RLock", "Semaphore", "BoundedSemaphore")
_STATELESS = ("logging", "re", "typing", "types", "__future__")


def whole_state(root: Any, *, is_plugins: bool, files: set[Path] | None = None) -> Any:
    """Copy the root, and add the files whose content that holds to `files`.

    Plugins come with the variables of the project's modules that their code refers to.
    """
    users = refs.users_modules()
    return plugins_reader(root, users, files)() if is_plugins else _Copier(users, files).copy(root)


def plugins_reader(
    plugins: Mapping[str, Any], users: Collection[ModuleType], files: set[Path] | None = None
) -> Callable[[], dict[str, Any]]:
    """Return a function that copies these plugins as they are then. `users` are the project's modules."""
    modules = {module.__name__: module for module in sorted(users, key=lambda module: module.__name__)}
    namespaces = _namespaces(plugins.values(), modules)
    classes = {owner for plugin in plugins.values() for owner in type(plugin).__mro__}

    def read() -> dict[str, Any]:
        copier = _Copier(users, files)
        state = {name: copier.copy(_closure(it) if _is_code(it) else it) for name, it in plugins.items()}
        for variables in namespaces:
            file = Path(variables["__file__"])
            name = f"{file.parent.name}/{file.name}" if file.name in state else file.name
            state[name] = copier.copy(_data(variables) | _class_variables(variables, classes, modules))
        return state

    return read


def _namespaces(plugins: Iterable[Any], modules: dict[str, ModuleType]) -> list[dict[str, Any]]:
    found: dict[int, dict[str, Any]] = {}
    waiting = list(plugins)
    for value in waiting:
        if inspect.isfunction(value):
            variables = getattr(inspect.unwrap(value), "__globals__", {})
            names = getattr(getattr(inspect.unwrap(value), "__code__", None), "co_names", ())
            waiting += [modules[name] for name in names if name in modules]  # It may import these itself.
        elif inspect.ismodule(value):
            variables = vars(value)
        else:
            owner = value if isinstance(value, type) else type(value)
            variables = vars(modules[owner.__module__]) if owner.__module__ in modules else {}
            if variables:
                waiting += [*owner.__bases__, *filter(inspect.isfunction, vars(owner).values())]
        if id(variables) not in found and refs.is_users(variables.get("__file__") or "<"):
            found[id(variables)] = variables
            waiting += [item for name, item in variables.items() if not name.startswith("__")]
    return list(found.values())


def _closure(plugin: Any) -> dict[str, Any]:
    function = inspect.unwrap(plugin)
    return _data(inspect.getclosurevars(function).nonlocals) if inspect.isfunction(function) else {}


def _class_variables(variables: dict[str, Any], skipped: set[type], users: Iterable[str]) -> dict[str, Any]:
    """Return the data in the bodies of a module's classes, without what libraries such as ORMs put there."""
    homes, found = {"builtins", "collections", *users}, {}
    for name, owner in variables.items():
        is_own = isinstance(owner, type) and owner.__module__ == variables["__name__"]
        if is_own and owner not in skipped and not issubclass(owner, Enum):
            found[name] = {k: v for k, v in _data(vars(owner)).items() if type(v).__module__ in homes}
            found[name].pop("model_config", None)
    return {name: data for name, data in found.items() if data}


def _is_code(value: Any) -> bool:
    kinds = (type, ModuleType, property, cached_property)
    return isinstance(value, kinds) or inspect.isroutine(value) or inspect.isdatadescriptor(value)


def _data(variables: Mapping[str, Any]) -> dict[str, Any]:
    return {k: v for k, v in variables.items() if not k.startswith(_NOT_STATE) and not _is_code(v)}


class _Copier:
    """Makes JSON copies, with UNOBSERVED for a library's object that cannot be read."""

    def __init__(self, users: Iterable[ModuleType], files: set[Path] | None) -> None:
        self._files = set() if files is None else files
        self._users = {module.__name__ for module in users}
        self._open: set[int] = set()  # These objects are being copied.

    def copy(self, value: Any) -> Any:
        if value is None or type(value) in (str, bool):
            return value
        if id(value) in self._open:
            return "(the object that holds this)"
        if len(self._open) > MAX_DEPTH:
            return UNOBSERVED
        self._open.add(id(value))
        try:
            return self._contents(value)
        finally:
            self._open.discard(id(value))

    def _contents(self, value: Any) -> Any:
        if isinstance(value, Mapping):
            return {as_text(self._key(key)): self.copy(item) for key, item in value.items()}
        if isinstance(value, list | tuple | deque):
            return [self.copy(item) for item in value]
        if isinstance(value, set | frozenset):
            return sorted(map(self.copy, value), key=repr)
        if refs.is_users_module(value):
            return self.copy(_data(vars(value)))
        if not isinstance(value, Enum | str | int | float) and (classes := self._users_classes(value)):
            return self.copy(_attributes(value, classes))
        if (sqlite := sys.modules.get("sqlite3")) and isinstance(value, sqlite.Connection):
            with suppress(sqlite.Error):
                self._files.update(Path(row["file"]) for row in _rows(value, "pragma database_list"))
                return self.copy(_tables(value))
        return self._library_value(value)

    def _library_value(self, value: Any) -> Any:
        if isinstance(value, float | bytes):  # JSON has no NaN, and not all bytes are text.
            return value if isinstance(value, float) and value == value else repr(value)
        if isinstance(value, Path):
            self._files.add(value.resolve())
            return {"path": str(value), "text": _text_of(value)}
        if type(value).__name__ == "SimpleNamespace":
            return self.copy(vars(value))
        if type(value).__name__ in ("DataFrame", "Series"):
            return self.copy(value.to_dict())
        if type(value).__name__ in _LOCKS or type(value).__module__ in _STATELESS:
            return None
        if not type(value).__module__.startswith("agentbench"):
            with suppress(ValueError, TypeError):
                return to_json(value)
        return UNOBSERVED

    def _key(self, key: Any) -> Any:
        try:
            return to_json(key)
        except ValueError:
            return repr(self.copy(key))

    def _users_classes(self, value: Any) -> list[type]:
        return [owner for owner in reversed(type(value).__mro__) if owner.__module__ in self._users]


def _attributes(value: Any, classes: list[type]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for owner in classes:
        slots = [name for name, item in vars(owner).items() if inspect.ismemberdescriptor(item)]
        found |= vars(owner) | {name: getattr(value, name, None) for name in slots}
    return _data(
        found | getattr(value, "__dict__", {}) | (getattr(value, "__pydantic_private__", None) or {})
    )


def _text_of(path: Path) -> Any:
    """Read a small text file. A folder and a missing file have no text."""
    with suppress(OSError, UnicodeDecodeError):
        if not path.is_file():
            return None
        if path.stat().st_size <= _MAX_TEXT_BYTES and "\0" not in (text := path.read_text("utf-8")):
            return text
    return UNOBSERVED


def _tables(connection: Any) -> dict[str, Any]:
    names = [row["name"] for row in _rows(connection, "select name from sqlite_master where type = 'table'")]
    return {name: _rows(connection, 'select * from "{}"'.format(name.replace('"', '""'))) for name in names}


def _rows(connection: Any, query: str) -> list[dict[str, Any]]:
    cursor = connection.cursor()
    cursor.row_factory = None
    rows = cursor.execute(query).fetchall()
    return [dict(zip([column[0] for column in cursor.description], row, strict=True)) for row in rows]
