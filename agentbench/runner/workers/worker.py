"""A worker runs one trial after another on its main thread, for as long as they leave it unchanged."""

import os
import pickle
from collections import deque
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from contextvars import copy_context
from math import inf
from pathlib import Path
from threading import Condition, Thread
from typing import Any, NamedTuple

from agentbench import patterns
from agentbench.agents import CaseLoop
from agentbench.errors import UsageError
from agentbench.intercept import own_traffic, routing
from agentbench.kernel import telemetry
from agentbench.results import OfferedTool
from agentbench.runner.isolation import ImportedState
from agentbench.runner.jobs import Job, JobOrder, Outcome
from agentbench.runner.planning.files_read import FilesRead, digest
from agentbench.runner.planning.loading import LoadedCase
from agentbench.runner.recording import case_cassettes
from agentbench.runner.recording.modes import require_keys
from agentbench.runner.trials.results import tools_of
from agentbench.runner.trials.trial import Services, Trial
from agentbench.runner.trials.user_errors import Interrupted
from agentbench.runner.workers import output
from agentbench.runner.workers.connection import Connection
from agentbench.runner.workers.deadline import Deadline
from agentbench.runner.workers.parent_proxy import ParentProxy
from agentbench.runner.workers.settings import WorkerSettings
from agentbench.runner.workspace import Workspace
from agentbench.transcript import Tool


class ImportedProject(NamedTuple):
    """What a worker takes over from the template that it was forked from, or that it was itself."""

    settings: WorkerSettings
    workspace: Workspace
    cases: Mapping[tuple[str, str, str], LoadedCase]  # by suite, name and variant
    state: ImportedState
    files_read: FilesRead


class Worker:
    """Runs the jobs that the parent sends, and sends their outcomes back."""

    def __init__(self, project: ImportedProject, parent: Connection) -> None:
        self._project, self._parent, self._redactor = project, parent, project.workspace.redactor
        self._output = os.dup(1)  # a debugger takes the standard descriptors over
        self._orders, self._orders_changed = deque[JobOrder | None](), Condition()
        self._deadline, self._loop = Deadline(parent), CaseLoop()
        options = project.settings.options
        self._proxy = ParentProxy(parent, has_budget=bool(options.max_tokens or options.max_cost))
        self._tools: tuple[list[Tool], list[OfferedTool]] = [], []
        self._keeps_state_of: str | None = None  # the suite whose cases may have changed this process
        self._is_debugging = False

    def serve(self) -> str | None:
        """Run trials until the parent has no more, or one changes the process. Return what it changed."""
        patterns.seconds_left = self._deadline.seconds_left
        Thread(target=self._listen, name="agentbench-worker", daemon=True).start()
        with ExitStack() as exits:
            services = Services(self._redactor, self._loop, self._proxy, self._sender(exits))
            if self._project.settings.exports_telemetry:
                export_telemetry(self._project.workspace, exits)
            while (order := self._next_order()) and not self._deadline.is_stopping:
                if self._keeps_state_of not in (None, order.key.suite):
                    return None
                trial = self._trial(order, services)
                outcome = copy_context().run(self._run, trial)
                is_last = bool(self._deadline.error) or self._deadline.is_stopping or self._is_debugging
                change = None if is_last else self._change(trial)
                self._parent.send("done", self._completed(trial, outcome), is_last or bool(change))
                if is_last or change:
                    return change
        return None

    def on_debugger(self) -> None:
        """Give the terminal to a debugger that starts, and all the time that it wants."""
        if self._project.settings.terminal:
            self._is_debugging = True
            self._deadline.move(inf)
            output.redirect(self._project.settings.terminal)

    def _listen(self) -> None:
        for kind, *details in self._parent:
            if kind == "jobs":
                self._add_orders(details)
            elif kind == "recall":
                self._parent.send("returned", self._drop_orders())
            else:
                self._proxy.on_answer(*details)
        self._add_orders([None])

    def _add_orders(self, orders: list[JobOrder | None]) -> None:
        with self._orders_changed:
            self._orders += orders
            self._orders_changed.notify()

    def _next_order(self) -> JobOrder | None:
        with self._orders_changed:
            self._orders_changed.wait_for(lambda: self._orders)
            return self._orders.popleft()

    def _drop_orders(self) -> int:
        with self._orders_changed:
            count = len(self._orders)
            self._orders.clear()
            return count

    def _sender(self, exits: ExitStack) -> Any:
        if self._project.settings.options.is_offline or not self._project.settings.is_remote:
            return self._proxy.send
        from agentbench.runner.live.sender import Sender

        exits.callback((sender := Sender()).close)
        return sender.send

    def _trial(self, order: JobOrder, services: Services) -> Trial:
        """Build the trial for an order. Raises UsageError if this worker cannot run the job."""
        suite, case, _, _, variant = order.key
        if not (loaded := self._project.cases.get((suite, case, variant))):
            raise UsageError(f"it does not find {suite} › {case}", hint="Was the suite edited meanwhile?")
        job = Job(loaded.entry, **order.fields)
        self._redactor.restores = not job.hides_secrets
        if self._project.settings.is_remote:
            case_cassettes.write_copies(job, order.cassettes)
            require_keys([job] if job.mode != "replay" else [])
        return (job.make_trial or Trial)(job, loaded, services)

    def _run(self, trial: Trial) -> Outcome:
        deadline, outcome = self._deadline, None
        if not self._keeps_state_of:
            self._project.files_read.latest.clear()
            self._project.state.restore_random()
        with routing(trial.channel):
            with suppress(Interrupted), deadline.holding(trial):
                outcome = trial.conclude(trial.run())
            if outcome is None or deadline.error:
                return trial.conclude(deadline.error, expired=True)
            if trial.job.then:
                with suppress(Interrupted), deadline.holding(trial):
                    deadline.move(trial.job.entry.timeout if trial.expectations.functions else inf)
                    outcome.extra = trial.job.then(trial, outcome.result)
        return outcome

    def _completed(self, trial: Trial, outcome: Outcome) -> Outcome:
        """Add what the process saw of the trial, and redact it all."""
        result, root = outcome.result, trial.job.entry.project.root
        if printed := output.take(self._output):
            result["output"] = printed
        if files := self._project.files_read.latest.copy():
            result["files_read"] = {_relative(file, root): digest(file) for file in sorted(files)}
        if (tools := trial.transcript.tools) != self._tools[0]:
            self._tools = tools, self._redactor.data(tools_of(tools))
        if outcome.extra is not None:  # it may be of any type, so the parent redacts what it shows of it
            self._parent.send("secrets", self._redactor.found_in(pickle.dumps(outcome.extra)))
        outcome.result, outcome.tools = self._redactor.data(result), self._tools[1]
        return outcome

    def _change(self, trial: Trial) -> str | None:
        if trial.case.suite.spec.keep_state:
            self._keeps_state_of = trial.case.suite.name
            return None
        if (fault := trial.channel.fault) and fault.kind == "refused":
            return "what a library may remember of a refused request"
        try:
            if self._loop.has_work_left():
                return "an asyncio task, which was still at work"
            return self._project.state.change()
        except (Exception, SystemExit):  # a doubt costs a new worker, and never a verdict
            return "something that could not be compared"


def export_telemetry(workspace: Workspace, exits: ExitStack) -> None:
    """Export the kernel's telemetry until `exits` closes, if the environment asks for that."""
    with own_traffic():
        exits.enter_context(telemetry.export_from_env(workspace.redactor))


def _relative(file: Path, root: Path) -> str:
    return Path(os.path.relpath(file, root)).as_posix()
