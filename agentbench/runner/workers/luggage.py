"""What a worker on another machine needs of a project, and nothing secret."""

import io
import os
import re
import sys
import tarfile
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pathspec import GitIgnoreSpec

from agentbench import refs
from agentbench.errors import UsageError
from agentbench.files import files_read, shown
from agentbench.redaction import Redactor
from agentbench.results import JOURNAL
from agentbench.runner.harness import Harness
from agentbench.runner.jobs import Entry

# For the files that loading did not read, but that a tool may.
MOST_IN_A_FILE, MOST_IN_A_FOLDER, MOST_IN_ALL = 5 * 10**6, 20 * 10**6, 50 * 10**6
MOST_FILES_IN_A_FOLDER, MOST_FILES = 2_000, 10_000

_SETTINGS = ("agentbench.toml", "pyproject.toml")
_SECRET = (
    r"(?i)\.env.*|.*\.(env|pem|key|p12|pfx|jks|kdbx|tfvars|tfstate)|id_[a-z0-9]+|(secrets?|credentials?)\.\w+"
)
_MAYBE_SECRET = r"(?i)secret|credential|passw|api.?key|service.?account|kubeconfig|^(tokens?|keys?|env)\b"
_PRIVATE_KEY = r"-----BEGIN [A-Z ]*PRIVATE KEY"
_MAYBE_A_KEY = r"\b(sk-|gh[pos]_|github_pat_|xox[abp]-|hf_|AIza)[\w-]{20}|\bAKIA[A-Z0-9]{16}"
_Ignores = tuple[tuple[Path, GitIgnoreSpec], ...]


@dataclass(frozen=True, slots=True)
class Luggage:
    """Each path is as here, less its first slash."""

    archive: bytes
    folder: str  # to work in
    path: list[str]  # to import from
    suites: list[str]  # from `folder`


def pack(harness: Harness, entries: list[Entry], note: Callable[[str], None]) -> Luggage:
    """Raises UsageError if a file that cannot be done without holds a secret."""
    suites = [path.resolve() for path in dict.fromkeys(entry.suite.path for entry in entries)]
    needed = {*suites, *_needed(harness, entries)}
    for file in sorted(needed):
        _require_no_secret(file, harness, is_suite=file in suites)
    # A root without a settings file is merely the working folder, which may be anything.
    roots = [root for root in harness.projects if any((root / name).is_file() for name in _SETTINGS)]
    walk = _Walk(needed, roots, harness.redactor)
    files = {*needed, *walk.files([*dict.fromkeys(suite.parent for suite in suites), *roots])}
    if left := walk.left_out:
        more = f" and {len(left) - 8:,} more" if len(left) > 8 else ""
        note(f"Not sent to the cluster: {', '.join(left[:8])}{more}.")
    with tarfile.open(
        fileobj=(archive := io.BytesIO()), mode="w:gz", compresslevel=1, dereference=True
    ) as tar:
        for file in sorted(files):
            tar.add(file, _unanchored(file))
    path = [Path(entry).resolve() for entry in refs.FIRST_PATH if refs.is_users(entry)]
    from_here = [Path(os.path.relpath(suite)).as_posix() for suite in suites]
    return Luggage(archive.getvalue(), _unanchored(Path.cwd()), list(map(_unanchored, path)), from_here)


def _needed(harness: Harness, entries: list[Entry]) -> Iterator[Path]:
    modules = [
        str(vars(m).get("__file__") or "") for m in list(sys.modules.values()) if hasattr(m, "__dict__")
    ]
    scripts = _paths(list({entry.subject: entry.subject.blueprint.code for entry in entries}.values()))
    files = [*files_read, *(root / name for root in harness.projects for name in _SETTINGS)]
    files += [Path(name) for name in modules if name.endswith(".py") and refs.is_users(name)]
    files += [file for file in scripts if any(map(file.resolve().is_relative_to, harness.projects))]
    return (file.resolve() for file in files if os.path.isfile(file))  # noqa: PTH113 - it never raises


def _paths(code: Iterable[object]) -> Iterator[Path]:
    for part in code:
        yield from (
            _paths(part) if isinstance(part, list | tuple) else [part] if isinstance(part, Path) else ()
        )


def _require_no_secret(file: Path, harness: Harness, *, is_suite: bool) -> None:
    project = harness.projects.get(file.parent) if file.name in _SETTINGS else None
    urls = [alias.base_url or "" for alias in project.settings.models.values()] if project else []
    if (
        (not is_suite and re.fullmatch(_SECRET, file.name))
        or any(harness.redactor.url(url) != url for url in urls)
        or _holds(file, _PRIVATE_KEY, harness.redactor)
    ):
        hint = "Read it from a variable instead, and set that on the workers."
        raise UsageError(
            f"the workers need {shown(file)}, but it holds a secret, which never travels", hint=hint
        )


def _holds(file: Path, pattern: str, redactor: Redactor) -> bool:
    text = file.read_bytes().decode(errors="replace")
    return redactor.text(text) != text or bool(re.search(pattern, text))


def _unanchored(path: Path) -> str:
    return path.relative_to(path.anchor).as_posix()


class _Walk:
    """Through the suites' folders, then the project, nearest first, for as long as there is room."""

    def __init__(self, needed: set[Path], roots: list[Path], redactor: Redactor) -> None:
        self._needed, self._roots, self._redactor = needed, roots, redactor
        self._seen = {
            Path(refs.__file__).parent,
            *(root / n for root in roots for n in ("cassettes", "reports")),
        }
        self._bytes = self._count = 0
        self.left_out: list[str] = []

    def files(self, tops: list[Path]) -> Iterator[Path]:
        for top in tops:
            above = [folder for folder in top.parents if any(map(folder.is_relative_to, self._roots))]
            queue = deque([(top, tuple(rule for folder in above for rule in _ignores_in(folder)))])
            while queue:
                folder, ignores = queue.popleft()
                if folder not in self._seen:
                    self._seen.add(folder)
                    ignores += _ignores_in(folder)
                    paths = [path for path in self._listing(folder) if self._may_go(path, ignores, tops)]
                    queue += [(path, ignores) for path in paths if path.is_dir() and not path.is_symlink()]
                    yield from self._fitting(folder, [path for path in paths if path.is_file()])

    def _listing(self, folder: Path) -> list[Path]:
        with suppress(OSError):
            names = {path.name for path in folder.iterdir()}
            if len(names) > MOST_FILES_IN_A_FOLDER or self._count > MOST_FILES:
                self._leave(folder, "too many files")
            elif folder in self._roots or names.isdisjoint(("pyvenv.cfg", "conda-meta", JOURNAL)):
                self._count += len(names)
                names -= {"__pycache__", "node_modules"}
                return [folder / name for name in sorted(names) if name[0] != "."]
        return []

    def _may_go(self, path: Path, ignores: _Ignores, tops: list[Path]) -> bool:
        if path in self._seen or path in self._needed:
            return False
        if (real := path.resolve()) in self._needed:
            return True
        slash = "/" if path.is_dir() else ""
        if any(spec.match_file(path.relative_to(home).as_posix() + slash) for home, spec in ignores):
            return self._leave(path, "in .gitignore")
        if re.fullmatch(_SECRET, real.name) or (path.suffix != ".py" and re.search(_MAYBE_SECRET, real.name)):
            return self._leave(path, "may be secret")
        if not any(map(real.is_relative_to, tops)) or not os.access(path, os.R_OK):
            return self._leave(path, "out of reach")
        return bool(slash) or path.stat().st_size <= MOST_IN_A_FILE or self._leave(path, "too large")

    def _fitting(self, folder: Path, files: list[Path]) -> Iterator[Path]:
        size = sum(file.stat().st_size for file in files)
        if size > min(MOST_IN_A_FOLDER, MOST_IN_ALL - self._bytes):
            self._leave(folder, "too large")
            return
        self._bytes += size
        for file in files:
            if _holds(file, f"{_PRIVATE_KEY}|{_MAYBE_A_KEY}", self._redactor):
                self._leave(file, "holds a secret")
            else:
                yield file

    def _leave(self, path: Path, why: str) -> bool:
        self.left_out.append(f"{shown(path)} ({why})")
        return False


def _ignores_in(folder: Path) -> _Ignores:
    with suppress(OSError):
        lines = (folder / ".gitignore").read_text("utf-8-sig", "replace").splitlines()
        return ((folder, GitIgnoreSpec.from_lines(lines)),)
    return ()
