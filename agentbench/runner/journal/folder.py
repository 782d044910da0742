"""Writes a run's folder. One run at a time writes there, and nothing that was paid for is overwritten."""

import json
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from itertools import chain, compress, count, repeat
from operator import not_
from pathlib import Path
from typing import IO, Self

from agentbench.errors import UsageError
from agentbench.files import shown, write_whole
from agentbench.results import JOURNAL, REPORT, RUN, Result, Run, encode, read_lines, read_run
from agentbench.runner.journal.shared_values import SharedValues, with_values_of
from agentbench.runner.recording.lock import try_lock

SUPERSEDED, LOCK = "superseded.jsonl", ".lock"


class _BusyError(UsageError):
    """Another run is writing to the folder."""


class Journal:
    """Holds a folder's lock, and writes its results. Call `start`, `resume` or `fill` first."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder.absolute()  # a tool may change the working folder
        try:
            folder.mkdir(parents=True, exist_ok=True)
            self._lock = (folder / LOCK).open("ab")
        except OSError as error:
            raise UsageError(f"cannot write to {shown(folder)}: {error.strerror}") from None
        if not try_lock(self._lock):
            self._lock.close()
            raise _BusyError(f"another run is writing to {shown(folder)}", hint="Choose another with `-o`.")
        self._file: IO[bytes] | None = None
        self._shared = SharedValues()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._file:
            self._file.close()
        self._lock.close()

    def start(self, run: Run) -> None:
        require_no_live_results(self.folder)
        for name in (JOURNAL, SUPERSEDED):
            (self.folder / name).unlink(missing_ok=True)
        self._open(run)

    def fill(self, lines: Iterable[bytes]) -> None:
        """Write all the results at once. If `lines` raises, the folder stays as it was."""
        require_no_live_results(self.folder)
        write_whole(self.folder / JOURNAL, lines)
        for name in (REPORT, RUN, SUPERSEDED):
            (self.folder / name).unlink(missing_ok=True)

    def resume(self, run: Run, stands: Callable[[Result], bool]) -> int:
        """Keep the results that still stand, and count the others. Those move to `superseded.jsonl`.

        A superseded result that stands again, as when an edit is undone, moves back.
        """
        journal, aside = self.folder / JOURNAL, self.folder / SUPERSEDED
        here = [stands(result) for _, result in lines_in(journal)]
        there = [stands(result) for _, result in lines_in(aside)]
        if not all(here):  # each step adds before the next one removes, so that a crash loses nothing
            write_whole(aside, chain(_picked(aside, repeat(True)), _picked(journal, map(not_, here))))
        standing = chain(_picked(journal, here), _picked(aside, there))
        write_whole(journal, with_values_of((result for _, result in lines_in(aside)), standing))
        if any(there):
            write_whole(aside, _picked(aside, chain(map(not_, there), repeat(True))))
        self._open(run)
        return here.count(False)

    def add(self, result: Result) -> None:
        """Append a result. If that raises OSError, no part of its line is left."""
        assert self._file
        self._shared.keep_new(result)
        line, done = encode(result) + b"\n", 0
        try:
            while done < len(line):  # a disk that is nearly full takes a part
                done += self._file.write(line[done:])
        except OSError:
            self._file.truncate(self._file.seek(0, os.SEEK_END) - done)
            raise

    def write_run(self, run: Run) -> None:
        write_whole(self.folder / RUN, json.dumps(run, indent=2) + "\n", durable=run["live"])

    def _open(self, run: Run) -> None:
        (self.folder / REPORT).unlink(missing_ok=True)
        self.write_run(run)
        self._file = (self.folder / JOURNAL).open("ab", buffering=0)


def default_journal(root: Path, name: str = "latest", *, live: bool) -> Journal:
    """Open `reports/NAME`, or a new folder if the run may go live or that one cannot be written over."""
    if not live and not holds_live_results(root / "reports" / name):
        with suppress(_BusyError):
            return Journal(root / "reports" / name)
    return Journal(_new_folder(root / "reports"))


def require_no_live_results(folder: Path) -> None:
    if holds_live_results(folder):
        hint = "Choose another folder, or go on with its run by `--resume`."
        raise UsageError(f"{shown(folder)} holds live results, which are never overwritten", hint=hint)


def holds_live_results(folder: Path) -> bool:
    with suppress(UsageError):
        if not read_run(folder).get("live", True):
            return False
    return any(is_paid(result) for name in (JOURNAL, SUPERSEDED) for _, result in lines_in(folder / name))


def is_paid(result: Result) -> bool:
    return result["source"] == "live" or "paid" in result


def lines_in(file: Path) -> Iterable[tuple[bytes, Result]]:
    """Read each line with its result. A file that is missing has none."""
    return read_lines(file) if file.exists() else ()


def _picked(file: Path, wanted: Iterable[bool]) -> Iterator[bytes]:
    return compress((line for line, _ in lines_in(file)), wanted)


def _new_folder(reports: Path) -> Path:
    """Make a folder that is named for this moment, and that no other run has."""
    stamp, numbers = datetime.now().strftime("%Y-%m-%d_%H-%M-%S"), count(2)
    reports.mkdir(parents=True, exist_ok=True)
    folder = reports / stamp
    while True:
        try:
            folder.mkdir()
            return folder
        except FileExistsError:
            folder = reports / f"{stamp}_{next(numbers)}"
