"""Reads the values of a log file. JSON Lines are read one at a time, so they may have any size."""

import gzip
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedIOBase
from itertools import islice
from pathlib import Path

from agentbench.errors import Position, UsageError
from agentbench.files import MAX_FILE_BYTES
from agentbench.json_source import JsonSource, read_line, values_of

READ_ERRORS = (OSError, EOFError, zlib.error)
EXCLUDE_HINT = "If the file is no log, `check` can leave it out with --exclude."
_EXTENSION = re.compile(r"\.(jsonl?|ndjson|ya?ml)([-._]\d[-\d._t]*)?(\.gz)?$")
_LIMIT = f"the limit of {MAX_FILE_BYTES // 10**6} MB"


def extension_of(path: Path) -> str:
    """Return a known extension, also from before a rotation's number or date and `.gz`."""
    found = _EXTENSION.search(path.name.lower())
    return found[1] if found else ""


@contextmanager
def opened(path: Path) -> Iterator[BufferedIOBase]:
    """Open a file, and unpack it as it is read if it is gzipped."""
    with path.open("rb") as file:
        yield gzip.GzipFile(fileobj=file) if file.peek(2).startswith(b"\x1f\x8b") else file


def values_in(path: Path) -> Iterator[JsonSource | UsageError]:
    """Yield each value of a file, or the error of a line or of the whole file."""
    try:
        with opened(path) as file:
            if extension_of(path) in ("yaml", "yml"):
                yield _read_yaml(_whole_text(file), path)
            else:
                yield from _json_values(file, path)
    except READ_ERRORS as error:
        reason = getattr(error, "strerror", None) or error
        yield UsageError(f"this file cannot be read: {reason}", position=Position(str(path)))
    except UsageError as error:
        error.position, error.hint = error.position or Position(str(path)), error.hint or EXCLUDE_HINT
        yield error


def _json_values(file: BufferedIOBase, path: Path) -> Iterator[JsonSource | UsageError]:
    lines = _lines(file, str(path))
    head = list(islice(lines, 2))
    if path.is_file() and (not head or isinstance(head[0], UsageError)):
        try:
            with opened(path) as again:
                values = values_of(_whole_text(again), path)
        except UsageError:
            is_lines = extension_of(path) in ("jsonl", "ndjson") or isinstance(
                head[-1:] and head[-1], JsonSource
            )
            if len(head) < 2 or not is_lines or _is_binary(path):
                raise
        else:
            yield from values
            return
    yield from head
    yield from lines


def _is_binary(path: Path) -> bool:
    with opened(path) as file:
        return b"\0" in file.read(4)


def _whole_text(file: BufferedIOBase) -> str:
    if len(data := file.read(MAX_FILE_BYTES + 1)) > MAX_FILE_BYTES:
        raise UsageError(f"this file is over {_LIMIT}", hint="JSON Lines may have any size.")
    try:
        return data.decode("utf-8-sig").replace("\r\n", "\n")
    except UnicodeDecodeError:
        hint = f"Unpack it, or save it as UTF-8. {EXCLUDE_HINT}"
        raise UsageError("this file is not UTF-8", hint=hint) from None


def _lines(file: BufferedIOBase, name: str) -> Iterator[JsonSource | UsageError]:
    for number, line in enumerate(iter(lambda: file.readline(MAX_FILE_BYTES), b""), 1):
        position = Position(name, number)
        if len(line) == MAX_FILE_BYTES:
            while line and not line.endswith(b"\n"):
                line = file.readline(MAX_FILE_BYTES)
            yield UsageError(f"this line is over {_LIMIT}", position=position)
        elif line.removeprefix(b"\xef\xbb\xbf").strip():
            try:
                yield read_line(line, position)
            except UsageError as error:
                yield error


def _read_yaml(text: str, path: Path) -> JsonSource:
    import yaml

    try:
        return JsonSource(yaml.load(text, yaml.CSafeLoader), Position(str(path)), "")
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise UsageError(
            f"this is not a cassette in plain YAML: {getattr(error, 'problem', error)}"
        ) from None
