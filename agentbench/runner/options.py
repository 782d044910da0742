"""How a run is to go, and who hears of it."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from agentbench.results import Result
from agentbench.runner.recording.modes import RunMode


@dataclass(frozen=True, slots=True)
class Options:
    mode: RunMode = "replay"
    concurrency: int | None = None
    workers: int | None = None
    dask: str | None = None  # a scheduler's address
    per_minute: float | None = None
    max_tokens: int | None = None
    max_cost: float | None = None
    first_failure: bool = False
    out: Path | None = None
    resume: bool = False  # go on in `out`
    baseline: Path | None = None

    def at_once(self, processes: int = 1) -> int:
        """How many trials, in all the processes together."""
        return processes


class Progress(Protocol):
    def start(self, trials: int, done: int) -> None: ...

    def going_live(self, models: Mapping[str, int]) -> None: ...

    def add(self, result: Result) -> None: ...

    def note(self, text: str) -> None: ...
