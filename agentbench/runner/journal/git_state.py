"""Asks git which commit a run is of. It answers in the background, so that the run does not wait."""

import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

from agentbench.results import GitState

_STATUS = ["git", "--no-optional-locks", "status", "--porcelain=v2", "--branch", "--untracked-files=no"]
_MOST_SECONDS = 5


@contextmanager
def asking_git(root: Path) -> Iterator[Callable[[], GitState | None]]:
    """Yield a function that waits for the answer. It gives None without git, a repository or a commit."""
    process = None
    if any((folder / ".git").exists() for folder in (root, *root.parents)):
        with suppress(OSError):
            quiet = subprocess.DEVNULL
            process = subprocess.Popen(_STATUS, cwd=root, stdin=quiet, stdout=subprocess.PIPE, stderr=quiet)
    if process is None:
        yield lambda: None
        return
    with process:
        try:
            yield cache(lambda: _answer(process))
        finally:
            process.kill()


def _answer(process: "subprocess.Popen[bytes]") -> GitState | None:
    try:
        lines = process.communicate(timeout=_MOST_SECONDS)[0].decode(errors="replace").splitlines()
    except subprocess.TimeoutExpired:
        return None
    headers = dict(line[2:].split(" ", 1) for line in lines if line.startswith("# "))
    commit, branch = headers.get("branch.oid", "(initial)"), headers.get("branch.head")
    if process.returncode or commit == "(initial)":
        return None
    return {
        "commit": commit,
        "branch": None if branch == "(detached)" else branch,
        "dirty": len(lines) > len(headers),
    }
