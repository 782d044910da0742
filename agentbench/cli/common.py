"""What several commands do alike."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from agentbench.errors import AgentbenchError, UsageError
from agentbench.files import shown
from agentbench.redaction import Redactor
from agentbench.reporting.failures import explain_usage
from agentbench.reporting.text import Paint, safe

if TYPE_CHECKING:
    from agentbench.runner import Entry, Harness

_redactors: list[Redactor] = []  # those of this process's projects, which know their `.env`


@contextmanager
def loaded(paths: Sequence[Path], timeout: float | None = None) -> Iterator[tuple["Harness", list["Entry"]]]:
    """A harness, and the valid cases under these paths."""
    import gc

    from agentbench.runner import Harness, suite_files

    # pydantic would search every installed package for plugins, which observe and never change a verdict.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    files = suite_files(paths)
    with Harness(files, exclusive=True, timeout=timeout) as harness:
        _redactors.append(harness.redactor)
        try:
            entries = harness.load(files)
        finally:
            sys.stderr.write(safe(harness.redactor.text(str(harness.import_output))))
        gc.freeze()
        gc.set_threshold(20_000)  # a case's objects mostly go as soon as it ends
        gc.enable()
        yield harness, entries


def complain(error: AgentbenchError | OSError) -> None:
    if isinstance(error, OSError):
        error = UsageError(f"{shown(error.filename)}: {error.strerror}" if error.filename else str(error))
    sys.stderr.write(_redacted(explain_usage(error, Paint(sys.stderr))))
    if os.environ.get("GITHUB_ACTIONS"):
        from agentbench.reporting.github import annotate_usage

        sys.stderr.write(annotate_usage(error, _redacted))


def _redacted(text: str) -> str:
    for redactor in _redactors or [Redactor(os.environ)]:
        text = redactor.text(text)
    return text


def leave(harness: "Harness", code: int) -> int:
    if harness.abandoned:
        from agentbench.runner.deadlines import exit_now

        exit_now(code)
    return code
