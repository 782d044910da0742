"""`agentbench run --watch`. Each run is a new process, so that no edit hides behind an imported module."""

import os
import signal
import subprocess
import sys
from argparse import Namespace
from contextlib import closing, suppress
from importlib.util import cache_from_source
from pathlib import Path

import watchfiles

from agentbench.config import find_root
from agentbench.errors import UsageError
from agentbench.files import missing, shown
from agentbench.reporting.text import one_line
from agentbench.results import JOURNAL, RUN

_DATA = {".yaml", ".yml", ".json", ".jsonl", ".csv", ".toml", ".md", ".txt", ".prompt", ".j2", ".jinja"}
_CODE = {".py", ".js", ".mjs", ".cjs", ".ts", ".go", ".rb", ".sh"}
_NOT_THE_USERS = {"node_modules", "site-packages", "__pycache__"}
_MOST_RUNS_IN_A_ROW = 3


def watch(args: Namespace) -> int:
    if args.command == "record" or args.live:
        what = "`record`" if args.command == "record" else "`--live`"
        hint = "Record once. Then `agentbench run --watch` replays."
        raise UsageError(f"`--watch` cannot go with {what}: every save could cost money", hint=hint)
    files = _Files(args)
    try:
        with closing(files.batches):
            _run_on_changes(files)
    except KeyboardInterrupt:
        print()
    return 130


def _run_on_changes(files: "_Files") -> None:
    files.changed()  # which starts the watcher
    written: set[Path] = set()  # by the suites' own tools, in every run
    in_a_row = 0
    while True:
        _run()
        meanwhile = files.changed()
        written &= meanwhile
        in_a_row = in_a_row + 1 if meanwhile - written else 0
        if in_a_row == _MOST_RUNS_IN_A_ROW:
            print(f"\n{_named(meanwhile - written)} changed in run after run, so no other starts for that.")
            written, in_a_row = meanwhile, 0
        print("\nWatching for changes. Ctrl-C ends it.", flush=True)
        changed = (meanwhile | files.changed()) - written  # this output may go to one of them
        while not changed:
            changed = files.changed()
        print(f"\n{_named(changed)} changed.\n", flush=True)
        _forget_bytecode(changed)


class _Files:
    """Those of the suites' projects. What a suite imports or includes may lie anywhere in them."""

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
        self.batches = watchfiles.watch(
            *(top for top in self._tops if self._tops.isdisjoint(top.parents)),
            watch_filter=None,
            debounce=500,
            rust_timeout=150,
            yield_on_timeout=True,
            ignore_permission_denied=True,
        )

    def changed(self) -> set[Path]:
        """Since the last call. It waits a moment for a change."""
        paths = set()
        for change, name in next(self.batches):
            paths.add(path := Path(name))
            if change == watchfiles.Change.added and path.is_dir() and self._is_watched(path):
                paths.update(path.rglob("*"))  # it may have been filled before the system watched it
        return set(filter(self._matters, paths))

    def _matters(self, file: Path) -> bool:
        is_source = file.name == ".env" or (file.suffix.lower() in _DATA | _CODE and file.name[0] != ".")
        return is_source and file not in self._own and self._is_watched(file.parent)

    def _is_watched(self, folder: Path) -> bool:
        ways = (folder.relative_to(top).parts for top in self._tops if folder.is_relative_to(top))
        return not any(map(folder.is_relative_to, self._reports)) and any(
            not any(part[0] == "." or part in _NOT_THE_USERS for part in way) for way in ways
        )


def _run() -> None:
    """In a session of its own, so that it hears of Ctrl-C exactly once, whoever was sent the signal."""
    same_path = [] if str(Path.cwd()) in sys.path else ["-P"]
    words = [word for word in sys.argv[1:] if word != "--watch"]
    command = [sys.executable, *same_path, "-m", "agentbench", *words]
    child = subprocess.Popen(command, stdin=subprocess.DEVNULL, start_new_session=True)
    try:
        child.wait()
    except KeyboardInterrupt:
        if os.name == "posix":  # Windows has told it already
            child.send_signal(signal.SIGINT)
        child.wait()
        raise
    finally:
        child.kill()  # after a second Ctrl-C
        child.wait()


def _forget_bytecode(files: set[Path]) -> None:
    """Python would miss an edit that keeps a file's size and falls in the same second as the last one."""
    for file in files:
        if file.suffix == ".py":
            with suppress(OSError):
                Path(cache_from_source(file)).unlink()


def _named(files: set[Path]) -> str:
    return one_line(shown(min(files))) + (f" and {len(files) - 1:,} more" if len(files) > 1 else "")
