"""Finds the files that may hold conversations. Only a file that plainly holds none is passed over."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from fnmatch import fnmatch
from pathlib import Path

from agentbench.errors import UsageError
from agentbench.files import missing, shown
from agentbench.logs.files import READ_ERRORS, extension_of, opened
from agentbench.results import JOURNAL, REPORT, RUN
from agentbench.values import plural

_TOOLS_FOLDERS = {".git", ".hg", ".svn", ".ipynb_checkpoints", "__pycache__"}
_TOOLS_FILES = {"pyvenv.cfg", "CACHEDIR.TAG"}  # These mark a virtual environment and a cache.
_RESULTS = {JOURNAL, RUN, REPORT, "superseded.jsonl", ".lock"}
_NO_LOG = re.compile(
    r"""(\._|\.~lock\.).* | \.DS_Store | Thumbs\.db | (README|LICENSE)(\.txt|\.md)?
    | .*\.(html|pdf|py|js|ts|css|sh|toml|png|jpe?g|gif|svg|webp|ico|sw[op])""",
    re.I | re.X,
)
_STARTS_AS_JSON = re.compile(rb'(\xef\xbb\xbf)?[\s\[]*\{\s*"')
_SIGN_OF_A_LOG = re.compile(
    rb"""\0  # Binary data may be anything, such as an archive or a database.
    | ["'](role|messages|tool_?calls|trace_?id)\\?["'] | gen_ai\. | ^interactions:
    | \b(assistant|ai|bot)\]?: | (role[:=]\ ?|(^|[,;\t])"?)assistant\b""",
    re.I | re.M | re.X,
)
# A document may describe logs, so it is taken for one only if it has a speaker.
_SPEAKER = re.compile(rb"^\W*assistant\W*(:|$)", re.I | re.M)
_SUITE = re.compile(rb"^(cases|always|agent):", re.M)
_ROTATED = re.compile(r"(.*\.(?:jsonl?|ndjson|log|txt))[-._](\d[-\d._T]*?)?\.?(?:gz)?", re.I)
_CHUNK, _MOST_BLANKS = 2**20, 100


@dataclass(slots=True)
class FoundFiles:
    logs: list[Path] = field(default_factory=list)
    empty: list[Path] = field(default_factory=list)
    others: list[Path] = field(default_factory=list)
    excluded: list[Path] = field(default_factory=list)

    @property
    def notes(self) -> list[str]:
        left_out = {
            "with no content": self.empty,
            "with no sign of a conversation": self.others,
            "by --exclude": self.excluded,
        }
        return [
            f"Passed over {plural(len(files), 'file')} {why}: {', '.join(map(shown, files[:5]))}"
            + (", …" if len(files) > 5 else ".")
            for why, files in left_out.items()
            if files
        ]


def find_logs(paths: Sequence[Path], exclude: Sequence[str], rules: Path) -> FoundFiles:
    """Sort out the files that are named or under the folders. A rotated log's older files come first."""
    found, seen = FoundFiles(), {os.path.realpath(rules)}
    for path in paths:
        if not path.exists():
            raise missing(path)
        for file in _files_under(path) if path.is_dir() else [path]:
            if any(_is_excluded(file, path, pattern) for pattern in exclude):
                found.excluded.append(file)
            elif (real := os.path.realpath(file)) in seen:
                continue
            elif file is path or _may_be_log(file):
                seen.add(real)
                (found.empty if _is_empty(file) else found.logs).append(file)
            else:
                found.others.append(file)
    found.logs.sort(key=_age)
    return found


def _is_excluded(file: Path, given: Path, pattern: str) -> bool:
    """Match the end of the file's path, or of a folder's between it and the path that was given."""
    places = [file, *(folder for folder in file.parents if folder.is_relative_to(given))]
    return any(
        fnmatch(f"/{place.as_posix()}", f"*/{Path(pattern).as_posix().lstrip('/')}") for place in places
    )


def _files_under(folder: Path) -> Iterator[Path]:
    seen = set()
    for parent, folders, files in os.walk(folder, followlinks=True, onerror=_raise):
        seen.add(os.path.realpath(parent))
        folders[:] = sorted(
            name
            for name in set(folders) - _TOOLS_FOLDERS
            if os.path.realpath(inner := Path(parent, name)) not in seen
            and not any(os.path.lexists(inner / mark) for mark in _TOOLS_FILES)
        )
        own_results = _RESULTS if {JOURNAL, RUN} <= set(files) else set()
        yield from (Path(parent, name) for name in sorted(set(files) - own_results))


def _raise(error: OSError) -> None:
    raise UsageError(f"cannot read {shown(error.filename)}: {error.strerror}")


def _is_empty(path: Path) -> bool:
    """Tell whether a file is blank, as rotation leaves a log. Reading a pipe would drain it."""
    with suppress(*READ_ERRORS):  # Reading it will report that.
        if path.is_file():
            with opened(path) as file:
                return file.read(_MOST_BLANKS).strip() in (b"", b"[]") and not file.read(1)
    return False


def _may_be_log(path: Path) -> bool:
    if _NO_LOG.fullmatch(path.name):
        return False
    if (extension := extension_of(path)) in ("json", "jsonl", "ndjson"):
        return True
    if path.is_fifo() or path.is_socket():
        return False
    try:
        with opened(path) as file:
            chunk = file.read(_CHUNK)
            if extension in ("yaml", "yml") and _SUITE.search(chunk):
                return False
            sign = _SPEAKER if path.suffix in (".md", ".rst") else _SIGN_OF_A_LOG
            while chunk and not (_STARTS_AS_JSON.match(chunk) or sign.search(chunk)):
                chunk = file.read(_CHUNK)
            return bool(chunk)
    except READ_ERRORS:  # Reading it will report that.
        return True


def _age(path: Path) -> tuple[list[str], int, str]:
    """Order files by name, but `a.log.2` before `a.log.1`, and those and `a.log-20270101` before `a.log`."""
    rotated = _ROTATED.fullmatch(path.name)
    name, mark = (rotated[1], rotated[2] or "") if rotated else (path.name, "")
    parts = [re.sub(r"\d+", lambda number: number[0].zfill(20), part) for part in (*path.parent.parts, name)]
    is_count = mark.isdecimal() and len(mark) < 4
    return (parts, -int(mark), "") if is_count else (parts, int(not mark), mark)
