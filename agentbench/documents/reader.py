"""Reads files into documents, follows `$file`, and puts syntax errors into plain words."""

import re
from itertools import dropwhile
from pathlib import Path
from typing import Any

import yaml

from agentbench.documents.builder import DataBuilder, Parsed
from agentbench.documents.document import Document, Marks
from agentbench.documents.packing import unpack
from agentbench.errors import AgentbenchError, InvalidInputError, Position, UsageError
from agentbench.files import read_text, shown

MAX_FILE_CHAIN = 8

parsed_ahead: dict[tuple[str, str], bytes] = {}  # what another process has packed, by its text and its name

_HINTS = {
    "mapping values are not allowed": "Text that holds `: ` needs quotes. Or else check the indentation.",
    "tab character": "Indent with spaces.",
    "cannot start any token": "Indent with spaces, not tabs. Text that starts with @, % or ` needs quotes.",
    "unknown escape character": "Inside double quotes, write a backslash twice; or use single quotes.",
    "did not find expected key": "Check the indentation, and that quotes go around a whole value.",
    "did not find expected ','": "Close the bracket, or put quotes around text that holds [ ] { } or `: `.",
}
_SURROGATE_PAIR = r"(?i)(?<!\\)((?:\\\\)*)\\u(d[89ab][0-9a-f]{2})\\u(d[c-f][0-9a-f]{2})"


def load(path: Path) -> Document:
    return parse(read_text(path), str(path))


def parse(text: str, name: str) -> Document:
    """Parse text in which `$file` is a key like any other. Raises UsageError."""
    reader = Reader()
    part = reader.build(text.removeprefix("\ufeff"), name, includes=False)
    if reader.problems:
        raise InvalidInputError(reader.problems)
    return Document(part.value, Position(name), reader.marks)


class Reader:
    """Reads documents with `$file`, each file once. Problems that leave the rest readable are collected."""

    def __init__(self) -> None:
        self.problems: list[AgentbenchError] = []
        self.marks: Marks = {}
        self._parts: dict[Path, Parsed] = {}
        self._chain: dict[Path, list[AgentbenchError]] = {}  # the open files, with their failed includes
        self._unreadable: dict[Path, InvalidInputError] = {}

    def read(self, path: Path) -> Document:
        return Document(self._part(path.resolve(), structured=True).value, Position(str(path)), self.marks)

    def source_of(self, value: object) -> Path | None:
        """Return the file whose whole content this value is, if there is one."""
        return next((path for path, part in self._parts.items() if part.value is value), None)

    def build(self, text: str, name: str, *, includes: bool) -> Parsed:
        if parsed_ahead and (packed := parsed_ahead.pop((text, name), None)):
            return unpack(packed, self.marks)
        try:
            return DataBuilder(
                text, name, self.marks, self.problems, self._include if includes else None
            ).build()
        except yaml.MarkedYAMLError as error:
            # JSON writes an emoji as two escapes, which YAML 1.2 allows and libyaml does not.
            if "invalid Unicode character" in str(error.problem) and re.search(_SURROGATE_PAIR, text):
                return self.build(re.sub(_SURROGATE_PAIR, _joined, text), name, includes=includes)
            raise _syntax_error(error, text, name) from None
        except yaml.reader.ReaderError as error:
            line = text.encode().count(b"\n", 0, error.position) + 1
            message = f"YAML cannot hold the character U+{error.character:04X}"
            raise UsageError(message, position=Position(name, line), hint="Save the file as UTF-8.") from None

    def _part(self, path: Path, *, structured: bool) -> Parsed:
        if path in self._chain:
            loop = " → ".join(shown(step) for step in [*dropwhile(path.__ne__, self._chain), path])
            raise UsageError(f"`$file` goes round in a loop: {loop}")
        if len(self._chain) > MAX_FILE_CHAIN:
            raise UsageError(f"`$file` leads through more than the limit of {MAX_FILE_CHAIN} files")
        if path in self._parts:
            return self._parts[path]._replace(written=0)
        if path in self._unreadable:
            raise self._unreadable[path]
        text = read_text(path)
        failures = self._chain[path] = []
        try:
            # Editors differ on the final newline, so it is dropped from a text.
            part = (
                self.build(text, str(path), includes=True) if structured else Parsed(text.rstrip("\n"), 0, 0)
            )
        except UsageError as error:
            if not failures:
                raise
            failures.append(error)
        finally:
            del self._chain[path]
        if failures:
            raise self._unreadable.setdefault(path, InvalidInputError(list(dict.fromkeys(failures))))
        self._parts[path] = part
        return part

    def _include(self, mapping: Any, position: Position) -> Parsed:
        if len(mapping) > 1 or not isinstance(mapping["$file"], str):
            hint = "To add keys to what a file holds, write `<<: {$file: name.yaml}` beside them."
            raise UsageError("`$file` takes a path, and stands alone", position=position, hint=hint)
        path = (Path(position.file).parent / mapping["$file"]).resolve()
        try:
            return self._part(path, structured=path.suffix.lower() in (".yaml", ".yml", ".json"))
        except UsageError as error:
            error.position = error.position or position
            failures = next(reversed(self._chain.values()))
            failures += error.problems if isinstance(error, InvalidInputError) else [error]
            return Parsed({}, 0, 0)  # Reading goes on, to find the other files that are missing.


def _joined(pair: re.Match[str]) -> str:
    return f"{pair[1]}\\U{ord(bytes.fromhex(pair[2] + pair[3]).decode('utf-16-be')):08x}"


def _syntax_error(error: yaml.MarkedYAMLError, text: str, name: str) -> UsageError:
    if conflict := re.search(r"^<{7} ", text, re.M):
        position = Position(name, text.count("\n", 0, conflict.start()) + 1)
        return UsageError("this file has merge-conflict marks", position=position, hint="Finish the merge.")
    problem = str(error.problem)
    unclosed = "end of stream" in problem and error.context_mark
    mark = error.context_mark if unclosed else error.problem_mark
    return UsageError(
        f"this is not valid YAML: {' '.join(filter(None, [problem, error.context]))}",
        position=Position(name, mark.line + 1, mark.column + 1) if mark else Position(name),
        hint=next((hint for words, hint in _HINTS.items() if words in problem), ""),
    )
