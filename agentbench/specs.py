"""Validates what users write in suites, and puts pydantic's errors into plain words."""

import json
from collections.abc import Iterable, Iterator
from typing import Annotated, Any, NamedTuple, TypeVar, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, TypeAdapter, ValidationError
from pydantic_core import ErrorDetails, core_schema

from agentbench.errors import KeyPath, did_you_mean, subject_at
from agentbench.values import TYPE_PHRASES, as_list, json_type


class Spec(BaseModel):
    """Is the base of what users write. It refuses unknown keys, and converts no value to another type."""

    model_config = ConfigDict(extra="forbid", strict=True, defer_build=True)


S = TypeVar("S", bound=Spec)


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


class ValidatedLater:
    """Leaves a field as it is, and describes it as `kind` in the JSON schema.

    pydantic's `SkipValidation` would build the whole schema of `kind` at each start.
    """

    def __init__(self, kind: object) -> None:
        self._kind = kind

    def __get_pydantic_core_schema__(self, _source: Any, _handler: Any) -> core_schema.CoreSchema:
        return core_schema.any_schema()

    def __get_pydantic_json_schema__(self, _schema: Any, handler: Any) -> Any:
        return handler(TypeAdapter(self._kind).core_schema)


def _whole_number_as_text(value: object) -> object:
    return str(value) if type(value) is int else value


# `user: 4` is a fine answer to "how many?". Other numbers lose their spelling in YAML, so they need quotes.
Text = Annotated[str, BeforeValidator(_whole_number_as_text, json_schema_input_type=str | int)]
Name = Annotated[str, Field(min_length=1)]
Names = Annotated[list[Name], BeforeValidator(as_list, json_schema_input_type=Name | list[Name])]


def validate(spec: type[S], data: object) -> S:
    """Build the spec from data. Raises FlawsError with everything that is wrong."""
    try:
        return spec.model_validate(data)
    except ValidationError as error:
        raise FlawsError(flaw for found in error.errors() for flaw in _flaws(spec, found)) from None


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


def _flaws(spec: type[Spec], found: ErrorDetails) -> Iterator[Flaw]:
    path, kind, value = found["loc"], found["type"], found["input"]
    subject = subject_at(path, "this")
    cause = found.get("ctx", {}).get("error")
    if isinstance(cause, FlawsError):
        yield from (flaw._replace(path=path + flaw.path) for flaw in cause.flaws)
    elif cause is not None:
        yield Flaw(path, str(cause))
    elif kind == "extra_forbidden":
        yield Flaw(path, f"unknown key {subject}", did_you_mean(path[-1], _keys_at(spec, path[:-1])))
    elif kind == "missing":
        yield Flaw(path[:-1], f"{subject} is missing")
    elif kind in _WANTED:
        quotes = kind == "string_type" and value is not None and not isinstance(value, list)
        hint = "If it is meant as text, put it in quotes." if quotes else ""
        yield Flaw(path, f"{subject} must be {TYPE_PHRASES[_WANTED[kind]]}, not {_describe(value)}", hint)
    elif kind == "literal_error":
        choices = [word.strip("', ") for word in found["ctx"]["expected"].split() if word != "or"]
        yield Flaw(path, f"{subject} cannot be {_describe(value)}", did_you_mean(value, choices))
    elif kind in ("too_short", "string_too_short"):
        yield Flaw(path, f"{subject} is empty")
    else:
        yield Flaw(path, f"{subject} {found['msg'].removeprefix('Input ')}")


def _describe(value: object) -> str:
    if value is None:
        return "empty"
    if isinstance(value, dict | list):
        return TYPE_PHRASES[json_type(value)]
    return json.dumps(value, ensure_ascii=False, default=str)[:60]


def _keys_at(spec: type[Spec], path: KeyPath) -> list[str]:
    for part in path:
        if isinstance(part, str) and (field := spec.model_fields.get(part)):
            spec = _spec_within(field.annotation) or spec
    return [field.alias or name for name, field in spec.model_fields.items()]


def _spec_within(annotation: Any) -> type[Spec] | None:
    if isinstance(annotation, type) and issubclass(annotation, Spec):
        return annotation
    return next(filter(None, map(_spec_within, get_args(annotation))), None)
