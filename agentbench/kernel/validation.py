"""Checks arguments, and says what to mend.

The words are ours, not the libraries': they end up in cassettes, which an upgrade must not make stale.
"""

import json
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import TYPE_CHECKING, Any

from agentbench.errors import CaseError, KeyPath

if TYPE_CHECKING:
    import jsonschema
    import pydantic
    from pydantic_core import ErrorDetails

Arguments = dict[str, Any]
Problem = tuple[KeyPath, str]

_MISSING = "is missing"
_UNEXPECTED = "is not expected"
_MOST_PROBLEMS = 20
_JSON_TYPES = {
    "string": "text",
    "integer": "a whole number",
    "number": "a number",
    "boolean": "true or false",
    "array": "a list",
    "object": "an object",
    "null": "null",
}
# By pydantic's error type, else by its first word.
_WANTED = {
    **dict.fromkeys(["list", "tuple", "set", "frozen_set_type"], "a list"),
    **dict.fromkeys(["dict", "model", "dataclass"], "an object"),
    **dict.fromkeys(["float", "decimal_type", "decimal_parsing", "finite"], "a number"),
    **dict.fromkeys(["enum", "literal"], "{expected}"),
    **dict.fromkeys(["date_type", "date_parsing", "date_from_datetime_parsing"], "a date like 2027-01-31"),
    **dict.fromkeys(
        ["datetime_type", "datetime_parsing", "datetime_from_date_parsing"], "a time like 2027-01-31T18:30:00"
    ),
    **dict.fromkeys(["time_type", "time_parsing"], "a time like 18:30"),
    "int": "a whole number",
    "bool": "true or false",
    "string_type": "text",
    "string_too_short": "at least {min_length} characters long",
    "string_too_long": "at most {max_length} characters long",
    "string_pattern_mismatch": "text that matches {pattern}",
    "too_short": "at least {min_length} items long",
    "too_long": "at most {max_length} items long",
    "greater_than": "greater than {gt}",
    "greater_than_equal": "at least {ge}",
    "less_than": "less than {lt}",
    "less_than_equal": "at most {le}",
    "uuid": "a UUID",
    "url": "a URL",
}


class ArgumentsError(ValueError):
    """The arguments do not fit the function."""

    def __init__(self, problems: Iterable[Problem]) -> None:
        by_path: dict[KeyPath, dict[str, None]] = {}
        for path, text in problems:
            by_path.setdefault(path, {})[text] = None
        lines = sorted(f"{_subject(path)} {' or '.join(texts)}" for path, texts in by_path.items())
        super().__init__("; ".join(lines[:_MOST_PROBLEMS]))


def _subject(path: KeyPath) -> str:
    dotted = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in path)
    return f"`{dotted.removeprefix('.')}`" if path else "the arguments"


def schema_validator(name: str, schema: dict[str, Any]) -> Callable[[Arguments], Arguments]:
    """Validates by a JSON Schema."""

    @cache
    def validator() -> Any:
        from jsonschema.validators import Draft202012Validator, validator_for
        from referencing import Registry

        # With a registry of its own, jsonschema fetches no `$ref`.
        return validator_for(schema, Draft202012Validator)(schema, registry=Registry())

    def validate(arguments: Arguments) -> Arguments:
        try:
            errors = list(validator().iter_errors(arguments))
        except Exception as error:  # nothing that the model could mend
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
            yield from (((*path, key), _MISSING) for key in rule if key not in value)
        case "additionalProperties" if "patternProperties" not in schema:
            yield from (
                ((*path, key), _UNEXPECTED) for key in value if key not in schema.get("properties", ())
            )
        case "type":
            yield from ((path, _must_be(kind)) for kind in ([rule] if isinstance(rule, str) else rule))
        case keyword:
            yield path, f"must fit {json.dumps({keyword: rule}, ensure_ascii=False, default=str)[:500]}"


def _must_be(json_type: str) -> str:
    return f"must be {_JSON_TYPES.get(json_type, json_type)}"


def typed_validator(
    adapter: "pydantic.TypeAdapter[Any]", schema: dict[str, Any], defaults: Arguments
) -> Callable[[Arguments], Arguments]:
    """Validates and coerces by Python types, which `schema` describes."""
    from pydantic import ValidationError

    def validate(arguments: Arguments) -> Arguments:
        problems = list(_stray_booleans(arguments, [schema], schema.get("$defs", {}), ()))
        text = _as_json(arguments)
        try:
            valid = adapter.validate_python(arguments) if text is None else adapter.validate_json(text)
        except ValidationError as error:
            problems += [_typed_problem(found, arguments) for found in error.errors()]
        if problems:
            raise ArgumentsError(problems)
        return {**valid, **{name: value for name, value in defaults.items() if name not in valid}}

    return validate


def _as_json(arguments: Arguments) -> str | None:
    """None for Python objects. Only from JSON does a strict model take text for a date or an enum."""
    try:
        text = json.dumps(arguments)
    except (TypeError, ValueError):
        return None
    return text if json.loads(text) == arguments else None


def _typed_problem(found: "ErrorDetails", value: Any) -> Problem:
    kind, context = found["type"], found.get("ctx", {})
    path: KeyPath = ()
    for part in found["loc"]:  # which also names the members of unions
        if (isinstance(value, dict) and part in value) or (
            isinstance(value, list) and part in range(len(value))
        ):
            path, value = (*path, part), value[part]  # type: ignore[index]
    if kind.startswith("missing"):
        return (*path, found["loc"][-1]), _MISSING
    if kind in ("extra_forbidden", "unexpected_keyword_argument"):
        return path, _UNEXPECTED
    if wanted := _WANTED.get(kind) or _WANTED.get(kind.partition("_")[0]):
        return path, f"must be {wanted.format_map(context)}"
    return path, f"is not valid: {context.get('error', found['msg'])}"


def _stray_booleans(value: Any, schemas: list[Any], defs: dict[str, Any], path: KeyPath) -> Iterator[Problem]:
    """Finds `true` and `false` where the schema has no room for them: pydantic would read 1 and 0."""
    if not isinstance(value, bool | list | dict):
        return
    options = [option for schema in schemas for option in _options(schema, defs)]
    if isinstance(value, bool):
        kinds = [option.get("type", "boolean") for option in options]
        if "boolean" not in kinds:
            yield from ((path, _must_be(kind)) for kind in kinds)
        return
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        if isinstance(item, bool | list | dict):
            inner = [schema for option in options for schema in _schema_at(option, key)]
            yield from _stray_booleans(item, inner, defs, (*path, key))


def _options(schema: Any, defs: dict[str, Any]) -> Iterator[dict[str, Any]]:
    if not isinstance(schema, dict):
        yield from [{}] if schema else []
    elif "$ref" in schema:
        yield from _options(defs.get(schema["$ref"].rpartition("/")[2], {}), defs)
    elif members := schema.get("anyOf") or schema.get("oneOf"):
        yield from (option for member in members for option in _options(member, defs))
    else:
        yield schema


def _schema_at(schema: dict[str, Any], key: object) -> Iterator[Any]:
    if "type" not in schema:
        yield {}
    elif schema["type"] == "array" and isinstance(key, int):
        first = schema.get("prefixItems", [])
        yield first[key] if key < len(first) else schema.get("items", {})
    elif schema["type"] == "object":
        yield schema.get("properties", {}).get(key, schema.get("additionalProperties", False))
