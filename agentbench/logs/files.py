"""Finds log files, and reads their values. JSON Lines are read one at a time, so they may have any size."""

import os
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import IO

from agentbench.errors import Position, UsageError
from agentbench.files import MAX_FILE_BYTES, missing, read_text, shown
from agentbench.json_source import JsonSource, read_line, read_values
from agentbench.results import JOURNAL, RUN
from agentbench.values import plural

_YAML, _LINES = (".yaml", ".yml"), (".jsonl", ".ndjson")


def find_logs(paths: Sequence[Path], note: Callable[[str], None]) -> list[Path]:
    """List the files that are named, and those under the folders that may be logs."""
    found: dict[Path, Path] = {}
    others = []
    for path in paths:
        if not path.exists():
            raise missing(path)
        for file in _files_under(path) if path.is_dir() else [path]:
            if file is path or _may_be_log(file):
                found.setdefault(file.resolve(), file)
            else:
                others.append(file)
    if others:
        note(f"Passed over {plural(len(others), 'file')} of other kinds, such as {shown(others[0])}.")
    return list(found.values())


def _files_under(folder: Path) -> Iterator[Path]:
    seen = set()
    for parent, folders, files in os.walk(folder, followlinks=True, onerror=_raise):
        seen.add(os.path.realpath(parent))
        folders[:] = sorted(
            f for f in folders if f[0] != "." and os.path.realpath(Path(parent, f)) not in seen
        )
        if not {JOURNAL, RUN} <= set(files):  # These would be our own results.
            yield from (Path(parent, name) for name in sorted(files) if name[0] != ".")


def _raise(error: OSError) -> None:
    raise UsageError(f"cannot read {shown(error.filename)}: {error.strerror}")


def _may_be_log(file: Path) -> bool:
    if file.suffix.lower() not in _YAML:
        return file.suffix.lower() in (".json", *_LINES)
    try:
        return "interactions:" in read_text(file)
    except UsageError:  # Reading it will report that.
        return True


def values_in(path: Path) -> Iterator[JsonSource | UsageError]:
    """Yield each value of a file, or the error of a line or of the whole file."""
    try:
        if path.suffix.lower() in _YAML:
            yield _read_yaml(path)
            return
        with path.open("rb") as file:
            yield from _json_values(file, path)
    except OSError as error:
        yield UsageError(f"this file cannot be read: {error.strerror}", position=Position(str(path)))
    except UsageError as error:
        error.position = error.position or Position(str(path))
        yield error


def _json_values(file: IO[bytes], path: Path) -> Iterator[JsonSource | UsageError]:
    lines = _lines(file, str(path))
    head = list(islice(lines, 2))
    if file.seekable() and (not head or isinstance(head[0], UsageError)):
        try:
            yield from read_values(path)
            return
        except UsageError:
            file_is_lines = path.suffix.lower() in _LINES or isinstance(head[-1:] and head[-1], JsonSource)
            if len(head) < 2 or not file_is_lines or _is_utf16(path):
                raise
    yield from head
    yield from lines


def _is_utf16(path: Path) -> bool:
    with path.open("rb") as file:
        return b"\0" in file.read(4)


def _lines(file: IO[bytes], name: str) -> Iterator[JsonSource | UsageError]:
    for number, line in enumerate(iter(lambda: file.readline(MAX_FILE_BYTES), b""), 1):
        position = Position(name, number)
        if len(line) == MAX_FILE_BYTES:
            while line and not line.endswith(b"\n"):
                line = file.readline(MAX_FILE_BYTES)
            yield UsageError(
                f"this line is over the limit of {MAX_FILE_BYTES // 10**6} MB", position=position
            )
        elif line.removeprefix(b"\xef\xbb\xbf").strip():
            try:
                yield read_line(line, position)
            except UsageError as error:
                yield error


def _read_yaml(path: Path) -> JsonSource:
    import yaml

    try:
        return JsonSource(yaml.load(read_text(path), yaml.CSafeLoader), Position(str(path)), "")
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise UsageError(
            f"this is not a cassette in plain YAML: {getattr(error, 'problem', error)}"
        ) from None
