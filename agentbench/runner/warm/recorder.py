"""Runs in a template and its workers under `--watch`. It logs the libraries and files that they use."""

import builtins
import os
import sys
import traceback
from pathlib import Path
from typing import Any

from agentbench import refs
from agentbench.runner.isolation.walk import namespace_of
from agentbench.runner.planning.files_read import FilesRead
from agentbench.runner.warm import libraries
from agentbench.runner.warm.run_log import LibraryImport, LogFile, ProjectImport, RunLog
from agentbench.runner.workers.forking import all_models, libraries_since
from agentbench.runner.workspace import Workspace

_IMPORTLIB = ("<frozen importlib", str(Path(traceback.__file__).with_name("importlib")))


class Recorder:
    """Create it just before the project is imported."""

    def __init__(self, log: str, workspace: Workspace, files_read: FilesRead, ports: frozenset[int]) -> None:
        self._log, self._files_read, self._files = LogFile.parse(log), files_read, RunLog()
        roots = sorted(workspace.projects, key=lambda root: root != workspace.root)
        hosts = [workspace.projects[root].hosts for root in roots]
        self._environment = libraries.current_environment()  # empty once it is out of date
        self._project = ProjectImport(hosts, ports, self._environment, [self._environment, hosts, ports], {})
        self._imports: list[LibraryImport] = []
        self._is_importing, self._case_changed_process = True, False
        self._unchecked_step: int | None = None  # None until the project's code has begun to run
        self._changed_at: int | None = None
        if libraries.loaded:
            libraries.loaded.set_variables()
        else:
            sys.meta_path.insert(0, self)
        sys.addaudithook(self._on_event)
        self._builtin_import = builtins.__import__
        vars(builtins)["__import__"] = self.__import__

    def project_imported(self, *, is_valid: bool) -> bool:
        """Log the import. Return False if it might have gone otherwise without the inherited libraries."""
        self._is_importing = False
        if builtins.__import__ == self.__import__:
            builtins.__import__ = self._builtin_import
        self._project.steps.append(_shadowing_modules())
        self._check_libraries(len(self._project.steps))
        modules = {Path(str(module.__file__)) for module in refs.users_modules()}
        project = self._project if is_valid else None
        self._log.append(RunLog(project, self._take_imports(), changed_at=self._changed_at, read=modules))
        self._log.imported_marker.touch()
        if not (inherited := libraries.loaded):
            return True
        return is_valid and self._project.steps == inherited.project.steps and self._changed_at is None

    def cases_ended(self) -> None:
        if not libraries.loaded:
            models = libraries_since(sys.modules, all_models()).models
            self._log.append(RunLog(imports=self._take_imports(), models=models))

    def find_spec(self, name: str, *_: object) -> None:
        """Note a module that is about to be imported, and leave finding it to the other finders.

        What loads under a case's own code, or in an environment of its own, is left for each run to load.
        That code may have set something that the module reads.
        """
        if self._is_importing or not (self._case_changed_process or _is_under_users_code()):
            self._environment = self._environment or libraries.current_environment()
            self._imports.append(
                LibraryImport(name, self._environment, str(Path.cwd()), len(self._project.steps))
            )

    def _check_libraries(self, step: int) -> None:
        """Note it if a library that a cold run loads by this step would have found another changed."""
        if (
            not (inherited := libraries.loaded)
            or self._unchecked_step is None
            or self._changed_at is not None
        ):
            return
        if not inherited.steps.isdisjoint(range(self._unchecked_step, step + 1)):
            if inherited.state.has_changed():
                self._changed_at = self._unchecked_step
            self._unchecked_step = step + 1

    def _take_imports(self) -> list[LibraryImport]:
        imports, self._imports = self._imports, []
        return [each for each in imports if _is_library(each.module)]

    def __import__(self, name: str, *args: Any, **kwargs: Any) -> Any:
        """Import a module, and note the project's imports of libraries, also of those already loaded."""
        module = self._builtin_import(name, *args, **kwargs)
        if self._is_importing and refs.is_users(sys._getframe(1).f_code.co_filename):
            members = (args[2] if len(args) > 2 else kwargs.get("fromlist")) or ()
            for each in (name, *(f"{name}.{member}" for member in members)):
                if each not in sys.stdlib_module_names and _is_library(each):
                    self._check_libraries(len(self._project.steps))
                    self._project.steps.append(each)
        return module

    def _on_event(self, event: str, args: tuple[Any, ...]) -> None:
        if event in ("open", "sqlite3.connect"):
            self._on_open(args[0], is_write=event != "open" or bool(args[2] & (os.O_WRONLY | os.O_RDWR)))
        elif event == "exec" and self._unchecked_step is None and libraries.loaded:
            if refs.is_users(getattr(args[0], "co_filename", "<unknown>")):
                libraries.loaded.state.has_changed()  # What our own code has changed so far does not count.
                self._unchecked_step = 0
        elif event in ("os.putenv", "os.unsetenv", "os.chdir"):
            self._environment = {}
            if not self._is_importing:
                self._case_changed_process = True
            elif event != "os.chdir" and any(file.startswith(_IMPORTLIB) for file in _library_callers()):
                value = os.fsdecode(args[1]) if event == "os.putenv" else None
                self._project.library_variables[os.fsdecode(args[0])] = value
            else:
                self._project.steps.append((event, repr(args)))

    def _on_open(self, name: Any, *, is_write: bool) -> None:
        """Log the files that are new. The template's own hook has added those that were read."""
        new = RunLog(read=self._files_read.latest - self._files.read)
        if is_write and not isinstance(name, int):
            new.written = {Path(os.path.realpath(os.fsdecode(name)))} - self._files.written
        if new.read or new.written:
            self._files.read |= new.read
            self._files.written |= new.written
            self._log.append(new)


def _library_callers() -> list[str]:
    """Return the files of the frames between here and the nearest of the project's, the innermost first."""
    files = []
    for frame, _ in traceback.walk_stack(sys._getframe()):
        if refs.is_users(file := frame.f_code.co_filename):
            break
        files.append(file)
    return files


def _is_under_users_code() -> bool:
    return any(refs.is_users(frame.f_code.co_filename) for frame, _ in traceback.walk_stack(sys._getframe()))


def _is_library(name: str) -> bool:
    module = sys.modules.get(name)
    return bool(namespace_of(module).get("__file__")) and not refs.is_users_module(module)


def _shadowing_modules() -> set[Path]:
    """Return the project's files and packages that have the name of a loaded library."""
    folders = [Path(folder) for folder in sys.path if refs.is_users(folder)]
    files = {file: file.stem for folder in folders for file in folder.glob("*.py")}
    files |= {file: file.parent.name for folder in folders for file in folder.glob("*/__init__.py")}
    return {file for file, name in files.items() if _is_library(name) and not refs.is_ours(str(file))}
