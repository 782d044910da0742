"""Keeps a suite from recording over the cassettes of another suite with the same name."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from agentbench.channels import cassettes
from agentbench.errors import CaseError, UsageError
from agentbench.files import shown
from agentbench.runner.jobs import Job
from agentbench.runner.recording.case_cassettes import path_of

if TYPE_CHECKING:
    from agentbench.runner.recording.suite_search import FoundSuite


class Ownership:
    """Reads a project's suites at most once in a run, and only if a cassette is from another file."""

    def __init__(self) -> None:
        self._suites_in, self._suite_at = cache(_suites_in), cache(_suite_at)

    def require(self, jobs: Iterable[Job]) -> None:
        """Raise UsageError if recording these jobs would replace a cassette that another suite may use.

        A cassette names the file that it was recorded from. If that is not this suite's, the suite has
        either moved, or there is another one.
        """
        for job, path in _to_be_replaced(jobs):
            root, own, (suite, case, *_) = job.entry.project.root, job.entry.suite.path.resolve(), job.key
            origin = _recorded_from(path, root)
            if origin == own:
                continue
            first = self._suite_at(origin) if origin and origin.exists() else None
            if first and (not first.name or first.may_have(suite, case)):
                _require_same(own, first.path, suite, to_rename=shown(own))
            for other in self._suites_in(root):
                if other.name and other.may_have(suite, case):
                    _require_same(own, other.path, suite, to_rename="the newer one")


def _require_same(own: Path, other: Path, suite: str, to_rename: str) -> None:
    if not (other.exists() and other.samefile(own)):
        raise UsageError(
            f"{shown(own)} would replace the cassettes of {shown(other)}: both are named `{suite}`",
            hint=f"Give {to_rename} another `name:`.",
        )


def _to_be_replaced(jobs: Iterable[Job]) -> Iterator[tuple[Job, Path]]:
    for job in jobs:
        if job.mode != "live" and job.has_cassette and not job.entry.skip:
            yield from ((job, path) for path in (path_of(job), path_of(job, "judge")) if path.exists())


def _recorded_from(path: Path, root: Path) -> Path | None:
    with suppress(CaseError):
        if (cassette := cassettes.load(path)) and "file" in cassette.metadata:
            return (root / str(cassette.metadata["file"])).resolve()
    return None


def _suites_in(root: Path) -> list["FoundSuite"]:
    from agentbench.runner.recording.suite_search import possible_suites, read_suites

    return read_suites(possible_suites(root, (), on_error=lambda _: None))


def _suite_at(file: Path) -> "FoundSuite":
    from agentbench.runner.recording.suite_search import read_suites

    return read_suites([file])[0]
