"""What the parent tells each process that it starts."""

from dataclasses import dataclass, field
from pathlib import Path

from agentbench import __version__


@dataclass(frozen=True, slots=True)
class WorkerSettings:
    files: list[Path]  # suites, by which the projects are found
    offline: bool = True  # no trial of the run goes live, so the system may confine the process
    has_budget: bool = False  # so a live trial has to ask whether it may start
    timeout: float | None = None  # in place of each case's own
    variants: tuple[str, ...] = ()  # to load in place of each suite's own agent
    needs_checks: bool = True  # a case without any is invalid
    checks_logs: bool = False  # only each suite's rules are loaded, as one case
    only_hosts: tuple[str, ...] | None = None  # in place of all the hosts that the project names
    exports_telemetry: bool = False
    is_remote: bool = False  # it has keys of its own, and sends the kernel's live requests itself
    terminal: list[int] = field(default_factory=list)  # the parent's stdin, stdout and stderr, for a debugger
    coverage: dict[str, object] | None = None  # the options of coverage.py, if it measures the parent
    version: str = __version__
