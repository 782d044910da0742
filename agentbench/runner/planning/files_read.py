"""Notes which of the project's files the user's code reads, so that `--resume` notices an edit of one."""

import os
import re
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from hashlib import blake2b
from importlib.util import source_from_cache
from itertools import filterfalse
from pathlib import Path
from types import FrameType
from typing import Any

from agentbench import refs
from agentbench.intercept import learn_file_secrets

_LARGEST_HASHED = 20_000_000  # a larger file is known by its size and its time of change
_SECRET_LINE = rb"(?im)^.*(key|token|secret|passw)\w*\s*=.*\n?"


class FilesRead:
    """Collects the files that are read. `on_open` takes the audit events `open` and `sqlite3.connect`."""

    def __init__(self, folders: Iterable[Path]) -> None:
        self._folders = tuple(f"{folder}{os.sep}" for folder in folders)
        self.by_module: dict[Path, set[Path]] = defaultdict(set)  # under each source file that was running
        self.latest: set[Path] = set()  # since the caller last cleared it

    def on_open(self, name: Any, _mode: object = "r", flags: int = 0) -> None:
        if isinstance(name, int) or flags & (os.O_WRONLY | os.O_TRUNC):
            return
        opener = sys._getframe(1).f_back  # below this method and the audit hook
        if refs.is_ours(next(filterfalse(refs.is_standard, _callers(opener)), "")):
            return  # It is a suite or a cassette.
        with suppress(OSError, ValueError, TypeError):
            file = os.path.abspath(os.fsdecode(name))  # noqa: PTH100 - this runs for every file
            if not refs.is_users(file):
                return
            learn_file_secrets(Path(file))
            if file.startswith(self._folders):
                self._note(Path(source_from_cache(file) if file.endswith(".pyc") else file), opener)

    def _note(self, file: Path, opener: FrameType | None) -> None:
        callers = list(_callers(opener))
        if any(caller.endswith("linecache.py") for caller in callers):
            return  # It is source for a traceback.
        self.latest.add(file)
        for caller in filter(refs.is_users, callers):
            self.by_module[Path(caller)].add(file)


def _callers(frame: FrameType | None) -> Iterator[str]:
    """Yield the source file of each frame on the stack, the innermost first."""
    while frame:
        if frame.f_code.co_name != "__import__":  # `--watch` wraps it, and it reads for its caller.
            yield frame.f_code.co_filename
        frame = frame.f_back


def digest(file: Path) -> str:
    """Return a digest of the file's content, or an empty text if there is no such file."""
    with suppress(OSError):
        if file.is_file():
            status = file.stat()
            return _digest(file, status.st_size, status.st_mtime_ns)
    return ""


@lru_cache(maxsize=4096)
def _digest(file: Path, size: int, changed: int) -> str:
    content = file.read_bytes() if size <= _LARGEST_HASHED else f"{size} {changed}".encode()
    if ".env" in file.name:  # a new key is no reason to pay again
        content = re.sub(_SECRET_LINE, b"", content)
    return blake2b(content.replace(b"\r\n", b"\n"), digest_size=8).hexdigest()
