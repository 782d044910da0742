"""Checks arguments, and says what to mend.

The messages are our own, since they end up in cassettes, which a library's upgrade must not make stale.
"""

import json
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

from agentbench.errors import CaseError, KeyPath, dotted
from agentbench.values import TYPE_PHRASES

if TYPE_CHECKING:
    import jsonschema

Arguments = dict[str, Any]
Validator = Callable[[Arguments], Arguments]  # It returns them as the tool gets them, or raises ValueError.
Problem = tuple[KeyPath, str]

MISSING = "is missing"
UNEXPECTED = "is not expected"
_MOST_PROBLEMS = 20
_JSON_TYPES = TYPE_PHRASES | {"object": "an object"}  # A model knows it by its name in JSON.


class TypedParameter(NamedTuple):
    """A parameter for which the model sends an argument."""

    name: str
    hint: Any
    default: Any  # Without one, it is `Parameter.empty`.


class UnsendableTypeError(Exception):
    """A parameter has a type that JSON cannot describe."""


class ArgumentsError(ValueError):
    """The arguments do not fit the function."""

    def __init__(self, problems: Iterable[Problem]) -> None:
        by_path: dict[KeyPath, dict[str, None]] = {}
        for path, text in problems:
            by_path.setdefault(path, {})[text] = None
        lines = sorted(f"{_subject(path)} {' or '.join(texts)}" for path, texts in by_path.items())
        super().__init__("; ".join(lines[:_MOST_PROBLEMS]))


def _subject(path: KeyPath) -> str:
    return f"`{dotted(path)}`" if path else "the arguments"


def schema_validator(name: str, schema: dict[str, Any]) -> Validator:
    """Return a validator that checks by a JSON Schema, and coerces nothing."""

    @cache
    def validator() -> Any:
        from jsonschema.validators import Draft202012Validator, validator_for
        from referencing import Registry

        # With a registry of its own, jsonschema fetches no `$ref`.
        return validator_for(schema, Draft202012Validator)(schema, registry=Registry())

    def validate(arguments: Arguments) -> Arguments:
        try:
            errors = list(validator().iter_errors(arguments))
        except Exception as error:  # The schema is at fault, which the model cannot mend.
            reason = str(error).partition("\n")[0]
            raise CaseError("setup", f"the schema of `{name}` cannot be applied: {reason}") from error
        if errors:
            raise ArgumentsError(problem for error in errors for problem in _schema_problems(error))
        return dict(arguments)

    return validate


def _schema_problems(error: "jsonschema.ValidationError") -> Iterator[Problem]:
    path = tuple(error.absolute_path)
    rule: Any = error.validator_value
    schema: Any = error.schema
    value: Any = error.instance
    match str(error.validator):
        case "required":
            yield from (((*path, key), MISSING) for key in rule if key not in value)
        case "additionalProperties" if "patternProperties" not in schema:
            yield from (
                ((*path, key), UNEXPECTED) for key in value if key not in schema.get("properties", ())
            )
        case "type":
            yield from ((path, must_be(kind)) for kind in ([rule] if isinstance(rule, str) else rule))
        case keyword:
            yield path, f"must fit {json.dumps({keyword: rule}, ensure_ascii=False, default=str)[:500]}"


def must_be(json_type: str) -> str:
    return f"must be {_JSON_TYPES.get(json_type, json_type)}"
