"""What a run's processes tell `--watch`. They append it to a file as they go, since they may be killed."""

import pickle
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from agentbench.channels import Hosts


@dataclass(frozen=True, slots=True)
class LibraryImport:
    """A library's module, and the environment and working folder in which it was first imported."""

    module: str
    environment: dict[str, str]
    folder: str


@dataclass(frozen=True, slots=True)
class ProjectImport:
    """How the project was imported."""

    hosts: list[Hosts]  # of each project, the main one first
    environment: dict[str, str]  # before the import
    steps: list[object]  # all that the project did which could bear on how a library loads
    library_variables: dict[str, str | None]  # those that libraries set or removed as they loaded


@dataclass(slots=True)
class RunLog:
    project: ProjectImport | None = None  # None until the project has been imported without an error
    imports: list[LibraryImport] = field(default_factory=list)
    models: list[tuple[str, str]] = field(default_factory=list)  # the pydantic models that were built
    read: set[Path] = field(default_factory=set)
    written: set[Path] = field(default_factory=set)

    def append_to(self, file: Path) -> None:
        with suppress(OSError), file.open("ab", buffering=0) as log:
            log.write(pickle.dumps(self))

    def take_from(self, file: Path) -> None:
        """Add the file's entries and delete it, since the environment in it may hold keys."""
        with suppress(OSError, EOFError, pickle.UnpicklingError), file.open("rb") as log:
            while entry := pickle.load(log):
                self.project = self.project or entry.project
                self.imports += entry.imports
                self.models += entry.models
                self.read |= entry.read
                self.written |= entry.written
        file.unlink(missing_ok=True)


def imported_marker(log: Path) -> Path:
    """Return the file that exists once the project's import has ended."""
    return log.with_suffix(".imported")
