"""A trial's cassettes: opened for replay, and stored after recording."""

from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from agentbench.channels.cassettes import Cassette, Interaction, Player, cassette_path, dumps, load
from agentbench.errors import AGENTS_OWN, CaseError
from agentbench.files import shown, write_whole
from agentbench.redaction import Redactor
from agentbench.runner.jobs import Job, Outcome, Recording, TrialKey

_PARTS = ("", "judge")


@dataclass(slots=True)
class CaseCassette:
    """One cassette of a trial. The judge has its own, so that editing a criterion re-records no agent."""

    root: Path  # of the project
    key: TrialKey
    redactor: Redactor
    is_needed: bool  # the fake model needs none, unless a tool is recorded
    part: str = ""

    @property
    def path(self) -> Path:
        suite, case, model, trial = self.key
        return cassette_path(self.root, model, suite, case, trial, self.part)

    def player(self, volatile: list[str]) -> Player:
        return Player(load(self.path) if self.is_needed else None, volatile, self.redactor)

    def recordings(self, interactions: list[Interaction], error: CaseError | None) -> list[Recording]:
        if not interactions and (error or not self.path.exists()):
            return []
        suite, case, model, trial = self.key
        metadata = {"model": model, "suite": suite, "case": case, "trial": trial}
        if self.part:
            metadata["part"] = self.part
        text = dumps(Cassette(interactions, metadata), self.redactor)
        return [Recording(self.path, text, error is None, error is not None and error.kind in AGENTS_OWN)]


def cassette_of(job: Job, redactor: Redactor, part: str = "") -> CaseCassette:
    return CaseCassette(job.entry.project.root, job.key, redactor, job.has_cassette, part)


def path_of(job: Job, part: str = "") -> Path:
    suite, case, model, trial = job.key
    return cassette_path(job.entry.project.root, model, suite, case, trial, part)


def fingerprint(job: Job, conversation: str | None = None) -> str:
    """Of all that a replay reads. The conversation's digest is passed where it is known."""
    judge = _digest(path_of(job, "judge")) if job.entry.helpers else ""
    return (_digest(path_of(job)) if conversation is None else conversation) + judge


def _digest(path: Path) -> str:
    with suppress(CaseError):
        return cassette.digest if (cassette := load(path)) else ""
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


def store(outcome: Outcome, root: Path, aside: Path) -> None:
    """A recording that ended in an error replaces nothing."""
    result = outcome.result
    for recording in outcome.recordings:
        path = recording.path
        if not (recording.is_whole or (recording.fills_a_gap and not path.exists())):
            path = aside / path.relative_to(root / "cassettes")
            result.setdefault("notes", []).append(f"The recording was set aside in {shown(path)}.")
        try:
            write_whole(path, recording.text)
        except OSError as error:
            result["verdict"], result["error"] = "error", f"cannot write {shown(path)}: {error.strerror}"
            result["error_info"] = {"kind": "storage", "detail": "", "hint": "", "turn": None}
