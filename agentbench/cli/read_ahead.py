"""Parses large suites on a second core, while the command imports the code that will load them."""

import marshal
import os
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from agentbench.config import suite_files
from agentbench.errors import UsageError
from agentbench.files import read_text

# Fewer bytes do not pay for a process, and more would take far longer than the imports.
_FEWEST_BYTES, _MOST_BYTES = 100_000, 1_000_000


@contextmanager
def reading_ahead(paths: Sequence[Path]) -> Iterator[None]:
    """Parse the suites under these paths during the block. A template that is forked later finds them."""
    if not (_may_fork() and (files := _worth_parsing(paths))):
        yield
        return
    from agentbench.documents.reader import parsed_ahead

    reading, writing = os.pipe()
    if not (pid := os.fork()):
        try:
            os.close(reading)
            with os.fdopen(writing, "wb") as pipe:
                marshal.dump(_parse(files), pipe)
        finally:
            os._exit(0)
    os.close(writing)
    try:
        with os.fdopen(reading, "rb") as pipe:
            yield
            with suppress(EOFError):  # It has died.
                parsed_ahead.update(marshal.loads(pipe.read()))
    finally:
        with suppress(OSError):  # Whoever started the command may have had its children reaped at once.
            os.kill(pid, signal.SIGKILL)
            os.waitpid(pid, 0)


def _may_fork() -> bool:
    is_cold = "agentbench.runner" not in sys.modules and threading.active_count() == 1
    return is_cold and sys.platform == "linux" and len(os.sched_getaffinity(0)) > 1


def _worth_parsing(paths: Sequence[Path]) -> list[Path]:
    chosen, total = [], 0
    with suppress(UsageError, OSError):  # Loading will report it.
        for file in suite_files(paths):
            if 0 < (size := file.stat().st_size) <= _MOST_BYTES - total:  # A pipe has no size.
                chosen.append(file.resolve())
                total += size
    return chosen if total >= _FEWEST_BYTES else []


def _parse(files: list[Path]) -> dict[tuple[str, str], bytes]:
    from agentbench.documents.packing import pack

    packed = {}
    for file in files:
        with suppress(Exception):  # Loading will parse it again, and report what is wrong.
            text, name = read_text(file), str(file)
            packed[text, name] = pack(text, name)
    return packed
