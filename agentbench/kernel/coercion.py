"""Coerces arguments to a function's Python types, and puts pydantic's errors in words that stay the same."""

import json
from collections.abc import Iterator
from inspect import Parameter
from typing import Annotated, Any, NotRequired, get_args, get_origin

from pydantic import ConfigDict, PydanticUserError, TypeAdapter, ValidationError, with_config
from pydantic.fields import FieldInfo
from pydantic_core import ErrorDetails
from typing_extensions import TypedDict  # pydantic refuses the standard one before Python 3.12

from agentbench.errors import KeyPath
from agentbench.kernel.schemas import tidy_schema
from agentbench.kernel.validation import (
    MISSING,
    UNEXPECTED,
    Arguments,
    ArgumentsError,
    Problem,
    TypedParameter,
    UnsendableTypeError,
    Validator,
    must_be,
)

# What each of pydantic's error types asks for. A key is a whole type, or its first word.
_WANTED = {
    **dict.fromkeys(["list", "tuple", "set", "frozen_set_type", "named", "arguments"], "a list"),
    **dict.fromkeys(["dict", "model", "dataclass"], "an object"),
    **dict.fromkeys(["float", "decimal_type", "decimal_parsing", "finite"], "a number"),
    **dict.fromkeys(["enum", "literal"], "{expected}"),
    **dict.fromkeys(["date_type", "date_parsing", "date_from_datetime_parsing"], "a date like 2027-01-31"),
    **dict.fromkeys(
        ["datetime_type", "datetime_parsing", "datetime_from_date_parsing"], "a time like 2027-01-31T18:30:00"
    ),
    **dict.fromkeys(["time_type", "time_parsing"], "a time like 18:30"),
    **dict.fromkeys(["time_delta_type", "time_delta_parsing"], "a duration like PT1H30M"),
    "int": "a whole number",
    "bool": "true or false",
    **dict.fromkeys(["string_type", "bytes_type", "path_type"], "text"),
    "none": "null",
    "multiple_of": "a multiple of {multiple_of}",
    "union_tag_invalid": "an object whose {discriminator} is one of {expected_tags}",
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


def describe(parameters: list[TypedParameter], is_open: bool) -> tuple[dict[str, Any], Validator]:
    """Return the JSON Schema of the parameters, and a validator that coerces to their types."""
    fields = {name: _field(hint, default) for name, hint, default in parameters}
    config = ConfigDict(extra="allow" if is_open else "forbid", allow_inf_nan=False)
    try:
        adapter = TypeAdapter(with_config(config)(TypedDict("Arguments", fields)))  # type: ignore[operator]
        schema = tidy_schema(adapter)
    except PydanticUserError as error:
        raise UnsendableTypeError(error.message.partition(". ")[0]) from None
    defaults = {
        name: default
        for name, _, default in parameters
        if default is not Parameter.empty and not isinstance(default, FieldInfo)
    }
    offered = {key: value for key, value in schema.items() if is_open or key != "additionalProperties"}
    return offered, _validator(adapter, schema, defaults)


def _field(hint: Any, default: Any) -> Any:
    if isinstance(default, FieldInfo):
        return Annotated[hint, default]
    if default is None:  # `x: str = None` takes null too
        inner, *notes = get_args(hint) if get_origin(hint) is Annotated else (hint,)
        hint = Annotated[inner | None, *notes] if notes else inner | None
    return hint if default is Parameter.empty else NotRequired[hint]


def _validator(adapter: TypeAdapter[Any], schema: dict[str, Any], defaults: Arguments) -> Validator:
    def validate(arguments: Arguments) -> Arguments:
        text, problems = _as_json(arguments), list[Problem]()
        if text is None or "true" in text or "false" in text:
            problems += _stray_booleans(arguments, [schema], schema.get("$defs", {}), ())
        try:
            valid = adapter.validate_python(arguments) if text is None else adapter.validate_json(text)
        except ValidationError as error:
            problems += [_typed_problem(found, arguments) for found in error.errors()]
        if problems:
            raise ArgumentsError(problems)
        return {**valid, **{name: value for name, value in defaults.items() if name not in valid}}

    return validate


def _as_json(arguments: Arguments) -> str | None:
    """Return JSON text, or None for Python objects. A strict model reads dates and enums only from JSON."""
    try:
        text = json.dumps(arguments)
    except (TypeError, ValueError):
        return None
    return text if json.loads(text) == arguments else None


def _typed_problem(found: ErrorDetails, value: Any) -> Problem:
    kind, context = found["type"], found.get("ctx", {})
    path: KeyPath = ()
    for part in found["loc"]:  # It also names the members of unions, which are skipped.
        if (isinstance(value, dict) and part in value) or (
            isinstance(value, list) and part in range(len(value))
        ):
            path, value = (*path, part), value[part]  # type: ignore[index]
    if kind.startswith("missing"):
        return (*path, found["loc"][-1]), MISSING
    if kind in ("extra_forbidden", "unexpected_keyword_argument"):
        return path, UNEXPECTED
    if wanted := _WANTED.get(kind) or _WANTED.get(kind.partition("_")[0]):
        return path, f"must be {wanted.format_map(context)}"
    return path, f"is not valid: {context.get('error', found['msg'])}"


def _stray_booleans(value: Any, schemas: list[Any], defs: dict[str, Any], path: KeyPath) -> Iterator[Problem]:
    """Find `true` and `false` where the schema has no room for them: pydantic would read 1 and 0."""
    if not isinstance(value, bool | list | dict):
        return
    options = [option for schema in schemas for option in _options(schema, defs)]
    if isinstance(value, bool):
        refusals = [_refusal_of(value, option) for option in options]
        yield from ((path, refusal) for refusal in refusals if all(refusals))
        return
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        if isinstance(item, bool | list | dict):
            inner = [schema for option in options for schema in _schema_at(option, key)]
            yield from _stray_booleans(item, inner, defs, (*path, key))


def _refusal_of(value: bool, schema: dict[str, Any]) -> str:
    if "type" in schema:
        return "" if schema["type"] == "boolean" else must_be(schema["type"])
    choices = schema.get("enum", [value])
    return "" if any(choice is value for choice in choices) else f"must be one of {json.dumps(choices)}"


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
