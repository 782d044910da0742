"""Loads suites and reports errors for the commands."""

import gc
import os
import sys
from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from agentbench.config import suite_files
from agentbench.errors import AgentbenchError, UsageError
from agentbench.files import shown
from agentbench.redaction import Redactor
from agentbench.reporting.text import Paint, safe
from agentbench.results import BASE

if TYPE_CHECKING:
    from agentbench.runner import Entry, Harness, Options, Selection

redactors: list[Redactor] = []  # those of this process's projects, which know their `.env`


@contextmanager
def loaded(
    paths: Sequence[Path], options: "Options", needed_later: Sequence[str] = ()
) -> Iterator[tuple["Harness", list["Entry"]]]:
    """Yield a harness, and the valid cases under these paths. The modules `needed_later` load meanwhile."""
    from agentbench.runner import Harness
    from agentbench.runner.harness import import_meanwhile
    from agentbench.runner.planning.selection import require_variants

    files = suite_files(paths)
    with Harness(files, options, say_printed, owns_process=True) as harness:
        redactors.append(harness.redactor)
        import_meanwhile(needed_later)
        entries = harness.load(files)
        require_variants(options.variants, {entry.variant for entry in entries}, files)
        for name in options.variants:
            if (have := len({e.suite for e in entries if e.variant == name})) < len(files) and name != BASE:
                say_printed(
                    f"The variant `{name}` runs in {have:,} of {len(files):,} suites. The others lack it.\n"
                )
        gc.freeze()
        gc.enable()
        yield harness, entries


def selection_of(args: Namespace) -> "Selection":
    from agentbench.runner import Selection

    return Selection(
        args.model,
        args.k,
        args.tag,
        shard=args.shard,
        excluded_tags=args.exclude_tag,
        sample=args.sample,
        case=args.case,
    )


def say_printed(text: str) -> None:
    """Pass on what the user's code printed outside of any case."""
    sys.stderr.write(safe(_redacted(text)))


def complain(error: AgentbenchError | OSError) -> None:
    from agentbench.reporting.failures import explain_usage

    if isinstance(error, OSError):
        error = UsageError(f"{shown(error.filename)}: {error.strerror}" if error.filename else str(error))
    sys.stderr.write(_redacted(explain_usage(error, Paint(sys.stderr))))
    if os.environ.get("GITHUB_ACTIONS"):
        from agentbench.reporting.github import annotate_usage

        sys.stderr.write(annotate_usage(error, _redacted))


def _redacted(text: str) -> str:
    for redactor in redactors or [Redactor(os.environ)]:
        text = redactor.text(text)
    return text
