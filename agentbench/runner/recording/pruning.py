"""Cassettes whose cases are gone from the whole project."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from agentbench.channels.cassettes import cassette_path, survey
from agentbench.config import find_root, load_settings
from agentbench.documents import Reader
from agentbench.errors import UsageError
from agentbench.suite import Problems, cases_of, find_suites, load_suite

_NOT_THE_USERS = {"node_modules", "site-packages", "__pycache__", ".git"}


def orphans(root: Path, named: Sequence[Path] = ()) -> list[Path]:
    """Raises UsageError while a suite is invalid, since its cases cannot be told from gone ones."""
    folders = [root / folder for folder in load_settings(root).suites if (root / folder).exists()]
    certain = find_suites([*folders, *(path for path in named if path.resolve() != root.resolve())])
    reader, problems = Reader(), Problems()
    cases = set()
    for file in dict.fromkeys([*certain, *_other_suites(root)]):
        with problems.collecting():
            suite = load_suite(file, reader, problems)
            cases |= {(suite.name, case.name) for case, _ in cases_of(suite, reader, problems)}
    problems.raise_any()
    if not cases:
        raise UsageError(
            "the project has no case, so every cassette would go", hint="Is this the right folder?"
        )
    return [path for path, about in survey(root) if about and _is_gone(path, about, cases, root)]


def remove(paths: Sequence[Path], root: Path) -> None:
    for path in paths:
        path.unlink()
        with suppress(OSError):  # it is not empty
            path.parent.rmdir()
            path.parent.parent.rmdir()


def _is_gone(path: Path, about: dict[str, object], cases: set[tuple[str, str]], root: Path) -> bool:
    """A file whose names were redacted, or that a Python test keeps, is not where its names would put it."""
    model, suite, case, part = (str(about.get(key, "")) for key in ("model", "suite", "case", "part"))
    home = cassette_path(root, model, suite, case, int(str(about["trial"])), part)
    return path == home and (suite, case) not in cases and ".py" not in suite


def _other_suites(root: Path) -> Iterator[Path]:
    """Any YAML file with cases counts, wherever it lies: `run` takes a path to anything."""
    for parent, folders, files in os.walk(root):
        folders[:] = sorted(set(folders) - _NOT_THE_USERS)
        for file in (
            Path(parent, name) for name in sorted(files) if name.lower().endswith((".yaml", ".yml"))
        ):
            text = file.read_bytes() if file.is_file() else b""
            is_suite = b"cases" in text and any(key in text for key in (b"expect", b"always", b"$file"))
            if is_suite and file.name[0] not in "_." and find_root(file.parent) == root:
                yield file
