"""Keeps the modules beside the suites apart from the tests', since both may have a `helpers.py`."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType


class SuiteImports:
    def __init__(self, root: Path, folders: Sequence[Path]) -> None:
        self._root, self._folders = root, [folder.resolve() for folder in folders]
        self._path: list[str] = []
        self._modules: dict[str, ModuleType] = {}

    @contextmanager
    def visible(self, beside: Path | None = None) -> Iterator[None]:
        """`beside` is a folder that is about to be imported from."""
        path, theirs = set(sys.path), sys.modules.copy()
        hidden = {name for name in self._names_in(beside) if name in theirs} if beside else set()
        for name in hidden:
            del sys.modules[name]
        sys.modules.update(self._modules)
        sys.path += [entry for entry in self._path if entry not in path]
        try:
            yield
        finally:
            added = [entry for entry in sys.path if entry not in path and self._is_ours(entry)]
            sys.path[:] = [entry for entry in sys.path if entry not in added]
            self._path += [entry for entry in added if entry not in self._path]
            new = (sys.modules.keys() - theirs.keys() - self._modules.keys()) | hidden
            for name in [*self._modules, *filter(self._came_from_here, new)]:
                if module := sys.modules.pop(name, None):
                    self._modules[name] = module
            sys.modules.update({name: theirs[name] for name in (*hidden, *self._modules) if name in theirs})

    def _names_in(self, folder: Path) -> Iterator[str]:
        """Those that another of the project's files has taken."""
        for file in folder.glob("*.py"):
            other = _file_of(file.stem)
            if other and other.is_relative_to(self._root) and "site-packages" not in other.parts:
                yield from [file.stem] * (other != file.resolve())

    def _is_ours(self, entry: str) -> bool:
        return entry in self._path or any(map(Path(entry).resolve().is_relative_to, self._folders))

    def _came_from_here(self, name: str) -> bool:
        top = name.partition(".")[0]
        file = getattr(sys.modules.get(name), "__dict__", {}).get("__file__") or ""
        return any(file.startswith(str(Path(entry, top))) for entry in self._path)


def _file_of(name: str) -> Path | None:
    file = getattr(sys.modules.get(name), "__file__", None)
    return Path(file).resolve() if file else None
