"""Makes a second recorder wait for the first, so that it replays what the first has paid for."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO
from zlib import crc32

_BYTES = 2**30  # each case stands for one byte of the file, which stays empty
_SECONDS_BETWEEN_TRIES = 0.1


@contextmanager
def recording_lock(
    root: Path, say: Callable[[str], None], case: tuple[str, str] | None = None
) -> Iterator[None]:
    """Hold one case, given by its suite and name, or else the whole project.

    The system releases the lock when its process dies, and forked workers do not inherit it.
    """
    start, length = (crc32(ascii(case).encode()) % _BYTES, 1) if case else (0, _BYTES)
    try:
        (root / "reports").mkdir(exist_ok=True)
        file = (root / "reports/.record.lock").open("ab")
    except OSError:  # in a read-only project, `record` can still replay
        yield
        return
    with file:
        if not try_lock(file, start, length):
            say("Waiting for another process that is recording in this project.")
            while not try_lock(file, start, length):
                time.sleep(_SECONDS_BETWEEN_TRIES)
        yield


def try_lock(file: IO[bytes], start: int = 0, length: int = 1) -> bool:
    """Lock these bytes. Return False if another process holds them."""
    with suppress(OSError):  # some file systems have no locks
        try:
            if sys.platform == "win32":
                import msvcrt

                file.seek(start)
                msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, length)
            else:
                import fcntl

                fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB, length, start)
        except (BlockingIOError, PermissionError):
            return False
    return True
