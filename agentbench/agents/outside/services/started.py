"""Runs the service that a worker starts, which takes case after case."""

import atexit
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from time import monotonic
from urllib.parse import urlsplit

from agentbench.agents.case_context import CaseContext
from agentbench.agents.outside.process import ChildProcess
from agentbench.agents.outside.services.ports import fixed_port, is_listening, reserve_port
from agentbench.agents.outside.services.protocol import ServiceError
from agentbench.channels import Channel, Hosts, Routes, Script
from agentbench.errors import CaseError
from agentbench.intercept import routing
from agentbench.intercept.gateway import Gateway
from agentbench.intercept.server import loopback_server
from agentbench.suite import each
from agentbench.templates import render_text

_SECONDS_TO_START = 60
_SECONDS_FOR_OUTPUT = 0.3  # A server writes its traceback, or exits, just after it has hung up.
_MAY_BE_LATE = (
    "The service has run earlier cases, whose late requests count here. `restart: true` rules that out."
)

_running: list["StartedService"] = []  # A process has at most one.
_refusals: set[str] = set()  # These are said again when the process ends, since only failures show notes.


@contextmanager
def service_for(context: CaseContext, program: str) -> Iterator["StartedService"]:
    """Give a case the worker's service. One that has died, or that is another agent's, is replaced."""
    spec, folder = context.case.agent, context.case.folder(("agent", "start")).resolve()
    variables = {**each.variables(context.case.row), "env": context.env, "port": "{{ port }}"}
    command = [program, *(render_text(word, variables) for word in (spec.start or [])[1:])]
    restarts = spec.restart or fixed_port(spec)  # Another worker may need that port for the next case.
    if _running and (restarts or not _running[0].is_for(command, folder)):
        _stop()
    try:
        if not _running:
            atexit.unregister(_finish)
            atexit.register(_finish)
            _running.append(StartedService(command, folder, context))
        with _running[0].serving(context):
            yield _running[0]
    finally:
        if _running and (restarts or _running[0].is_busy):
            _stop()


def _stop() -> None:
    while _running:
        _running.pop().stop()


def _finish() -> None:
    _stop()
    for refusal in sorted(_refusals):
        print(refusal)


class StartedService:
    """A started service. Outside of a case its model requests go to a channel that refuses them."""

    def __init__(self, command: list[str], folder: Path, context: CaseContext) -> None:
        self._command, self._folder = command, folder
        self._idle = Channel(Routes(hosts=Hosts(allow=context.channel.hosts.allow)), Script(), None)
        self._idle.ended = True
        self.is_busy = True  # It is starting, or at work on a request, so the next case cannot have it.
        with ExitStack() as exits, routing(self._idle):
            self.port = reserve_port(context.case.agent, exits)
            env = exits.enter_context(Gateway(context.env).admit(self._idle))
            # Python holds back what it prints to a pipe, which would then be shown with a later case.
            env |= {"PORT": str(self.port), "PYTHONUNBUFFERED": "1"}
            words = [word.replace("{{ port }}", str(self.port)) for word in command]
            self._process = ChildProcess(words, folder, env)
            self._exits = exits.pop_all()

    def is_for(self, command: list[str], folder: Path) -> bool:
        return (command, folder) == (self._command, self._folder) and not self._process.exited.is_set()

    @contextmanager
    def serving(self, context: CaseContext) -> Iterator[None]:
        """Route the service's requests to this case during the block."""
        context.child_output.append(self._process.last_lines)
        if is_new := self.is_busy:
            self._wait_until_listening(context)
        loopback_server().reroute(self._idle, context.channel)
        context.notes += self._take_refusals()
        try:
            yield
        finally:
            loopback_server().reroute(context.channel, self._idle)
            if context.channel.fault and not is_new:
                context.notes.append(_MAY_BE_LATE)

    def explained(self, error: ServiceError) -> CaseError:
        """Return the case's error, with the service's last output."""
        message = error.message
        if self._process.exited.wait(_SECONDS_FOR_OUTPUT) and self.is_busy:
            message = f"the service {self._process.ending} before it answered"
        detail = "\n".join(filter(None, [error.detail, self._process.last_lines()]))
        return CaseError("crash", message, hint=error.hint, detail=detail)

    def stop(self) -> None:
        with self._exits:
            (self._process.kill if self.is_busy else self._process.terminate)()
        self._take_refusals()

    def _wait_until_listening(self, context: CaseContext) -> None:
        host, end = urlsplit(context.case.agent.url or "").hostname, monotonic() + _SECONDS_TO_START
        hint = "It must stay in the foreground, and listen on the port of its `url`, which is also in `PORT`."

        def still_waiting() -> str:
            return f"The service has not opened port {self.port}. {hint}" if self.is_busy else ""

        context.child_output.append(still_waiting)
        with routing(self._idle):
            while not is_listening(host, self.port):
                if self._process.exited.wait(0.01):
                    problem = f"{self._process.ending} before it opened its port"
                elif monotonic() > end:
                    problem = f"did not open port {self.port} within {_SECONDS_TO_START} s"
                else:
                    continue
                output = self._process.last_lines()
                raise CaseError("crash", f"the service {problem}", hint=hint, detail=output)
        self.is_busy = False
        context.child_output.remove(still_waiting)

    def _take_refusals(self) -> list[str]:
        if not (fault := self._idle.fault):
            return []
        self._idle.clear_faults()
        _refusals.add(note := f"A service made a request between cases, and got no answer: {fault.message}.")
        return [note]
