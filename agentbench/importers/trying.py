"""Runs the cases that an importer has just written, to see what they do."""

from pathlib import Path

from agentbench.runner import Harness, Options


def quiet_harness(file: Path, options: Options) -> Harness:
    """Return a harness for one suite, which drops what the project prints as it loads."""
    return Harness([file], options, lambda printed: None, owns_process=False)
