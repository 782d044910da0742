"""Opens a trial's cassettes for replay, and stores them after recording."""

import os
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cache
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

from agentbench.channels import Interaction, cassettes
from agentbench.errors import AGENTS_OWN, CaseError
from agentbench.files import relative_to, shown, write_whole
from agentbench.redaction import Redactor
from agentbench.results import BASE, Result
from agentbench.runner.jobs import Job, Outcome, Recording, TrialKey

if TYPE_CHECKING:
    from agentbench.channels.cassettes.prefix import Prefix

_PARTS = ("", "judge")


@dataclass(slots=True)
class CaseCassette:
    """One cassette of a trial. The judge has its own, so that editing a criterion re-records no agent."""

    root: Path  # of the project
    key: TrialKey
    redactor: Redactor
    is_needed: bool  # the fake model needs none, unless a tool is recorded
    part: str = ""
    suite_file: Path | None = None  # None for a Python test
    reuses: tuple[int, ...] = ()  # the interactions that a new recording plays back
    is_retry: bool = False

    @property
    def path(self) -> Path:
        return _path(self.root, self.key, self.part)

    def player(self, volatile: list[str]) -> "cassettes.Player":
        folder = cassettes.cassettes_folder(self.root)
        return cassettes.Player(cassettes.load(self.path), volatile, self.redactor, folder)

    def prefix(self, volatile: list[str]) -> "Prefix | None":
        from agentbench.channels.cassettes.prefix import Prefix

        old = cassettes.load(self.path) if self.reuses else None
        return Prefix(old, self.reuses, volatile, self.redactor) if old else None

    def recordings(self, interactions: list[Interaction], error: CaseError | None) -> list[Recording]:
        if not interactions and (error or not self.path.exists()):
            return []
        suite, case, model, trial, variant = self.key
        metadata = {"model": model, "suite": suite, "case": case, "trial": trial}
        if variant != BASE:
            metadata["variant"] = variant
        if self.is_retry:
            metadata["retried"] = True
        if self.part:
            metadata |= {"part": self.part, "format": 2}  # In format 1 the judge was asked differently.
        if self.suite_file:
            with suppress(ValueError):  # on Windows, the suite may lie on another drive
                metadata["file"] = relative_to(self.suite_file.resolve(), self.root)
        media: dict[str, bytes] = {}
        text = text_for(self.path, cassettes.Cassette(interactions, metadata), self.redactor, media)
        fills_a_gap = error is not None and error.kind in AGENTS_OWN
        return [Recording(self.path, text, error is None, fills_a_gap, media)]


def text_for(
    path: Path, cassette: "cassettes.Cassette", redactor: Redactor, media: dict[str, bytes] | None = None
) -> str:
    """Write a cassette so that it differs little from the one at this path."""
    old_text = ""
    with suppress(CaseError, RecursionError):  # a damaged cassette has no ids to keep
        if old := cassettes.load(path):
            from agentbench.channels.cassettes.stable_ids import with_old_ids

            old_text = path.read_text("utf-8")
            cassette = replace(cassette, interactions=with_old_ids(cassette.interactions, old.interactions))
    return cassettes.dumps(cassette, redactor, media, old_text)


def cassette_of(job: Job, redactor: Redactor, part: str = "") -> CaseCassette:
    root, file, reuses = job.entry.project.root, job.entry.suite.path, () if part else job.reuses
    return CaseCassette(root, job.cassette_key, redactor, job.has_cassette, part, file, reuses, job.is_retry)


def path_of(job: Job, part: str = "") -> Path:
    return _path(job.entry.project.root, job.cassette_key, part)


def _path(root: Path, key: TrialKey, part: str) -> Path:
    return cassettes.cassette_path(root, key.model, key.suite, key.case, key.trial, part, key.variant)


def fingerprint(job: Job, conversation: str | None = None) -> str:
    """Return a digest of the cassettes that a replay reads. Pass the conversation's if it is known."""
    judge = _digest(path_of(job, "judge")) if job.entry.helpers else ""
    return (_digest(path_of(job)) if conversation is None else conversation) + judge


def _digest(path: Path) -> str:
    with suppress(CaseError):
        return cassette.digest if (cassette := cassettes.load(path)) else ""
    return "unreadable"


def copies(job: Job) -> list[bytes | None]:
    """Read a job's cassettes for a worker on another machine."""
    paths = [path_of(job, part) for part in _PARTS if job.has_cassette and job.mode != "live"]
    return [path.read_bytes() if path.is_file() else None for path in paths]


def write_copies(job: Job, contents: list[bytes | None]) -> None:
    for part, content in zip(_PARTS, contents, strict=False):
        (path := path_of(job, part)).unlink(missing_ok=True)
        if content is not None:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)


def with_local_paths(job: Job, recordings: list[Recording]) -> list[Recording]:
    """Point the recordings that came from another machine at this one's files."""
    return [replace(r, path=path_of(job, _PARTS[r.path.name.endswith(".judge.json")])) for r in recordings]


@cache
def side_folder(root: Path, command: str) -> Path:
    """Name a folder for `store`, for a command that has no run folder. It is made only when needed."""
    return root / f"reports/{command}_{datetime.now():%Y-%m-%d_%H-%M-%S}_{os.getpid()}"


def store(outcome: Outcome, root: Path, run_folder: Path) -> None:
    """Write a trial's recordings. Replaced cassettes and unusable recordings go to the run's folder."""
    result = outcome.result
    for recording in outcome.recordings:
        path, name = recording.path, recording.path.relative_to(root / "cassettes")
        if recording.is_whole or (recording.fills_a_gap and not path.exists()):
            try:
                if path.exists():
                    _write_new(run_folder / "replaced" / name, path.read_bytes())
                write_recording(recording, root)
                continue
            except OSError as error:
                _fail_to_write(result, path, error)
        try:
            aside = _write_new(run_folder / "set-aside" / name, recording.text)
            for digest, content in recording.media.items():
                write_whole(run_folder / "set-aside/_media" / digest, content)
            result.setdefault("notes", []).append(f"The recording was set aside in {shown(aside)}.")
        except OSError as error:
            _fail_to_write(result, path, error)


def write_recording(recording: Recording, root: Path) -> None:
    from agentbench.channels.cassettes.media import MEDIA_FOLDER

    for digest, content in recording.media.items():
        if not (file := root / MEDIA_FOLDER / digest).exists():
            write_whole(file, content)
    write_whole(recording.path, recording.text)


def _write_new(path: Path, content: str | bytes) -> Path:
    """Write beside any file of this name, since a resumed run may keep a second version of a cassette."""
    numbered = (path if n == 1 else path.with_stem(f"{path.stem}~{n}") for n in count(1))
    path = next(free for free in numbered if not free.exists())
    write_whole(path, content)
    return path


def _fail_to_write(result: Result, path: Path, error: OSError) -> None:
    blocked = f" ({shown(error.filename)})" if error.filename else ""
    result["verdict"], result["error"] = "error", f"cannot write {shown(path)}: {error.strerror}{blocked}"
    result["error_info"] = {"kind": "storage", "detail": "", "hint": "", "turn": None}
