"""Finds the suites that may use a cassette. `run` takes any path, so they can lie anywhere in a project."""

import os
from collections.abc import Callable, Container, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from agentbench.config import find_root
from agentbench.documents import Reader
from agentbench.results import BASE
from agentbench.suite import Problems, cases_of, load_suite

_SKIPPED_FOLDERS = {"node_modules", "site-packages", "__pycache__", ".git"}


@dataclass(frozen=True, slots=True)
class FoundSuite:
    """A file that is a suite, or may be one once it is mended."""

    path: Path
    name: str | None  # None if the file is invalid
    cases: frozenset[str] = frozenset()
    variants: frozenset[str] = frozenset()
    text: bytes = b""  # of an invalid file

    def may_have(self, suite: str, case: str, variant: str = BASE) -> bool:
        if self.name is None:
            return suite == self.path.stem or suite.encode(errors="replace") in self.text
        return suite == self.name and case in self.cases and variant in {BASE, *self.variants}


def read_suites(files: Iterable[Path], problems: Problems | None = None) -> list[FoundSuite]:
    """Read the names in these files, and run none of their code. What is invalid goes to `problems`."""
    return [_read_suite(file, Problems() if problems is None else problems) for file in dict.fromkeys(files)]


def possible_suites(root: Path, stems: Container[str], on_error: Callable[[OSError], None]) -> Iterator[Path]:
    """Yield the project's YAML files that mention `cases`, or that have one of these stems."""
    for file in _yaml_files(root, on_error):
        try:
            text = file.read_bytes().replace(b"\0", b"") if file.is_file() else b""  # UTF-16 has zeros
        except OSError as error:
            on_error(error)
            continue
        if (b"cases" in text or file.stem in stems) and find_root(file.parent) == root:
            yield file


def _yaml_files(root: Path, on_error: Callable[[OSError], None]) -> Iterator[Path]:
    seen = set()
    for parent, folders, files in os.walk(root, onerror=on_error, followlinks=True):
        seen.add(os.path.realpath(parent))
        names = sorted(set(folders) - _SKIPPED_FOLDERS)
        folders[:] = [name for name in names if os.path.realpath(Path(parent, name)) not in seen]
        yield from (Path(parent, name) for name in sorted(files) if name.lower().endswith((".yaml", ".yml")))


def _read_suite(file: Path, problems: Problems) -> FoundSuite:
    reader, own = Reader(), Problems()
    with problems.collecting():
        with own.collecting():
            suite = load_suite(file, reader, own)
            cases = frozenset(case.name for case, _ in cases_of(suite, reader, own))
        for problem in reader.problems:
            own.add(problem)
        own.raise_any()
        return FoundSuite(file, suite.name, cases, frozenset(suite.spec.variants))
    try:
        return FoundSuite(file, None, text=file.read_bytes().replace(b"\0", b""))
    except OSError:
        return FoundSuite(file, None)
