"""A run's folder: one run at a time writes there, and nothing paid for is overwritten."""

import json
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import IO, Self

from agentbench.errors import UsageError
from agentbench.files import shown, write_whole
from agentbench.results import JOURNAL, REPORT, RUN, Result, Run, read_lines, read_run

SUPERSEDED = "superseded.jsonl"
_encode = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


class BusyError(UsageError):
    pass


class Journal:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        try:
            folder.mkdir(parents=True, exist_ok=True)
            self._lock = (folder / ".lock").open("ab")
        except OSError as error:
            raise UsageError(f"cannot write to {shown(folder)}: {error.strerror}") from None
        if not _take(self._lock):
            self._lock.close()
            raise BusyError(f"another run is writing to {shown(folder)}", hint="Choose another with `-o`.")
        self._file: IO[bytes] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._file:
            self._file.close()
        self._lock.close()

    def start(self, run: Run) -> None:
        """Raises UsageError rather than overwrite live results."""
        if holds_live_results(self.folder):
            hint = "Choose another folder, or go on in this one with `--resume`."
            raise UsageError(
                f"{shown(self.folder)} holds live results, which are never overwritten", hint=hint
            )
        for name in (JOURNAL, SUPERSEDED):
            (self.folder / name).unlink(missing_ok=True)
        self._open(run)

    def resume(self, run: Run, stands: Callable[[Result], bool]) -> None:
        """Results that no longer stand move to a file beside the journal, from where they can come back."""
        kept: list[bytes] = []
        others: dict[bytes, None] = {}
        for file in (self.folder / JOURNAL, self.folder / SUPERSEDED):
            for line, result in read_lines(file) if file.exists() else ():
                if stands(result):
                    kept.append(line)
                else:
                    others[line] = None
        if others:  # first, and with those that come back, so that a crash between the writes loses nothing
            write_whole(self.folder / SUPERSEDED, b"".join([*others, *kept]))
        write_whole(self.folder / JOURNAL, b"".join(kept))
        if others:
            write_whole(self.folder / SUPERSEDED, b"".join(others))
        else:
            (self.folder / SUPERSEDED).unlink(missing_ok=True)
        self._open(run)

    def add(self, result: Result) -> None:
        assert self._file
        line = memoryview(f"{_encode(result)}\n".encode())
        while line:  # a disk that is nearly full takes a part
            line = line[self._file.write(line) :]

    def write_run(self, run: Run) -> None:
        write_whole(self.folder / RUN, json.dumps(run, indent=2) + "\n")

    def _open(self, run: Run) -> None:
        (self.folder / REPORT).unlink(missing_ok=True)
        self.write_run(run)
        self._file = (self.folder / JOURNAL).open("ab", buffering=0)


def default_journal(root: Path, *, live: bool) -> Journal:
    """`reports/latest`, unless the run may go live or another run has that folder."""
    if not live and not holds_live_results(root / "reports/latest"):
        with suppress(BusyError):
            return Journal(root / "reports/latest")
    return Journal(next(_new_folders(root / "reports")))


def holds_live_results(folder: Path) -> bool:
    with suppress(UsageError):
        if not read_run(folder).get("live", True):
            return False
    files = [file for file in (folder / JOURNAL, folder / SUPERSEDED) if file.exists()]
    return any(
        result["source"] == "live" or result.get("paid") for file in files for _, result in read_lines(file)
    )


def _new_folders(reports: Path) -> Iterator[Path]:
    stamp = datetime.now().strftime("%Y-%m-%d_%H-%M-%S")
    for number in count(1):
        folder = reports / (stamp if number == 1 else f"{stamp}_{number}")
        with suppress(FileExistsError):
            folder.mkdir(parents=True)
            yield folder


def _take(file: IO[bytes]) -> bool:
    """The system drops such a lock when its process dies."""
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        return False
    return True
