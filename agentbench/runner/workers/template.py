"""The process that imports the project. It then forks the workers, or, where that is unsafe, becomes one."""

import atexit
import ctypes
import faulthandler
import gc
import os
import signal
import socket
import sys
import traceback
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

from agentbench import __version__, refs
from agentbench.documents import Reader
from agentbench.errors import AgentbenchError, InvalidInputError, UsageError
from agentbench.files import files_read
from agentbench.intercept import confine, guard_process, learn_module_secrets, own_descriptors, watch_secrets
from agentbench.redaction import Redactor
from agentbench.runner.isolation import ImportedState, before_import
from agentbench.runner.jobs import Entry
from agentbench.runner.planning.files_read import FilesRead
from agentbench.runner.planning.loading import LoadedCase, Loader
from agentbench.runner.service_ports import service_ports
from agentbench.runner.warm import LOG_VARIABLE, OUTDATED
from agentbench.runner.workers import coverage_data, forking, output
from agentbench.runner.workers.connection import Connection
from agentbench.runner.workers.ending import run_exit_handlers
from agentbench.runner.workers.process import BEFORE_KILL, reap
from agentbench.runner.workers.settings import WorkerSettings
from agentbench.runner.workers.worker import ImportedProject, Worker
from agentbench.runner.workspace import Workspace

if TYPE_CHECKING:
    from agentbench.runner.warm.recorder import Recorder

_PR_SET_PDEATHSIG = 1


def main(descriptor_socket: int) -> NoReturn:
    """Run this process as a template.

    Stdin and stdout are the pipes to the parent, and stderr is the file for what is printed.
    """
    try:
        gc.disable()  # imports and loading make much that lasts, and little garbage
        parent = _connect(os.dup(0), os.dup(1), 2)
        output.renew_streams()
        _, settings = next(iter(parent))
        _with_room_for_frames(_Template(parent, settings, descriptor_socket).serve)
    except BaseException:
        traceback.print_exc()
    os._exit(1)


def _with_room_for_frames(work: Callable[[], object]) -> None:
    """Call `work` on top of one very large frame, for which Python allocates a large block of its stack.

    Python otherwise maps a small block, and frees it again, each time that a call crosses the end of one.
    Importing the openai SDK can do so 8,000 times.
    """

    def call() -> None:
        work()

    call.__code__ = call.__code__.replace(co_stacksize=2**16)  # The block is twice that size.
    call()


def _connect(reading: int, writing: int, printed: int) -> Connection:
    """Make this process one that the parent hears of, and that ends with the process that started it."""
    parent = Connection(reading, writing)
    output.capture_into(printed)
    faulthandler.enable(2)
    if BEFORE_KILL:
        faulthandler.register(BEFORE_KILL, 2, chain=True)
        os.register_at_fork(after_in_child=parent.disconnect)
    if sys.platform == "linux":  # elsewhere only the end of the pipe tells it
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    return parent


def _keep_from_children(descriptors: list[int]) -> None:
    for descriptor in descriptors:
        with suppress(OSError):  # it was not passed
            os.set_inheritable(descriptor, False)


class _Template:
    """Answers each message from the parent with the method of that name."""

    def __init__(self, parent: Connection, settings: WorkerSettings, descriptor_socket: int) -> None:
        self._parent, self._settings, self._descriptor_socket = parent, settings, descriptor_socket
        self._cases: dict[tuple[str, str, str], LoadedCase] = {}
        self._state: ImportedState | None = None
        self._worker: Worker | None = None
        self._recorder: Recorder | None = None  # under `--watch`
        self._reader = Reader()  # It passes the files that were read for their ports on to the first `load`.
        self._own_descriptors: set[int] = set()
        self._redactor, self._exits = Redactor(os.environ), ExitStack()
        self._save_coverage = coverage_data.start(settings.coverage)
        _keep_from_children([descriptor_socket, *settings.terminal])

    def serve(self) -> NoReturn:
        try:
            self._prepare()
            for kind, *details in self._parent:
                self._parent.send("reply", getattr(self, kind)(*details))
        except AgentbenchError as error:
            _redact(error, self._redactor)
            self._parent.send("refusal", error)
        self._exit()

    def load(self, files: list[Path]) -> tuple[list[Entry] | UsageError, str, forking.ImportEffects]:
        """Return the entries or what is wrong, what was printed, and what the import has left behind."""
        found: list[Entry] | UsageError
        try:
            found = [case.entry for case in self._import(files)]
        except UsageError as error:
            _redact(error, self._redactor)
            found = error
        if self._recorder and not self._recorder.project_imported(is_valid=isinstance(found, list)):
            output.take(1)
            self._parent.send("refusal", SystemExit(OUTDATED))  # `--watch` starts the run again, cold
            self._exit()
        return found, self._redactor.text(output.take(1)), self._effects()

    def load_again(self, files: list[Path]) -> forking.ImportEffects:
        """Load files that another template has found valid, so that a problem now is a refusal."""
        self._import(files)
        output.take(1)
        return self._effects()

    def preload(self, libraries: forking.Libraries) -> forking.ImportEffects:
        self._state = None
        forking.preload(libraries)
        learn_module_secrets()  # now, or each worker would look through the new modules
        output.take(1)
        return self._effects()

    def inspect(self) -> tuple[list[Path], list[str], list[str]]:
        """Return the files that loading read, the files of the project's modules, and the import path."""
        return list(files_read), [str(module.__file__) for module in refs.users_modules()], sys.path

    def fork(self) -> int:
        """Fork a worker onto the pipes and the output file that the parent passes. Return its id."""
        with socket.socket(fileno=os.dup(self._descriptor_socket)) as passing:
            reading, writing, printed = socket.recv_fds(passing, 1, 3)[1]
        self._freeze()
        if pid := os.fork():
            for descriptor in (reading, writing, printed):
                os.close(descriptor)
            return pid
        os.setsid()
        atexit._clear()  # what the import registered runs once, in the template
        self._parent = _connect(reading, writing, printed)
        _keep_from_children([reading, writing, printed])
        self._save_coverage = coverage_data.start(self._settings.coverage)
        return self.work(is_fork=True)

    def reap(self, pid: int) -> int:
        return reap(pid)

    def work(self, *, is_fork: bool = False) -> NoReturn:
        state = self._freeze()
        gc.enable()
        project = ImportedProject(self._settings, self._workspace, self._cases, state, self._files_read)
        self._worker = Worker(project, self._parent)
        self._parent.send("ready")
        change = self._worker.serve()
        libraries = forking.libraries_since(state.modules, self._unbuilt) if change and is_fork else None
        if libraries and not state.has_same_environment():
            libraries = libraries.within(state.modules)
        if self._recorder:
            self._recorder.cases_ended()
        self._parent.send("ending", change, libraries)
        self._exit()

    def _import(self, files: list[Path]) -> list[LoadedCase]:
        self._state = None
        reader, self._reader = self._reader, Reader()
        gc.disable()
        try:
            loaded = self._loader.load(_absolute(files), reader)
        finally:
            learn_module_secrets()
        self._cases |= {(case.entry.suite.name, case.entry.name, case.entry.variant): case for case in loaded}
        return loaded

    def _prepare(self) -> None:
        if (version := self._settings.version) != __version__:
            raise UsageError(f"it has agentbench {__version__}, but this is {version}")
        # pydantic would search every installed package for plugins, which observe and never change a verdict.
        os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
        files, options = _absolute(self._settings.files), self._settings.options
        self._workspace = workspace = Workspace(files, options.only_hosts)
        self._redactor = workspace.redactor
        watch_secrets(self._redactor)
        self._exits.enter_context(workspace.environment(offline=options.is_offline))
        ports = service_ports(files, self._reader)
        if options.is_offline:
            confine([project.hosts for project in workspace.projects.values()], ports)
        guard_process(workspace.projects[workspace.root].hosts)
        self._files_read = FilesRead({*workspace.projects, *(file.parent for file in files)})
        self._loader = Loader(workspace, self._files_read.by_module, options)
        self._own_descriptors = forking.open_descriptors()
        self._audit()
        if log := os.environ.pop(LOG_VARIABLE, None):
            from agentbench.runner.warm.recorder import Recorder

            self._recorder = Recorder(log, workspace, self._files_read, ports)
        before_import()

    def _audit(self) -> None:
        events: dict[str, Callable[..., None]] = {"pdb.Pdb": self._on_debugger}
        events |= dict.fromkeys(("open", "sqlite3.connect"), self._files_read.on_open)

        def hook(event: str, args: tuple[Any, ...]) -> None:
            if event in events:
                events[event](*args)

        sys.addaudithook(hook)

    def _on_debugger(self) -> None:
        if self._worker:
            self._worker.on_debugger()
        elif self._settings.terminal:
            output.redirect(self._settings.terminal)

    def _effects(self) -> forking.ImportEffects:
        return forking.import_effects(self._own_descriptors | own_descriptors())

    def _freeze(self) -> ImportedState:
        """Take the snapshot that workers compare themselves with, and keep the collector off its memory."""
        if self._state is None:
            self._state, self._unbuilt = ImportedState(), forking.unbuilt_models()
            gc.freeze()
            gc.set_threshold(5_000)  # a case's objects mostly go as soon as it ends
        return self._state

    def _exit(self) -> NoReturn:
        """Run the exit handlers, still guarded, and wait for no thread that the user's code has left."""
        with suppress(BaseException):
            run_exit_handlers(self._own_descriptors)
            self._save_coverage()
            self._parent.send("output", self._redactor.text(output.take(1)))
        os._exit(0)


def _absolute(files: list[Path]) -> list[Path]:
    return [Path(os.path.normpath(file.absolute())) for file in files]


def _redact(error: AgentbenchError, redactor: Redactor) -> None:
    """Redact the error in place. The parent does not know the secrets that the user's code has loaded."""
    for each in (error, *(error.problems if isinstance(error, InvalidInputError) else ())):
        each.message, each.hint, each.detail = map(redactor.text, (each.message, each.hint, each.detail))
