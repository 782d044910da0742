"""The options of a run, and the interface through which it reports its progress."""

from pathlib import Path
from typing import NamedTuple, Protocol

from agentbench.results import Result
from agentbench.runner.recording.modes import RunMode


class Options(NamedTuple):
    mode: RunMode = "replay"
    variants: tuple[str, ...] = ()  # in place of each suite's own agent
    needs_checks: bool = True  # a case without any is invalid
    ignores_skip: bool = False  # a case runs even if it or its suite has `skip`
    checks_logs: bool = False  # only each suite's rules are loaded, as one case
    only_hosts: tuple[str, ...] | None = None  # in place of all the hosts that the project names
    jobs: int | None = None  # trials at once, each in a process of its own
    timeout: float | None = None  # in place of each case's own
    debuggable: bool = False  # a debugger in a case may use the terminal
    dask: str | None = None  # a scheduler's address
    per_minute: float | None = None
    max_tokens: int | None = None
    max_cost: float | None = None
    first_failure: bool = False
    out: Path | None = None
    resume: bool = False  # go on in `out`
    baseline: Path | None = None
    until_decided: bool = False
    margin: float | None = None
    fail_on: str | None = None  # the verdict of a comparison that fails the run, in place of single failures

    @property
    def is_offline(self) -> bool:
        """Whether no trial of the run goes live, so that the system may confine its processes."""
        return self.mode == "replay"


class Progress(Protocol):
    def start(self, trials: int, done: int) -> None: ...

    def add(self, result: Result) -> None: ...

    def note(self, text: str) -> None: ...
