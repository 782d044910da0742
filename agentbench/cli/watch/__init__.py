"""`agentbench run --watch`. Each run is a new process, so that no edit hides behind an imported module."""

import gc
import signal
import sys
from argparse import Namespace
from contextlib import closing, suppress
from importlib.util import cache_from_source
from pathlib import Path
from typing import NoReturn

from agentbench.cli.watch.files import Files
from agentbench.cli.watch.runs import Runs
from agentbench.errors import UsageError
from agentbench.files import shown
from agentbench.reporting.text import one_line
from agentbench.signals import exit_code_of, raise_terminated

_MOST_RUNS_IN_A_ROW = 3


def watch(args: Namespace) -> int:
    if args.command == "record" or args.live:
        what = "`record`" if args.command == "record" else "`--live`"
        hint = "Record once. Then `agentbench run --watch` replays."
        raise UsageError(f"`--watch` cannot go with {what}: every save could cost money", hint=hint)
    gc.enable()
    if sys.platform != "win32" and signal.getsignal(signal.SIGHUP) == signal.SIG_DFL:
        signal.signal(signal.SIGHUP, raise_terminated)  # the terminal was closed
    try:
        _Watch(args).run_on_changes()
    except KeyboardInterrupt as interruption:
        print()
        return exit_code_of(interruption)


class _Watch:
    def __init__(self, args: Namespace) -> None:
        self._files = Files(args)
        self._runs = Runs(self._was_edited, may_fork=not args.dask)
        self._meanwhile: set[Path] = set()  # what has changed during the run
        self._written: set[Path] = set()  # by the suites' own tools, in every run
        self._in_a_row = 0

    def run_on_changes(self) -> NoReturn:
        with closing(self._files.batches), closing(self._runs):
            self._files.changed()  # which starts the watcher
            while True:
                self._run()
                print("\nWatching for changes. Ctrl-C ends it.", flush=True)
                # That line may have gone to a watched file.
                changed = (self._meanwhile | self._files.changed()) - self._written
                while not changed:
                    changed = self._files.changed()
                print(f"\n{_named(changed)} changed.\n", flush=True)
                _forget_bytecode(changed)

    def _run(self) -> None:
        """Run once, and tell the edits that were made meanwhile from the run's own output."""
        self._meanwhile = set()
        log = self._runs.run()
        self._files.include(log.read)
        self._meanwhile |= self._files.changed()
        self._written &= self._meanwhile
        self._written |= {file for file in log.written & self._meanwhile if not self._files.is_source(file)}
        edited = self._meanwhile - self._written
        self._in_a_row = self._in_a_row + 1 if edited else 0
        if self._in_a_row == _MOST_RUNS_IN_A_ROW:
            print(f"\n{_named(edited)} changed in run after run, so no other starts for that.")
            self._written, self._in_a_row = self._meanwhile, 0

    def _was_edited(self) -> bool:
        self._meanwhile |= self._files.changed()
        return any(file.suffix == ".py" for file in self._meanwhile - self._written)


def _forget_bytecode(files: set[Path]) -> None:
    """Delete the bytecode of edited modules.

    Python would miss an edit that keeps a file's size and falls in the same second as the last one.
    """
    for file in files:
        if file.suffix == ".py":
            with suppress(OSError):
                Path(cache_from_source(file)).unlink()


def _named(files: set[Path]) -> str:
    return one_line(shown(min(files))) + (f" and {len(files) - 1:,} more" if len(files) > 1 else "")
