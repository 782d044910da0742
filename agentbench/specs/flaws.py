"""Describes what is wrong with a user's data, and puts pydantic's errors into plain words."""

import json
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from pydantic_core import ErrorDetails, ValidationError

from agentbench.errors import KeyPath, did_you_mean, subject_at
from agentbench.values import TYPE_PHRASES, json_type

QUOTES_HINT = "If it is meant as text, put it in quotes."

# The JSON type that each of pydantic's type errors asks for.
_WANTED = {
    "string_type": "string",
    "int_type": "integer",
    "float_type": "number",
    "bool_type": "boolean",
    "list_type": "array",
    "dict_type": "object",
    "model_type": "object",
}


class Flaw(NamedTuple):
    """Describes a problem at a path of keys, which the reader of the file turns into a position."""

    path: KeyPath
    message: str
    hint: str = ""


class FlawsError(ValueError):
    """Lets a validator report several flaws, at paths below its own value."""

    def __init__(self, flaws: Iterable[Flaw]) -> None:
        self.flaws = list(flaws)
        super().__init__("; ".join(flaw.message for flaw in self.flaws))


def refuse(flaws: list[Flaw]) -> None:
    """Raise FlawsError if there are any flaws."""
    if flaws:
        raise FlawsError(flaws)


def below(path: KeyPath, flaws: Iterable[Flaw]) -> list[Flaw]:
    """Put `path` before the path of each flaw."""
    return [flaw._replace(path=path + flaw.path) for flaw in flaws]


def flaws_in(error: ValidationError, known_keys: Collection[str] = ()) -> Iterator[Flaw]:
    """Reword each of pydantic's errors. For an unknown key, suggest one of `known_keys`."""
    errors = error.errors()
    if any(found["type"] == "extra_forbidden" for found in errors):  # A misspelt key is not also missing.
        errors = [found for found in errors if found["type"] != "missing"]
    for found in errors:
        if isinstance(cause := found.get("ctx", {}).get("error"), FlawsError):
            yield from below(found["loc"], cause.flaws)
        else:
            yield _reworded(found, known_keys) if cause is None else Flaw(found["loc"], str(cause))


def _reworded(found: ErrorDetails, known_keys: Collection[str]) -> Flaw:
    path, kind, value = found["loc"], found["type"], found["input"]
    subject = subject_at(path, "this")
    if kind == "extra_forbidden":
        return Flaw(path, f"unknown key {subject}", did_you_mean(path[-1], known_keys))
    if kind == "missing":
        return Flaw(path[:-1], f"{subject} is missing")
    if kind in _WANTED:
        needs_quotes = kind == "string_type" and value is not None and not isinstance(value, list)
        message = f"{subject} must be {TYPE_PHRASES[_WANTED[kind]]}, not {_describe(value)}"
        return Flaw(path, message, QUOTES_HINT if needs_quotes else "")
    if kind == "literal_error":
        choices = [word.strip("', ") for word in found["ctx"]["expected"].split() if word != "or"]
        return Flaw(path, f"{subject} cannot be {_describe(value)}", did_you_mean(value, choices))
    if kind in ("too_short", "string_too_short"):
        return Flaw(path, f"{subject} is empty")
    return Flaw(path, f"{subject} {found['msg'].removeprefix('Input ')}")


def _describe(value: object) -> str:
    if value is None:
        return "empty"
    if isinstance(value, dict | list):
        return TYPE_PHRASES[json_type(value)]
    return json.dumps(value, ensure_ascii=False, default=str)[:60]
