"""Makes a run's folder before anything loads, so that a run that is killed at once can be resumed."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def claimed(out: Path | None) -> Iterator[None]:
    """Make the folder if it is new, and remove it after the block if it is still empty."""
    new = out.absolute() if out and not out.exists() else None
    if new:
        with suppress(OSError):  # the journal will say what is wrong
            new.mkdir(parents=True)
    try:
        yield
    finally:
        if new:
            with suppress(OSError):  # it stays unless it is empty
                new.rmdir()
