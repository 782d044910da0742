"""The one harness: the command line, pytest and workers all run their trials through it."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from typing import Self

from agentbench.agents import EventLoop
from agentbench.config import find_root
from agentbench.intercept import dummy_keys, own_traffic, routing
from agentbench.kernel import telemetry
from agentbench.redaction import Redactor
from agentbench.runner.jobs import Entry, Job
from agentbench.runner.live.network import Network
from agentbench.runner.planning.loading import idle_channel, load_entries
from agentbench.runner.project import Project
from agentbench.runner.scheduler import Scheduler, Sink
from agentbench.runner.services import Services
from agentbench.runner.trials import printing


class Harness:
    """Serves the projects that these suite files belong to. `exclusive` says that the process is ours."""

    def __init__(self, files: Sequence[Path], *, exclusive: bool, timeout: float | None = None) -> None:
        self._root_of, self._exclusive = cache(find_root), exclusive
        roots = dict.fromkeys(self._root_of(file.parent) for file in files) or [find_root(Path.cwd())]
        self.projects = {root: Project(root) for root in roots}
        self.redactor = _redactor(list(self.projects.values()))
        self.services = Services(self.redactor, Network(), EventLoop(), timeout)
        self.import_output = printing.Printed()
        self._exits = ExitStack()
        self.abandoned = False  # a thread that runs the user's code may never end

    def __enter__(self) -> Self:
        if self._exclusive:  # in another's process, telemetry is theirs to set up
            with _laid_over(self.projects[self.root].dotenv), own_traffic():
                self._exits.enter_context(telemetry.export_from_env(self.redactor))
        return self

    def __exit__(self, *_: object) -> None:
        self.services.network.close()
        self.services.loop.close()
        with own_traffic():
            self._exits.close()

    @property
    def root(self) -> Path:
        return next(iter(self.projects))

    def load(self, files: Sequence[Path]) -> list[Entry]:
        """Imports the user's code. Raises InvalidInputError with all that is wrong."""
        with self.active(), printing.into(self.import_output):
            return load_entries(files, lambda file: self.projects[self._root_of(file.parent)])

    def run(self, jobs: Iterable[Job], sink: Sink, concurrency: int = 1) -> None:
        scheduler = Scheduler(jobs, self.services, concurrency, sink)
        try:
            with self.active():
                scheduler.run()
        finally:
            self.abandoned = self.abandoned or scheduler.abandoned

    @contextmanager
    def active(self) -> Iterator[None]:
        """What the user's code needs around it. Outside this block the process is as it was."""
        with (
            self.environment(),
            routing(idle_channel(self.projects[self.root])),
            printing.switching(self.redactor),
        ):
            yield

    @contextmanager
    def environment(self) -> Iterator[None]:
        """The project's `.env`, and dummy keys where there are none. One project's is not for another."""
        dotenv = self.projects[self.root].dotenv if len(self.projects) == 1 else {}
        with _laid_over(dotenv), dummy_keys():
            yield


def _redactor(projects: list[Project]) -> Redactor:
    aliases = [alias for project in projects for alias in project.settings.models.values()]
    env: dict[str, str] = {}
    for number, project in enumerate(projects):
        env |= {
            f"{name}_{number}" if env.get(name, value) != value else name: value
            for name, value in project.env.items()
        }
    redactor = Redactor(env, also=[alias.api_key_env for alias in aliases if alias.api_key_env])
    for alias in aliases:
        redactor.url(alias.base_url or "")  # which learns a password or a key in it
    return redactor


@contextmanager
def _laid_over(variables: Mapping[str, str]) -> Iterator[None]:
    added = [name for name in variables if name not in os.environ]
    os.environ.update({name: variables[name] for name in added})
    try:
        yield
    finally:
        for name in added:
            os.environ.pop(name, None)
