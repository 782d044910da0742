"""Catches all that a process prints, at its file descriptors, so that it can be redacted."""

import ctypes
import io
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from tempfile import TemporaryFile
from typing import IO

MAX_CHARACTERS = 100_000
_KEPT_BYTES, _MAX_BYTES = 4 * MAX_CHARACTERS + 4, 16 * 2**20

_libc = None if sys.platform == "win32" else ctypes.CDLL(None)


def output_file() -> IO[bytes]:
    """Create the file that stands in for a process's stdout and stderr."""
    file = TemporaryFile("a+b", buffering=0)  # noqa: SIM115 - the caller closes it
    if sys.platform != "win32":
        import fcntl

        fcntl.fcntl(file, fcntl.F_SETFL, os.O_APPEND)
    return file


def redirect(descriptors: Sequence[int]) -> None:
    """Point stdin, stdout and stderr at these descriptors."""
    _flush()
    for standard, descriptor in enumerate(descriptors):
        os.dup2(descriptor, standard)


def capture_into(file: int) -> None:
    """Send stdout and stderr to this file, unbuffered so that they stay in order. Stdin becomes empty."""
    nothing = os.open(os.devnull, os.O_RDONLY)
    redirect([nothing, file, file])
    os.close(nothing)


class _StandardStream(io.FileIO):
    def close(self) -> None:
        """Stay open, since a wrapper that a tool puts around `sys.stdout.buffer` closes it when it goes."""


def renew_streams() -> None:
    """Give Python's streams the same settings however the process was started."""
    for name, descriptor in (("stdout", 1), ("stderr", 2)):
        raw = _StandardStream(descriptor, "w", closefd=False)
        stream = io.TextIOWrapper(raw, "utf-8", "backslashreplace", write_through=True)
        setattr(sys, name, stream)
        setattr(sys, f"__{name}__", stream)


def take(file: int) -> str:
    """Return the end of what was printed since the last call."""
    _flush()
    text = _take_end(file).decode(errors="replace")
    return text if len(text) <= MAX_CHARACTERS else "…" + text[-MAX_CHARACTERS:]


def trim(file: int) -> None:
    """Keep a process that prints without end from filling the disk."""
    if os.fstat(file).st_size > _MAX_BYTES:
        os.write(file, _take_end(file))


def _take_end(file: int) -> bytes:
    if not (size := os.lseek(file, 0, os.SEEK_END)):
        return b""
    start = os.lseek(file, max(size - _KEPT_BYTES, 0), os.SEEK_SET)
    # All who write to the file share its position, and may move it meanwhile.
    end = os.read(file, _KEPT_BYTES) if sys.platform == "win32" else os.pread(file, _KEPT_BYTES, start)
    os.ftruncate(file, 0)
    os.lseek(file, 0, os.SEEK_SET)
    return end


def _flush() -> None:
    with suppress(Exception):  # the user's code may have closed or replaced them
        sys.stdout.flush()
        sys.stderr.flush()
    if _libc:
        _libc.fflush(None)
