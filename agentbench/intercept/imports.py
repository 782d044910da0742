"""Patches modules as soon as they are loaded, so that agentbench imports no library just to hook it."""

import sys
from collections.abc import Callable, Sequence
from functools import lru_cache
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from agentbench.refs import is_users, users_modules

Installer = Callable[[ModuleType], None]

_installers: dict[str, list[Installer]] = {}  # by the name of the module that they patch
_project_listeners: set[Installer] = set()
_installed: set[tuple[ModuleType, Installer]] = set()
_module_count = 0  # of `sys.modules`, when it was last searched


def on_import(name: str, install: Installer) -> None:
    """Call `install` once with the module of this name: now if it is loaded, or else when it is."""
    if install not in _installers.setdefault(name, []):
        _installers[name].append(install)
    _put_finder_first()
    _install(name)


def on_project_import(listener: Installer) -> None:
    """Call `listener` with each module of the project that is loaded from now on."""
    _project_listeners.add(listener)
    _put_finder_first()


def patch_missed_modules() -> None:
    """Patch the modules that another finder has loaded ahead of ours."""
    global _module_count
    _put_finder_first()
    if _module_count != len(sys.modules):
        _module_count = len(sys.modules)
        for name in list(_installers):
            _install(name)


def project_modules() -> Sequence[ModuleType]:
    """Return the project's modules, in the order of their files."""
    return _project_modules(len(sys.modules))


@lru_cache(maxsize=1)  # Searching all modules takes longer than a case, above all in a new fork.
def _project_modules(_count: int) -> Sequence[ModuleType]:
    return sorted(users_modules(), key=lambda module: str(module.__file__))


def _put_finder_first() -> None:
    if sys.meta_path[0] is not _PatchingFinder:
        sys.meta_path[:] = [
            _PatchingFinder,
            *(finder for finder in sys.meta_path if finder is not _PatchingFinder),
        ]


def _install(name: str) -> None:
    for install in _installers.get(name, ()):
        if (module := sys.modules.get(name)) and (module, install) not in _installed:
            _installed.add((module, install))
            install(module)


def _is_listened_for(spec: ModuleSpec) -> bool:
    return bool(_project_listeners) and spec.has_location and is_users(spec.origin or "")


class _PatchingFinder:
    """Lets the other finders find a module, and wraps its loader if the module is to be patched."""

    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None = None, target: Any = None) -> ModuleSpec | None:
        if name not in _installers and not _project_listeners:
            return None
        for finder in sys.meta_path[sys.meta_path.index(_PatchingFinder) + 1 :]:
            if spec := finder.find_spec(name, path, target):
                if spec.loader and (name in _installers or _is_listened_for(spec)):
                    spec.loader = _PatchingLoader(spec)  # type: ignore[assignment]
                return spec
        return None


class _PatchingLoader:
    def __init__(self, spec: ModuleSpec) -> None:
        self._spec = spec
        self._loader: Any = spec.loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: ModuleType) -> None:
        self._spec.loader = module.__loader__ = self._loader
        self._loader.exec_module(module)
        _install(self._spec.name)
        for listener in _project_listeners if _is_listened_for(self._spec) else ():
            listener(module)
