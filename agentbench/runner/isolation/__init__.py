"""Tells whether a worker is still as importing the project left it, so that it may run another case."""

import decimal
import locale
import os
import pickle
import random
import signal
import socket
import sys
import time

from agentbench import refs
from agentbench.intercept import running_children
from agentbench.runner.isolation.snapshot import Snapshot
from agentbench.runner.isolation.threads import busy_threads


def before_import() -> None:
    """Mark `random`, so that it shows later whether the import has seeded it.

    `gauss` keeps a spare number, which seeding drops.
    """
    random.gauss()


_PAUSES_TO_SETTLE = 20


class ImportedState:
    """Remembers the process as the import left it, and finds what a case has changed."""

    def __init__(self) -> None:
        self.modules = set(sys.modules)
        self._seen = set(self.modules)
        self._threads, self._children = busy_threads(), running_children()
        self._process = _process_state()
        self._variables = Snapshot(refs.users_modules())
        self._random = state if (state := random.getstate())[-1] is None else None

    def restore_random(self) -> None:
        """If the import seeded `random`, start each case from there. A fork would seed it anew."""
        if self._random:
            random.setstate(self._random)

    def change(self) -> str | None:
        """Name something that differs now, or return None."""
        # These come first, since a thread that ends between two of the looks could hide its changes.
        has_busy_thread = self._has_busy_thread()
        if running_children() - self._children:
            return "a child process, which was still running"
        if (now := _process_state()) != self._process:
            return next(name for name in now if now[name] != self._process[name])
        if name := self._new_module():
            return f"the module `{name}`, which was not imported before"
        if variable := self._variables.change():
            return f"`{variable}`"
        return "a thread, which was still at work" if has_busy_thread else None

    def has_same_environment(self) -> bool:
        """Return whether a library would load now as it would have right after the import."""
        now = _process_state()
        return all(now[name] == self._process[name] for name in ("`os.environ`", "the working folder"))

    def _has_busy_thread(self) -> bool:
        """Tell whether a thread is still at work.

        A pool's thread hands its result over before it is idle, so a library's code gets a moment.
        """
        for _ in range(_PAUSES_TO_SETTLE):
            busy = busy_threads().items() - self._threads.items()
            if not busy or any(places_in_users_code for _, places_in_users_code in busy):
                break
            time.sleep(0.001)
        return bool(busy)

    def _new_module(self) -> str | None:
        if len(sys.modules) != len(self._seen):
            new, self._seen = sys.modules.keys() - self._seen, set(sys.modules)
            return next((name for name in sorted(new) if refs.is_users_module(sys.modules.get(name))), None)
        return None


def _process_state() -> dict[str, object]:
    return {
        "`os.environ`": os.environ._data.copy(),  # type: ignore[attr-defined]  # far quicker than decoding it
        "the working folder": _working_folder(),
        "`sys.path`": sys.path.copy(),
        "`sys.stdout`": sys.stdout,
        "`sys.stderr`": sys.stderr,
        "`numpy.random`": (numpy := sys.modules.get("numpy.random")) and pickle.dumps(numpy.get_state()),
        "the umask": _umask(),
        "the locale": locale.setlocale(locale.LC_ALL),
        "the context of `decimal`": ((context := decimal.getcontext()).prec, context.rounding),
        "the time zone": time.tzname,
        "the default time-out of sockets": socket.getdefaulttimeout(),
        "the alarm": sys.platform != "win32" and any(signal.getitimer(signal.ITIMER_REAL)),
    }


def _umask() -> int:
    """Return the umask, which can only be read by setting it."""
    os.umask(mask := os.umask(0o077))
    return mask


def _working_folder() -> str | None:
    try:
        return os.getcwd()  # noqa: PTH109 - this runs after every case
    except OSError:  # it was deleted
        return None
