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

    files = suite_files(paths)
    with Harness(files, exclusive=True, timeout=timeout) as harness:
        _redactors.append(harness.redactor)
        try:
            entries = harness.load(files)
        finally:
            sys.stderr.write(safe(harness.redactor.text(str(harness.import_output))))
        gc.freeze()
        gc.enable()
        yield harness, entries


def complain(error: AgentbenchError | OSError) -> None:
    if isinstance(error, OSError):
        error = UsageError(f"{shown(error.filename)}: {error.strerror}" if error.filename else str(error))
    text = explain_usage(error, Paint(sys.stderr))
    for redactor in _redactors or [Redactor(os.environ)]:
        text = redactor.text(text)
    sys.stderr.write(text)


def leave(harness: "Harness", code: int) -> int:
    """Python would wait at exit for a thread of the user's that a deadline or Ctrl-C has given up on."""
    if harness.abandoned:
        import atexit

        atexit._run_exitfuncs()
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(code)
    return code
