"""The process that holds the libraries, and forks each run of `--watch`."""

import gc
import os
import signal
import sys
import traceback
from importlib import import_module
from typing import NoReturn

from agentbench import cli
from agentbench.runner.warm import libraries
from agentbench.runner.warm.run_log import RunLog
from agentbench.runner.workers import output
from agentbench.runner.workers.connection import Connection

_OUR_MODULES = [
    "cli.run",
    "cli.executing",
    "cli.read_ahead",
    "runner.workers.template",
    "runner.warm.recorder",
]


def main() -> None:
    """Load the libraries and serve runs.

    The arguments are the two pipes to the watcher, and then those of the command.
    """
    gc.disable()
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    watcher = Connection(int(sys.argv.pop(1)), int(sys.argv.pop(1)))
    for _, log in watcher:
        libraries.loaded = _load_quietly(log)
        _serve(watcher, libraries.loaded)
    os._exit(0)


def _serve(watcher: Connection, loaded: libraries.LoadedLibraries) -> None:
    """Answer each request for a run, until the watcher has gone."""
    for number in (signal.SIGINT, signal.SIGTERM):  # they are meant for the run
        signal.signal(number, signal.SIG_IGN)
    gc.freeze()
    for _ in watcher:
        if loaded.obstacle:
            watcher.send("obstacle", loaded.obstacle)
        elif loaded.have_changed():
            watcher.send("changed", None)
        elif pid := os.fork():
            watcher.send("ended", os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
        else:
            watcher.disconnect()
            _run()


def _load_quietly(log: RunLog) -> libraries.LoadedLibraries:
    """Load the libraries without their output, which the first run has shown."""
    assert log.project
    for name in _OUR_MODULES:
        import_module(f"agentbench.{name}")
    terminal = [os.dup(descriptor) for descriptor in range(3)]
    output.redirect([os.open(os.devnull, os.O_RDWR)] * 3)
    try:
        return libraries.LoadedLibraries(log.project, log)
    finally:
        output.redirect(terminal)


def _run() -> NoReturn:
    """Run the command. The libraries' exit handlers are left out, since nothing guards them here."""
    code = 1
    try:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        code = cli.main()
    except SystemExit as ending:
        code = ending.code if isinstance(ending.code, int) else 1
    except Exception:
        traceback.print_exc()
    finally:
        try:
            sys.stdout.flush()
            sys.stderr.flush()
        finally:
            os._exit(code)
