"""Finds the files of a project that loading did not read, but that a tool may."""

import os
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from pathspec import GitIgnoreSpec

from agentbench import refs
from agentbench.files import shown
from agentbench.redaction import Redactor
from agentbench.results import JOURNAL
from agentbench.runner.dask import secret_files

_MOST_IN_A_FILE, _MOST_IN_A_FOLDER, _MOST_IN_ALL = 5 * 10**6, 20 * 10**6, 50 * 10**6
_MOST_FILES_IN_A_FOLDER, _MOST_FILES = 2_000, 10_000
_Ignores = tuple[tuple[Path, GitIgnoreSpec], ...]


class DataFiles:
    """Walks the suites' folders and then the project, nearest first, for as long as there is room."""

    def __init__(self, needed: set[Path], roots: list[Path], redactor: Redactor) -> None:
        self._needed, self._roots, self._redactor = needed, roots, redactor
        self._seen = {
            Path(refs.__file__).parent,
            *(root / n for root in roots for n in ("cassettes", "reports")),
        }
        self._bytes = self._count = 0
        self.left_out: list[str] = []

    def files(self, tops: list[Path]) -> Iterator[Path]:
        for top in tops:
            above = [folder for folder in top.parents if any(map(folder.is_relative_to, self._roots))]
            queue = deque([(top, tuple(rule for folder in above for rule in _ignores_in(folder)))])
            while queue:
                folder, ignores = queue.popleft()
                if folder not in self._seen:
                    self._seen.add(folder)
                    ignores += _ignores_in(folder)
                    paths = [path for path in self._listing(folder) if self._may_go(path, ignores, tops)]
                    queue += [(path, ignores) for path in paths if path.is_dir() and not path.is_symlink()]
                    yield from self._fitting(folder, [path for path in paths if path.is_file()])

    def _listing(self, folder: Path) -> list[Path]:
        with suppress(OSError):
            names = {path.name for path in folder.iterdir()}
            if len(names) > _MOST_FILES_IN_A_FOLDER or self._count > _MOST_FILES:
                self._leave(folder, "too many files")
            elif folder in self._roots or names.isdisjoint(("pyvenv.cfg", "conda-meta", JOURNAL)):
                self._count += len(names)
                names -= {"__pycache__", "node_modules"}
                return [folder / name for name in sorted(names) if name[0] != "."]
        return []

    def _may_go(self, path: Path, ignores: _Ignores, tops: list[Path]) -> bool:
        if path in self._seen or path in self._needed:
            return False
        if (real := path.resolve()) in self._needed:
            return True
        slash = "/" if path.is_dir() else ""
        if any(spec.match_file(path.relative_to(home).as_posix() + slash) for home, spec in ignores):
            return self._leave(path, "in .gitignore")
        if secret_files.may_be_secret(real):
            return self._leave(path, "may be secret")
        if not any(map(real.is_relative_to, tops)) or not os.access(path, os.R_OK):
            return self._leave(path, "out of reach")
        return bool(slash) or path.stat().st_size <= _MOST_IN_A_FILE or self._leave(path, "too large")

    def _fitting(self, folder: Path, files: list[Path]) -> Iterator[Path]:
        size = sum(file.stat().st_size for file in files)
        if size > min(_MOST_IN_A_FOLDER, _MOST_IN_ALL - self._bytes):
            self._leave(folder, "too large")
            return
        self._bytes += size
        for file in files:
            if secret_files.may_hold_a_key(file, self._redactor):
                self._leave(file, "holds a secret")
            else:
                yield file

    def _leave(self, path: Path, why: str) -> bool:
        self.left_out.append(f"{shown(path)} ({why})")
        return False


def _ignores_in(folder: Path) -> _Ignores:
    with suppress(OSError):
        lines = (folder / ".gitignore").read_text("utf-8-sig", "replace").splitlines()
        return ((folder, GitIgnoreSpec.from_lines(lines)),)
    return ()
