"""What the parent tells each process that it starts."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from agentbench import __version__
from agentbench.runner.options import Options


class WorkerSettings(NamedTuple):
    files: list[Path]  # suites, by which the projects are found
    options: Options
    exports_telemetry: bool = False
    is_remote: bool = False  # it has keys of its own, and sends the kernel's live requests itself
    terminal: Sequence[int] = ()  # the parent's stdin, stdout and stderr, for a debugger
    coverage: dict[str, object] | None = None  # the options of coverage.py, if it measures the parent
    version: str = __version__
