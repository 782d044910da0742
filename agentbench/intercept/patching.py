"""Wraps other libraries' functions, without importing those libraries."""

import inspect
import sys
from collections.abc import Callable, Sequence
from functools import wraps
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import BuiltinFunctionType, FunctionType, MethodDescriptorType, ModuleType
from typing import Any

Function = Callable[..., Any]

_hooks: dict[tuple[Any, str], tuple[Function, Function]] = {}  # each hook, and the wrapper that calls it


def wrap(owner: object, name: str, hook: Function) -> None:
    """From now on, `owner.name(…)` calls `hook(original, …)`."""
    original = getattr(owner, name)

    def call(*args: Any, **kwargs: Any) -> Any:
        return hook(original, *args, **kwargs)

    async def call_async(*args: Any, **kwargs: Any) -> Any:
        return await hook(original, *args, **kwargs)

    # Mocking libraries look at what they replace, so the wrapper has to look the same.
    wrapper: Any = wraps(original)(call_async if inspect.iscoroutinefunction(original) else call)
    if type(original) is FunctionType:
        wrapper.__signature__ = inspect.signature(original)
    _hooks[owner, name] = hook, wrapper
    setattr(owner, name, wrapper)


def restore_hooks() -> None:
    """Put back any hook that was lost, as when a mock that lay under it was undone."""
    for (owner, name), (hook, wrapper) in list(_hooks.items()):
        if (found := getattr(owner, name)) is not wrapper and _is_stock(found, owner):
            wrap(owner, name, hook)


def is_wrapper(function: object) -> bool:
    """Return whether `wrap` made the function."""
    return type(function) is FunctionType and function.__globals__ is globals()


def _is_stock(function: Any, owner: Any) -> bool:
    """Return whether it is the library's own function, and neither our wrapper nor somebody's mock."""
    if type(function) is not FunctionType:
        return isinstance(function, BuiltinFunctionType | MethodDescriptorType)
    library = getattr(owner, "__module__", owner.__name__).partition(".")[0]
    module = function.__globals__.get("__name__", "")
    return bool(module != __name__ and module.partition(".")[0] == library)


class ImportWatcher:
    """An import finder that has each listed module patched as soon as it is loaded."""

    def __init__(self, installers: dict[str, str]) -> None:
        self._installers = installers  # a module's name → "our_module:function", which is given that module
        self._patched: set[ModuleType] = set()

    def watch(self) -> None:
        """Patch the listed modules that are loaded, and the others when they are."""
        if self not in sys.meta_path:
            sys.meta_path.insert(0, self)
        for name in self._installers:
            if module := sys.modules.get(name):
                self.install(name, module)

    def install(self, name: str, module: ModuleType) -> None:
        if module not in self._patched:
            self._patched.add(module)
            ours, function = self._installers[name].split(":")
            getattr(import_module(f"{__package__}.{ours}"), function)(module)

    def may_patch(self, name: str, spec: ModuleSpec | None = None) -> bool:
        """This is asked first with the name alone, and again once the module has been found."""
        return name in self._installers

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if not self.may_patch(name):
            return None
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            if spec := finder.find_spec(name, path, target):
                if spec.loader and self.may_patch(name, spec):
                    spec.loader = _PatchingLoader(spec, self)  # type: ignore[assignment]
                return spec
        return None


class _PatchingLoader:
    def __init__(self, spec: ModuleSpec, watcher: ImportWatcher) -> None:
        self._spec, self._watcher = spec, watcher
        self._loader: Any = spec.loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: ModuleType) -> None:
        self._spec.loader = module.__loader__ = self._loader
        self._loader.exec_module(module)
        self._watcher.install(self._spec.name, module)
