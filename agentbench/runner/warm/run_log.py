"""Carries what a run used to `--watch`. Its processes append to a file as they go, since they may die."""

import os
import pickle
from contextlib import suppress
from dataclasses import dataclass, field
from hashlib import shake_256
from pathlib import Path

from agentbench.channels import Hosts


@dataclass(frozen=True, slots=True)
class LibraryImport:
    """A library's module, and the environment and working folder in which it was first imported."""

    module: str
    environment: dict[str, str]
    folder: str
    step: int  # how many of `ProjectImport.steps` came before it


@dataclass(frozen=True, slots=True)
class ProjectImport:
    """How the project was imported."""

    hosts: list[Hosts]  # of each project, the main one first
    service_ports: frozenset[int]
    environment: dict[str, str]  # before the import
    steps: list[object]  # all that the project did which could bear on how a library loads
    library_variables: dict[str, str | None]  # those that libraries set or removed as they loaded


@dataclass(slots=True)
class RunLog:
    project: ProjectImport | None = None  # None until the project has been imported without an error
    imports: list[LibraryImport] = field(default_factory=list)
    models: list[tuple[str, str]] = field(default_factory=list)  # the pydantic models that were built
    # From this step of its import on, the project has changed a library, so later ones must load afresh.
    changed_at: int | None = None
    read: set[Path] = field(default_factory=set)
    written: set[Path] = field(default_factory=set)


@dataclass(frozen=True, slots=True)
class LogFile:
    """Its entries are encrypted, since they hold the environment and a killed watcher leaves the file."""

    path: Path
    key: str = field(default_factory=lambda: os.urandom(32).hex())  # it is only ever in memory

    def __str__(self) -> str:
        return f"{self.key}:{self.path}"

    @classmethod
    def parse(cls, text: str) -> "LogFile":
        key, _, path = text.partition(":")
        return cls(Path(path), key)

    @property
    def imported_marker(self) -> Path:
        """The file that exists once the project's import has ended."""
        return self.path.with_suffix(".imported")

    def append(self, entry: RunLog) -> None:
        nonce = os.urandom(16)
        with suppress(OSError), self.path.open("ab", buffering=0) as file:
            file.write(pickle.dumps((nonce, self._cipher(nonce, pickle.dumps(entry)))))

    def move_into(self, log: RunLog) -> None:
        """Add the file's entries to the log, and delete the file."""
        with suppress(OSError, EOFError, pickle.UnpicklingError), self.path.open("rb") as file:
            while entry := pickle.loads(self._cipher(*pickle.load(file))):
                log.project = log.project or entry.project
                log.changed_at = log.changed_at if entry.changed_at is None else entry.changed_at
                log.imports += entry.imports
                log.models += entry.models
                log.read |= entry.read
                log.written |= entry.written
        self.path.unlink(missing_ok=True)

    def _cipher(self, nonce: bytes, data: bytes) -> bytes:
        """Encrypt or decrypt, which are the same: XOR with a stream that only the key gives."""
        stream = shake_256(self.key.encode() + nonce).digest(len(data))
        return (int.from_bytes(data) ^ int.from_bytes(stream)).to_bytes(len(data))
