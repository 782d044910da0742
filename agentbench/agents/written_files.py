"""Notices the files that a case changes, so that `same_state_as` does not overlook one."""

import os
import sys
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

from agentbench import refs

_CLOCK_TICK = 0.011  # Two writes within this many seconds may give a file the same time.
# These audit events may change the file that they name first. `os.rename` changes its second too.
_EVENTS = {"open", "sqlite3.connect", "os.remove", "os.rename", "os.mkdir", "os.rmdir", "shutil.rmtree"}
_WRITERS_OF_NO_STATE = ("importlib", "logging")

_watching: list["WrittenFiles"] = []


class WrittenFiles:
    """Remembers how each file was before the project's code, or a library in a tool's call, wrote it."""

    def __init__(self, is_in_call: Callable[[], object]) -> None:
        self._is_in_call = is_in_call
        self._before: dict[Path, object] = {}

    @contextmanager
    def watching(self) -> Iterator[None]:
        _add_hook()
        _watching.append(self)
        try:
            yield
        finally:
            _watching.remove(self)

    def changed(self) -> list[Path]:
        return [file for file, before in list(self._before.items()) if _version(file) != before]

    def note(self, name: str) -> None:
        frames = [frame for frame, _ in traceback.walk_stack(sys._getframe(2))]  # from the hook's caller
        if any(f.f_globals.get("__name__", "").partition(".")[0] in _WRITERS_OF_NO_STATE for f in frames):
            return
        files = (frame.f_code.co_filename for frame in frames)
        writer = next((file for file in files if not refs.is_standard(file) and "<frozen" not in file), "<")
        is_state = refs.is_users(writer) or (self._is_in_call() and not refs.is_ours(writer))
        if is_state and (file := Path(name).resolve()) not in self._before:
            self._before[file] = _version(file)
            if file.is_file():
                time.sleep(_CLOCK_TICK)


@cache
def _add_hook() -> None:
    sys.addaudithook(_on_event)


def _on_event(event: str, args: tuple[Any, ...]) -> None:
    if event not in _EVENTS or not _watching or (event == "open" and not args[2] & (os.O_WRONLY | os.O_RDWR)):
        return
    for name in args[: 2 if event == "os.rename" else 1]:
        with suppress(TypeError, ValueError, OSError):  # It is a descriptor, or the call itself will fail.
            path = os.fsdecode(name)
            _watching[-1].note(path.removeprefix("file:").partition("?")[0] if "sqlite" in event else path)


def _version(file: Path) -> object:
    """Return a value that changes with the file. Reading it instead would drop SQLite's locks on it."""
    with suppress(OSError):
        if file.is_file():
            statuses = [each.stat() for each in (file, Path(f"{file}-wal")) if each.exists()]
            return [(status.st_size, status.st_mtime_ns) for status in statuses if status.st_size]
        return file.is_dir()
    return None
