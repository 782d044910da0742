"""Loads the libraries that an earlier run used, in the way that run did, and none of the project's code."""

import os
import sys
from collections.abc import Iterable, Mapping
from contextlib import chdir, suppress
from importlib import import_module
from typing import Any

from agentbench import refs
from agentbench.agents.outside.registry import watch_frameworks
from agentbench.intercept import confine, guard_process, own_descriptors
from agentbench.intercept.endpoint import SHARED_PORT_VARIABLE
from agentbench.intercept.scope import state
from agentbench.runner.isolation.walk import namespace_of
from agentbench.runner.warm.library_state import LibraryState
from agentbench.runner.warm.run_log import LibraryImport, ProjectImport, RunLog
from agentbench.runner.workers import forking

loaded: "LoadedLibraries | None" = None  # those that this process has inherited


class LoadedLibraries:
    """Creating it loads the libraries, under the same guards as in a run."""

    def __init__(self, project: ProjectImport, log: RunLog) -> None:
        self.project = project
        descriptors, environment = forking.open_descriptors(), current_environment()
        files = _load(project, log)
        _set_environment(environment)
        self.obstacle = forking.import_effects(descriptors | own_descriptors()).obstacle
        if refs.users_modules():
            self.obstacle = "a library imports the project's code"

        self.state = LibraryState()
        self.steps = {library.step for library in log.imports}  # those of the project's that loaded any
        namespaces = map(namespace_of, sys.modules.copy().values())
        files |= {file for space in namespaces if isinstance(file := space.get("__file__"), str)}
        # Installing or removing a package changes the folder that holds it.
        self._files = [*files, *(folder for folder in sys.path if folder and not refs.is_users(folder))]
        self._versions = versions(self._files)

    def set_variables(self) -> None:
        """Change the environment as loading the libraries would have."""
        variables = current_environment() | self.project.library_variables
        _set_environment({name: value for name, value in variables.items() if value is not None})

    def have_changed(self) -> bool:
        """Return whether a library was upgraded, or a file was edited that one read as it loaded."""
        return versions(self._files) != self._versions


def current_environment() -> dict[str, str]:
    """Return the variables, without the port that is chosen anew for each confined process."""
    return {name: value for name, value in os.environ.items() if name != SHARED_PORT_VARIABLE}


def versions(files: Iterable[str | os.PathLike[str]]) -> list[tuple[int, int] | None]:
    """Return a value for each file that changes when the file does."""
    found: list[tuple[int, int] | None] = []
    for file in files:
        try:
            status = os.stat(file)  # noqa: PTH116 - this runs for thousands of files
            found.append((status.st_ctime_ns, status.st_mtime_ns))
        except OSError:
            found.append(None)
    return found


def _load(project: ProjectImport, log: RunLog) -> set[str]:
    """Return the files outside the libraries that they opened, or tried to."""
    opened: set[str] = set()
    is_loading = True

    def note_file(event: str, args: tuple[Any, ...]) -> None:
        if is_loading and event == "open" and not isinstance(args[0], int):
            opened.add(os.path.abspath(os.fsdecode(args[0])))  # noqa: PTH100 - this runs for every file

    _set_environment(project.environment)
    confine(project.hosts, project.service_ports)
    guard_process(project.hosts[0])
    watch_frameworks()
    sys.addaudithook(note_file)
    for library in log.imports:
        _import(library)
    forking.preload(forking.Libraries([], log.models))
    is_loading = False
    state.hosts = None  # each run's template guards itself again
    return {file for file in opened if refs.is_users(file) and not file.startswith(("/proc/", "/dev/"))}


def _import(library: LibraryImport) -> None:
    if library.module not in sys.modules:
        _set_environment(library.environment)
        with suppress(Exception), chdir(library.folder):  # the run that needs it will meet the error
            import_module(library.module)


def _set_environment(variables: Mapping[str, str]) -> None:
    if (current := current_environment()) != variables:
        for name in current.keys() - variables.keys():
            del os.environ[name]
        os.environ.update(variables)
