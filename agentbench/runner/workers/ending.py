"""Does what Python would do as a process ends, for one that leaves by `os._exit` and waits for nothing."""

import atexit
import gc
import io
import sys
from collections.abc import Collection
from contextlib import suppress

from agentbench.runner.workers.forking import written_files

_BUFFERED = (io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom)


def run_exit_handlers(ours: Collection[int]) -> None:
    """Run the exit handlers, and then flush the files that the user's code has open.

    `ours` are the descriptors that it did not open.
    """
    if process := sys.modules.get("multiprocessing.process"):
        for child in process.active_children():
            if not child.daemon:  # the handler of `multiprocessing` would wait for it for ever
                child.terminate()
    atexit._run_exitfuncs()
    if logging := sys.modules.get("logging"):
        logging.shutdown()  # a fork has dropped this handler with the others of the import
    if written_files(ours):
        gc.unfreeze()
        for file in gc.get_objects():
            if issubclass(type(file), _BUFFERED):
                with suppress(OSError, ValueError):  # it is closed
                    file.flush()


def unlock_files(ours: Collection[int]) -> None:
    """Give up the locks on the user's files, so that another process can import the project."""
    for descriptor in written_files(ours):
        import fcntl

        with suppress(OSError):
            fcntl.flock(descriptor, fcntl.LOCK_UN)
            fcntl.lockf(descriptor, fcntl.LOCK_UN)
