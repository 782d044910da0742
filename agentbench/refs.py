"""Imports what `file.py:Name` and `module:Name` name, and finds the user's own code in tracebacks."""

import importlib
import importlib.util
import os
import sys
import traceback
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from itertools import zip_longest
from pathlib import Path
from types import ModuleType
from typing import Any

from agentbench.errors import Position, UsageError, did_you_mean
from agentbench.files import find_root, missing, shown
from agentbench.installs import stale_copy_error, was_built_here

_OURS = f"{Path(__file__).parent}{os.sep}"
_LIBRARIES = (str(Path(traceback.__file__).parent), "<frozen")
_MAX_FRAMES = 12

_by_path: dict[Path, ModuleType] = {}
_by_folder: dict[Path, dict[str, ModuleType]] = {}  # the modules that each suite's folder holds


def resolve(reference: str, folder: Path) -> Any:
    """Return the object that a reference in a file of this folder names. Raises UsageError."""
    target, _, names = (
        reference.partition(":") if reference[1:3] not in (":\\", ":/") else (reference, "", "")
    )
    found: Any = import_target(target, folder)
    for name in filter(None, names.split(".")):
        if not hasattr(found, name):
            hint = did_you_mean(name, (known for known in dir(found) if not known.startswith("_")))
            raise UsageError(f"{target} has no `{name}`", hint=hint)
        found = getattr(found, name)
    return found


def import_target(target: str, folder: Path) -> ModuleType:
    """Import a file or a module. A file is imported once, by whichever path it is named."""
    homes, path = homes_of(folder), None
    if target.endswith(".py"):
        path = next(filter(Path.is_file, (home / target for home in homes)), folder / target).resolve()
        if not path.is_file():
            raise missing(path)
    if (key := path or folder / target) in _by_path:
        return _by_path[key]
    before = set(sys.modules)
    try:
        with ExitStack() as stack:
            for home in reversed(dict.fromkeys([path.parent if path else folder, *homes])):
                stack.enter_context(_importing_from(home))
            module = _import_file(path) if path else importlib.import_module(target)
    except (Exception, SystemExit) as error:
        message = f"cannot import {target}: {describe(error)}"
        raise UsageError(message, position=user_position(error), detail=user_trace(error)) from None
    new = [sys.modules[name] for name in sys.modules.keys() - before]
    if stale := stale_copy_error(filter(is_users_module, new), find_root(folder)):
        raise UsageError(stale.message, hint=stale.hint, detail=stale.detail)
    _by_path[key] = module
    return module


def users_modules() -> set[ModuleType]:
    """Return the project's imported modules, also those whose name another suite's module has taken."""
    modules = [module for name, module in sys.modules.copy().items() if name != "__main__"]
    modules += [module for by_name in _by_folder.values() for module in by_name.values()]
    return set(filter(is_users_module, modules))


def is_users_module(module: object) -> bool:
    """Tell whether the module is the project's. No attribute is read, since that would load a lazy module."""
    if not issubclass(type(module), ModuleType):
        return False
    file = object.__getattribute__(module, "__dict__").get("__file__")
    return isinstance(file, str) and is_users(file)


@cache
def homes_of(folder: Path) -> list[Path]:
    """List the folders in which a suite in this folder finds code: its own, then its project's."""
    root = find_root(folder)
    return [folder, *filter(Path.is_dir, [root, root / "src"])]


def describe(error: BaseException) -> str:
    """Write an exception as `TypeName: message`."""
    if isinstance(error, BaseExceptionGroup) and len(error.exceptions) == 1:
        return describe(error.exceptions[0])
    text = error.msg if isinstance(error, SyntaxError) else str(error)
    return f"{type(error).__name__}: {text}" if text else type(error).__name__


def user_trace(error: BaseException) -> str:
    """Format the user's frames of a traceback. It is empty if none is theirs."""
    return format_frames(_frames_of(error))


def _frames_of(error: BaseException) -> list[traceback.FrameSummary]:
    """List an error's frames. For an exception group, add those of its first exception."""
    inner = _frames_of(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else []
    return [*traceback.extract_tb(error.__traceback__), *inner]


def format_frames(frames: list[traceback.FrameSummary]) -> str:
    """Format the user's frames. Of the libraries' frames, only the innermost is kept."""
    frames = [frame for frame in frames if not frame.filename.startswith((_OURS, "<frozen"))]
    frames = [frame for frame, called in zip_longest(frames, frames[1:]) if not _is_trampoline(frame, called)]
    kept = [frame for frame in frames if is_users(frame.filename)]
    if kept and kept[-1] is not frames[-1]:
        kept.append(frames[-1])
    if len(kept) > _MAX_FRAMES:
        kept = kept[: _MAX_FRAMES // 2] + kept[-_MAX_FRAMES // 2 :]
    return "\n".join(f"{shown(f.filename)}:{f.lineno} in {f.name}\n  {f.line}".rstrip() for f in kept)


def _is_trampoline(frame: traceback.FrameSummary, called: traceback.FrameSummary | None) -> bool:
    """Tell whether this is the extra frame of a watched or stubbed function, which points at its `def`."""
    is_same = called is not None and (frame.filename, frame.name) == (called.filename, called.name)
    return is_same and (frame.line or "").startswith(("def ", "async def ", "@"))


def user_position(error: BaseException) -> Position | None:
    """Return the last line of the user's own that the error passed through."""
    if isinstance(error, SyntaxError) and error.filename and is_users(error.filename):
        return Position(error.filename, error.lineno or 1, error.offset or 1)
    frames = [frame for frame in _frames_of(error) if is_users(frame.filename)]
    return (
        Position(frames[-1].filename, frames[-1].lineno or 1, (frames[-1].colno or 0) + 1) if frames else None
    )


def is_ours(file: str) -> bool:
    return file.startswith(_OURS)


def is_standard(file: str) -> bool:
    return file.startswith(_LIBRARIES) and "site-packages" not in file


def is_users(file: str) -> bool:
    if "site-packages" in file or "dist-packages" in file:
        return not is_ours(file) and was_built_here(file)
    return not file.startswith((_OURS, *_LIBRARIES, "<"))


def _import_file(path: Path) -> ModuleType:
    """Import a file under its usual name if that is free, so that the user's own `import` finds it."""
    top, name = path.parent, path.stem
    while (top / "__init__.py").exists():
        top, name = top.parent, f"{top.name}.{name}"
    with _importing_from(top):
        if _origin(name) == path:
            module = importlib.import_module(name)
        else:
            spec = importlib.util.spec_from_file_location(f"{path.stem}_{len(_by_path)}", path)
            assert spec and spec.loader
            module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
            spec.loader.exec_module(module)
    return module


def _origin(name: str) -> Path | None:
    try:
        spec = (
            importlib.util.find_spec(name) if name.partition(".")[0] not in sys.stdlib_module_names else None
        )
    except (ImportError, ValueError):
        return None
    return Path(spec.origin).resolve() if spec and spec.origin else None


@contextmanager
def _importing_from(folder: Path) -> Iterator[None]:
    """Put the folder's modules first during the block, since each suite's folder may have a `plugins.py`."""
    for other, modules in _by_folder.items():
        for name in modules if other != folder else ():
            top = name.partition(".")[0]
            if (folder / f"{top}.py").exists() or (folder / top / "__init__.py").exists():
                sys.modules.pop(name, None)
    own = _by_folder.setdefault(folder, {})
    sys.modules.update(own)
    before = set(sys.modules)
    if str(folder) not in sys.path:
        sys.path.append(str(folder))  # for imports inside functions, which come later
    sys.path.insert(0, str(folder))
    importlib.invalidate_caches()
    try:
        yield
    finally:
        sys.path.remove(str(folder))
        for name in sys.modules.keys() - before:
            home = folder / name.partition(".")[0]
            file = getattr(sys.modules[name], "__file__", None) or ""
            if file == f"{home}.py" or Path(file).is_relative_to(home):
                own[name] = sys.modules[name]
