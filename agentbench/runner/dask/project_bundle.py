"""Packs what a worker on another machine needs of a project, and nothing secret."""

import io
import os
import sys
import tarfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from agentbench import refs
from agentbench.errors import UsageError
from agentbench.files import shown
from agentbench.runner.dask.data_files import DataFiles
from agentbench.runner.dask.secret_files import is_secret
from agentbench.runner.jobs import Entry
from agentbench.runner.workers.settings import WorkerSettings

if TYPE_CHECKING:
    from agentbench.runner.harness import Harness

_SETTINGS = ("agentbench.toml", "pyproject.toml")
_MOST_NAMED = 8


@dataclass(frozen=True, slots=True)
class ProjectBundle:
    """A packed project. Each path in it is the same as on this machine, without its first slash."""

    archive: bytes
    folder: str  # to work in
    path: list[str]  # to import from
    settings: WorkerSettings  # whose files are relative to `folder`


def pack(harness: "Harness", entries: list[Entry], note: Callable[[str], None]) -> ProjectBundle:
    """Pack the project. Raises UsageError if a file that the workers need holds a secret."""
    suites = [path.resolve() for path in dict.fromkeys(entry.suite.path for entry in entries)]
    # A root without a settings file is merely the working folder, which may be anything.
    roots = [
        root for root in harness.workspace.projects if any((root / name).is_file() for name in _SETTINGS)
    ]
    folders = [*dict.fromkeys(suite.parent for suite in suites)]
    homes = [*harness.workspace.projects, *folders]
    needed = {*suites, *_needed(harness, roots, homes, entries)}
    for file in sorted(needed):
        if is_secret(file, harness.redactor, is_suite=file in suites) or _has_a_password(file, harness):
            message = f"the workers need {shown(file)}, but it holds a secret, which never travels"
            raise UsageError(message, hint="Read it from a variable instead, and set that on the workers.")
    data = DataFiles(needed, roots, harness.redactor)
    archive = _archive({*needed, *data.files([*folders, *roots])})
    if left := data.left_out:
        more = f" and {len(left) - _MOST_NAMED:,} more" if len(left) > _MOST_NAMED else ""
        note(f"Not sent to the cluster: {', '.join(left[:_MOST_NAMED])}{more}.")
    imports_from = [folder for folder in sys.path if refs.is_users(folder)]
    path = [_unanchored(folder) for folder in _within(homes, imports_from)]
    from_here = [Path(os.path.relpath(suite)) for suite in suites]
    settings = harness.settings._replace(files=from_here, is_remote=True, terminal=(), coverage=None)
    return ProjectBundle(archive, _unanchored(Path.cwd()), path, settings)


def _needed(harness: "Harness", roots: list[Path], homes: list[Path], entries: list[Entry]) -> Iterator[Path]:
    """Yield what loading read and imported, less the libraries, which workers have installed."""
    read, sources, path = harness.launcher.ask("inspect")
    added = [Path(folder).resolve() for folder in path if folder not in sys.path]
    programs = [file for agent in {entry.agent for entry in entries} for file in agent.code_files]
    files = [*read, *(root / name for root in roots for name in _SETTINGS)]
    files += _within([*homes, *added], [*sources, *programs])
    return (file.resolve() for file in files if os.path.isfile(file))  # noqa: PTH113 - it never raises


def _within(folders: list[Path], paths: Iterable[str | Path]) -> list[Path]:
    resolved = (Path(path).resolve() for path in paths)
    return [path for path in resolved if any(map(path.is_relative_to, folders))]


def _has_a_password(file: Path, harness: "Harness") -> bool:
    project = harness.workspace.projects.get(file.parent) if file.name in _SETTINGS else None
    urls = [alias.base_url or "" for alias in project.settings.models.values()] if project else []
    return any(harness.redactor.url(url) != url for url in urls)


def _archive(files: set[Path]) -> bytes:
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w:gz", compresslevel=1, dereference=True) as tar:
        for file in sorted(files):
            tar.add(file, _unanchored(file))
    return archive.getvalue()


def _unanchored(path: Path) -> str:
    return path.relative_to(path.anchor).as_posix()
