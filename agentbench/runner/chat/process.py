"""Prepares the `chat` command's own process to run the user's code. A single case needs no workers."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from agentbench.agents import CaseLoop
from agentbench.documents import Reader
from agentbench.intercept import guard_process, watch_secrets
from agentbench.runner.live.limits import Limits
from agentbench.runner.live.sender import Sender
from agentbench.runner.options import Options
from agentbench.runner.planning.loading import Loader
from agentbench.runner.trials.trial import Services
from agentbench.runner.workers import output
from agentbench.runner.workers.ending import run_exit_handlers, unlock_files
from agentbench.runner.workers.forking import open_descriptors
from agentbench.runner.workers.worker import export_telemetry
from agentbench.runner.workspace import Workspace
from agentbench.suite import Problems, load_suite


class ChatProcess:
    """While it is open, output is held back until `printed` is called. `screen` is the terminal."""

    def __init__(self, file: Path, variants: Sequence[str] = ()) -> None:
        self._suite_file = file
        self._workspace = workspace = Workspace([file])
        self.redactor = workspace.redactor
        self.loader = Loader(workspace, {}, Options(variants=tuple(variants)))
        self._terminal, self._file = [os.dup(descriptor) for descriptor in range(3)], output.output_file()
        self.screen = open(self._terminal[1], "w", encoding=sys.stdout.encoding, errors="backslashreplace")  # noqa: PTH123, SIM115

    @contextmanager
    def open(self, model: str | None) -> Iterator[Services]:
        workspace = self._workspace
        watch_secrets(workspace.redactor)
        guard_process(workspace.projects[workspace.root].hosts)
        with ExitStack() as exits:
            exits.enter_context(workspace.environment(offline=self._is_faked(model)))
            export_telemetry(workspace, exits)
            exits.callback(output.redirect, self._terminal)
            output.capture_into(self._file.fileno())
            exits.callback(lambda: os.write(self._terminal[2], self.printed().encode(errors="replace")))
            exits.callback(unlock_files, ours := open_descriptors())  # for the run of `--save`
            exits.callback(run_exit_handlers, ours)
            exits.callback((sender := Sender()).close)
            yield Services(self.redactor, CaseLoop(), Limits(), sender.send)

    def _is_faked(self, model: str | None) -> bool:
        """Say whether the fake answers an outside agent, whose SDK then needs no cloud credentials."""
        spec = load_suite(self._suite_file, Reader(), Problems()).spec
        is_outside = isinstance(spec.agent, dict) and {"python", "factory"} & spec.agent.keys()
        return bool(is_outside) and (model or spec.model[0]) == "fake"

    @contextmanager
    def at_the_terminal(self) -> Iterator[None]:
        """Give the standard streams back for the block, to read a line."""
        output.redirect(self._terminal)
        try:
            yield
        finally:
            output.capture_into(self._file.fileno())

    def printed(self) -> str:
        return self.redactor.text(output.take(self._file.fileno()))
