"""Reads other tools' JSON, so that a problem is reported with its file and line."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from pydantic_core import ValidationError

from agentbench import documents
from agentbench.errors import InvalidInputError, KeyPath, Position, UsageError
from agentbench.files import read_text
from agentbench.specs import flaws_in
from agentbench.wire.arguments import finite

if TYPE_CHECKING:
    from pydantic import BaseModel

_SPACE = re.compile(r"\s*")
_DECODER = json.JSONDecoder(parse_float=finite, parse_constant=finite)


F = TypeVar("F", bound="BaseModel")


@dataclass(frozen=True, slots=True)
class JsonSource:
    """Holds one JSON value of a file, or a part of one, with its position."""

    data: Any
    start: Position  # This is where the whole value starts, not the part.
    text: str
    path: KeyPath = ()

    def at(self, step: str | int) -> "JsonSource":
        return JsonSource(self.data[step], self.start, self.text, (*self.path, step))

    def items(self) -> list["JsonSource"]:
        return [self.at(index) for index in range(len(self.data))]

    def read(self, record: type[F]) -> F:
        try:
            return record.model_validate(self.data)
        except ValidationError as error:
            raise InvalidInputError([self.error(f.message, f.path) for f in flaws_in(error)]) from None

    def error(self, message: str, path: KeyPath = (), hint: str = "") -> UsageError:
        try:
            inner = documents.parse(self.text, self.start.file).locate(self.path + path)
        except UsageError:  # JSON that YAML does not take, such as with a key twice
            inner = Position(self.start.file)
        position = Position(inner.file, self.start.line + inner.line - 1, inner.column)
        return UsageError(message, position=position, hint=hint)


def read_values(path: Path) -> list[JsonSource]:
    """Read the one value of a JSON file, or all the values of a JSON Lines file."""
    return values_of(read_text(path), path)


def values_of(text: str, path: Path) -> list[JsonSource]:
    values, line, start, end = [], 1, 0, 0
    while (space := _SPACE.match(text, end)) and space.end() < len(text):
        line += text.count("\n", start, space.end())
        start, position = space.end(), Position(str(path), line)
        data, end = _decode(text, start, position)
        values.append(JsonSource(data, position, text[start:end]))
    if not values:
        raise UsageError("this file is empty", position=Position(str(path)))
    return values


def read_line(line: bytes, position: Position) -> JsonSource:
    """Read one line of a JSON Lines file."""
    try:
        text = line.decode().removeprefix("\ufeff").strip()
    except UnicodeDecodeError:
        raise UsageError("this line is not UTF-8", position=position, hint="Save it as UTF-8.") from None
    data, end = _decode(text, 0, position)
    if end < len(text):
        raise UsageError("this line holds more than one JSON value", position=position)
    return JsonSource(data, position, text)


def _decode(text: str, start: int, position: Position) -> tuple[Any, int]:
    try:
        return _DECODER.raw_decode(text, start)
    except json.JSONDecodeError as error:
        position = Position(position.file, position.line + text.count("\n", start, error.pos), error.colno)
        raise UsageError(f"this is not valid JSON: {error.msg}", position=position) from None
    except ValueError as error:
        raise UsageError(f"this is not valid JSON: {error}", position=position) from None
    except RecursionError:
        raise UsageError("this is nested too deep to be read", position=position) from None
