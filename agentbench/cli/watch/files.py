"""Tells which of a project's files have changed."""

from argparse import Namespace
from pathlib import Path

import watchfiles

from agentbench.config import find_root
from agentbench.files import missing
from agentbench.results import JOURNAL, RUN
from agentbench.runner.warm.libraries import versions

_DATA = {".yaml", ".yml", ".json", ".jsonl", ".csv", ".toml", ".md", ".txt", ".prompt", ".j2", ".jinja"}
_CODE = {".py", ".js", ".mjs", ".cjs", ".ts", ".go", ".rb", ".sh"}
_NOT_THE_USERS = {"node_modules", "site-packages", "__pycache__"}


class Files:
    """Watches the sources in the suites' projects, and any other file that a run has read."""

    def __init__(self, args: Namespace) -> None:
        for path in args.paths:
            if not path.exists():
                raise missing(path)
        named = [(path if path.is_dir() else path.parent).resolve() for path in args.paths]
        roots = {find_root(folder) for folder in named or [Path.cwd()]}
        self._tops = roots | set(named)
        self._reports = [root / "reports" for root in roots]
        out = [folder.resolve() for folder in (args.out, args.resume) if folder]
        self._own = {folder / name for folder in out for name in (JOURNAL, RUN, "superseded.jsonl")}
        self._own |= {args.junit.resolve()} if args.junit else set()
        self._read: set[Path] = set()
        self._outside: dict[Path, object] = {}  # the version of each such file that has to be polled
        self.batches = watchfiles.watch(
            *(top for top in self._tops if self._tops.isdisjoint(top.parents)),
            watch_filter=None,
            debounce=500,
            step=20,
            rust_timeout=60,
            yield_on_timeout=True,
            ignore_permission_denied=True,
        )

    def include(self, read: set[Path]) -> None:
        """Watch these files too, whatever their names and wherever they lie."""
        new = {file.resolve() for file in read} - self._read - self._own
        self._read |= new
        outside = [file for file in new if not any(map(file.is_relative_to, self._tops))]
        self._outside |= zip(outside, versions(outside), strict=True)

    def changed(self) -> set[Path]:
        """Return the files that have changed since the last call. It waits a moment for a change."""
        paths = set()
        for change, name in next(self.batches):
            paths.add(path := Path(name))
            if change == watchfiles.Change.added and path.is_dir() and self._is_watched(path):
                paths.update(path.rglob("*"))  # it may have been filled before the system watched it
        before, self._outside = self._outside, dict(zip(self._outside, versions(self._outside), strict=True))
        paths.update(file for file in before if before[file] != self._outside[file])
        return {path for path in paths if self.is_source(path) or (path in self._read and not path.is_dir())}

    def is_source(self, file: Path) -> bool:
        is_named_so = file.name == ".env" or (file.suffix.lower() in _DATA | _CODE and file.name[0] != ".")
        return is_named_so and file not in self._own and self._is_watched(file.parent)

    def _is_watched(self, folder: Path) -> bool:
        ways = (folder.relative_to(top).parts for top in self._tops if folder.is_relative_to(top))
        return not any(map(folder.is_relative_to, self._reports)) and any(
            not any(part[0] == "." or part in _NOT_THE_USERS for part in way) for way in ways
        )
