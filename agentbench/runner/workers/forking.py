"""Decides whether a process that has imported the project can be forked, and warms it up for that."""

import os
import stat
import sys
import threading
import warnings
from collections.abc import Collection, Iterator
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

from agentbench import refs

START_METHOD = "AGENTBENCH_START_METHOD"  # `spawn` turns forking off
_WRITTEN = "a file open for writing"


class ImportEffects(NamedTuple):
    """What importing the project has left in a process."""

    obstacle: str | None  # why it cannot be forked
    writes_to_file: bool  # it may hold a lock, so only one process at a time may import it


class Libraries(NamedTuple):
    """What a case had to load, and the template can load for all later workers."""

    modules: list[str]
    models: list[tuple[str, str]]  # pydantic builds these on first use; each by its module and its name

    def within(self, loaded: Collection[str]) -> "Libraries":
        """Leave out each new package, which may read or set variables of the environment as it loads."""
        packages = {*loaded, *sys.stdlib_module_names}
        return Libraries([name for name in self.modules if name.partition(".")[0] in packages], self.models)


def open_descriptors() -> set[int]:
    with suppress(OSError):
        return {int(entry.name) for entry in Path("/dev/fd").iterdir() if _is_open(int(entry.name))}
    return set()


def import_effects(ours: Collection[int]) -> ImportEffects:
    """Find what the import has left open or running.

    `ours` are the descriptors that the user's code did not open.
    """
    held = {kind for descriptor in open_descriptors().difference(ours) if (kind := _kind_of(descriptor))}
    return ImportEffects(next(_obstacles(held), None), _WRITTEN in held)


def written_files(ours: Collection[int]) -> list[int]:
    """Return the descriptors of the files that the user's code has open for writing."""
    return [each for each in open_descriptors().difference(ours) if _kind_of(each) == _WRITTEN]


def all_models() -> set[Any]:
    """Return pydantic's models, without importing it."""
    found = [main.BaseModel] if (main := sys.modules.get("pydantic.main")) else []
    for model in found:
        found += model.__subclasses__()
    return set(found)


def unbuilt_models() -> set[Any]:
    return {model for model in all_models() if not model.__pydantic_complete__}


def libraries_since(modules: Collection[str], unbuilt: set[Any]) -> Libraries:
    new = [name for name, module in sys.modules.copy().items() if name not in modules and _is_library(module)]
    built = [model for model in unbuilt if model.__pydantic_complete__]
    return Libraries(
        new, [(m.__module__, m.__name__) for m in built if _is_library(sys.modules.get(m.__module__))]
    )


def preload(libraries: Libraries) -> None:
    """Load what workers would each have to. Later cases must not find what that sets in the environment."""
    environment = dict(os.environ)
    for name in libraries.modules:
        with suppress(Exception):  # the case that needs it will meet the error
            import_module(name)
    for module, name in libraries.models:
        with suppress(Exception):
            getattr(sys.modules[module], name).model_rebuild()
    for httpx in filter(None, map(sys.modules.get, ("httpx", "httpx2"))):
        with suppress(Exception):  # Our hook keeps the certificates that this reads, for every later client.
            httpx.HTTPTransport().close()
    os.environ.clear()
    os.environ.update(environment)


def _is_library(module: Any) -> bool:
    return module is not None and not refs.is_users_module(module)


def _obstacles(held: set[str]) -> Iterator[str]:
    if sys.platform != "linux" or not Path("/proc/self/task").is_dir():
        yield "this system cannot fork safely"
    if os.environ.get(START_METHOD) == "spawn":
        yield f"{START_METHOD} is `spawn`"
    yield from (f"importing the project leaves {kind}" for kind in sorted(held))
    if threading.active_count() > 1 or (_has_native_threads() and _keeps_threads_at_fork()):
        yield "importing the project starts a thread"


def _has_native_threads() -> bool:
    return len(list(Path("/proc/self/task").iterdir())) > 1


def _keeps_threads_at_fork() -> bool:
    """Tell whether native threads outlive a fork.

    A library that is ready for a fork ends its threads before one, as NumPy's OpenBLAS does.
    """
    with warnings.catch_warnings(action="ignore"):
        if not (pid := os.fork()):
            os._exit(0)
    os.waitpid(pid, 0)
    return _has_native_threads()


def _kind_of(descriptor: int) -> str | None:
    """Say why a descriptor prevents forking, or return None if it does not.

    Forks would share a file's position, so even one that is only read is an obstacle.
    """
    import fcntl

    mode, access = os.fstat(descriptor).st_mode, fcntl.fcntl(descriptor, fcntl.F_GETFL) & os.O_ACCMODE
    if stat.S_ISCHR(mode) or stat.S_ISDIR(mode) or _is_output(descriptor):
        return None
    if stat.S_ISREG(mode):
        return "a file open" if access == os.O_RDONLY else _WRITTEN
    return "a socket or a pipe open"


def _is_output(descriptor: int) -> bool:
    return os.path.sameopenfile(descriptor, 1)


def _is_open(descriptor: int) -> bool:
    """Tell whether a listed descriptor is still open. The one that listed the folder is not."""
    with suppress(OSError):
        return bool(os.fstat(descriptor))
    return False
