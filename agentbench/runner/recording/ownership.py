"""Keeps a suite from recording over the cassettes of another suite with the same name."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from agentbench.channels import cassettes
from agentbench.errors import CaseError, UsageError
from agentbench.files import shown
from agentbench.runner.jobs import Job
from agentbench.runner.recording.case_cassettes import path_of
from agentbench.runner.recording.suite_search import FoundSuite, possible_suites, read_suites


def require_own_cassettes(jobs: Iterable[Job]) -> None:
    """Raise UsageError if recording these jobs would replace a cassette that another suite may use.

    A cassette names the file that it was recorded from. If that is not this suite's, the suite has either
    moved, or there is another one.
    """
    suites_in = cache(_suites_in)
    for job, path in _to_be_replaced(jobs):
        root, own, (suite, case, *_) = job.entry.project.root, job.entry.suite.path.resolve(), job.key
        origin = _recorded_from(path, root)
        if origin == own:
            continue
        for other in suites_in(root, origin):
            is_origin = other.path.resolve() == origin
            may_use_it = other.may_have(suite, case) if other.name else is_origin
            if may_use_it and not (other.path.exists() and other.path.samefile(own)):
                raise UsageError(
                    f"{shown(own)} would replace the cassettes of {shown(other.path)}: "
                    f"both are named `{suite}`",
                    hint=f"Give {shown(own) if is_origin else 'the newer one'} another `name:`.",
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


def _suites_in(root: Path, origin: Path | None) -> list[FoundSuite]:
    files = [origin] if origin and origin.exists() else []
    return read_suites([*files, *possible_suites(root, (), on_error=lambda _: None)])
