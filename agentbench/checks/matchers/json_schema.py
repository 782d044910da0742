"""Defines the `$schema` operator: JSON Schema that fetches nothing and ignores no keyword."""

import json
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from typing import Any

from agentbench import patterns
from agentbench.checks.matchers.base import MAPPING, Difference, Fit, Operator, literal_flaws
from agentbench.errors import KeyPath, did_you_mean
from agentbench.specs import Flaw, below
from agentbench.values import WIDTH, as_list, json_type

_ANNOTATIONS = {
    *("$schema", "$id", "$anchor", "$dynamicAnchor", "$comment", "$defs", "definitions"),
    *("title", "description", "default", "examples", "deprecated", "readOnly", "writeOnly"),
}
_REQUIRED_BESIDE = {"then": "if", "else": "if", "minContains": "contains", "maxContains": "contains"}
_ONLY_FOR = {
    "string": {"minLength", "maxLength", "pattern", "format"},
    "number": {"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"},
    "array": {"items", "prefixItems", "contains", "minItems", "maxItems", "uniqueItems"},
    "object": {"properties", "required", "additionalProperties", "patternProperties", "propertyNames"}
    | {"minProperties", "maxProperties", "dependentRequired"},
}
_TYPED = set().union(*_ONLY_FOR.values())
_NO_OP_VALUES: dict[str, tuple[Any, ...]] = {  # With these values, a keyword allows everything.
    **dict.fromkeys(("properties", "required", "items", "additionalProperties"), ({}, [], True)),
    **dict.fromkeys(("minLength", "minItems", "minProperties", "uniqueItems"), (0,)),
}
_BY_NAME = {"properties", "patternProperties", "dependentSchemas", "dependencies", "$defs", "definitions"}
_NESTED = {
    *("allOf", "anyOf", "oneOf", "not", "if", "then", "else", "items", "prefixItems", "additionalItems"),
    *("contains", "additionalProperties", "propertyNames", "unevaluatedItems", "unevaluatedProperties"),
}


class FitsSchema(Operator):
    takes = MAPPING
    role = "type"

    def fit(self, operand: Any, value: Any, wide: bool) -> Fit:
        # By the standard, any text satisfies `required`. Here such a schema cannot apply to it.
        rules = _assertions(operand)
        if rules <= _TYPED and rules.isdisjoint(_ONLY_FOR.get(json_type(value), ())):
            return None
        return bool(_validator(json.dumps(operand)).is_valid(value))

    def flaws(self, operand: Any, path: KeyPath, keyed: bool) -> list[Flaw]:
        return literal_flaws(operand, path) or below(path, _flaws(json.dumps(operand)))

    def always_holds(self, operand: Any, kind: str | None) -> bool:
        return _assertions(operand) == {"type"} and kind in as_list(operand["type"])

    def differences(self, operand: Any, value: Any, path: KeyPath) -> Iterable[Difference] | None:
        if self.fit(operand, value, False) is None:
            return None
        errors = _validator(json.dumps(operand)).iter_errors(value)
        return (((*path, *error.absolute_path), _clipped(error.message)) for error in errors)


def _clipped(text: str) -> str:
    return text if len(text) <= 2 * WIDTH else f"{text[:WIDTH]}…{text[-WIDTH:]}"


def _assertions(schema: dict[str, Any]) -> set[str]:
    """Return the keywords of the schema that can refuse a value."""
    return {key for key in schema.keys() - _ANNOTATIONS if schema[key] not in _NO_OP_VALUES.get(key, ())}


@lru_cache(maxsize=256)
def _flaws(text: str) -> list[Flaw]:
    schema = json.loads(text)
    dialect = _dialect(schema)
    if flaws := [
        Flaw(tuple(error.absolute_path), f"this is not valid JSON Schema: {error.message}")
        for error in dialect(dialect.META_SCHEMA).iter_errors(schema)
    ]:
        return list({flaw.path: flaw for flaw in flaws}.values())
    flaws = [
        Flaw((*path, key), *problem)
        for path, part in _subschemas(schema, ())
        for key in part
        if (problem := _keyword_problem(key, part, schema))
    ]
    if not flaws and not _assertions(schema):
        return [Flaw((), "this schema allows everything, so it cannot fail")]
    return flaws


def _subschemas(schema: Any, path: KeyPath) -> Iterator[tuple[KeyPath, dict[str, Any]]]:
    if isinstance(schema, list):
        for index, part in enumerate(schema):
            yield from _subschemas(part, (*path, index))
    elif isinstance(schema, dict):
        yield path, schema
        for key, value in schema.items():
            if key in _NESTED:
                yield from _subschemas(value, (*path, key))
            elif key in _BY_NAME and isinstance(value, dict):
                for name, part in value.items():
                    yield from _subschemas(part, (*path, key, name))


def _keyword_problem(key: str, part: dict[str, Any], root: dict[str, Any]) -> tuple[str, str] | None:
    known = {*_dialect(root).VALIDATORS, *_ANNOTATIONS, *_REQUIRED_BESIDE}
    if key not in known:
        return f"unknown JSON Schema keyword `{key}`", did_you_mean(key, sorted(known))
    if _REQUIRED_BESIDE.get(key, key) not in part:
        return f"`{key}` does nothing without `{_REQUIRED_BESIDE[key]}`", ""
    if key == "format" and part[key] not in _formats().checkers:
        return f"the format `{part[key]}` cannot be checked", did_you_mean(part[key], _formats().checkers)
    if key in ("$ref", "$dynamicRef") and not _resolves(part[key], root):
        return f"`{part[key]}` is not in this schema", "Nothing is fetched: put it under `$defs`."
    if key in ("pattern", "patternProperties"):
        try:
            for pattern in [part[key]] if key == "pattern" else part[key]:
                patterns.compiled(pattern)
        except ValueError as error:
            return str(error), ""
    return None


def _resolves(reference: str, root: dict[str, Any]) -> bool:
    from referencing import Registry, Resource
    from referencing.exceptions import Unresolvable
    from referencing.jsonschema import DRAFT202012

    try:
        Registry().resolver_with_root(Resource.from_contents(root, DRAFT202012)).lookup(reference)
    except (Unresolvable, ValueError):
        return False
    return True


def _dialect(schema: dict[str, Any]) -> Any:
    from jsonschema import Draft202012Validator, validators

    named = isinstance(schema.get("$schema"), str)
    return validators.validator_for(schema if named else {}, default=Draft202012Validator)


@lru_cache(maxsize=256)
def _validator(text: str) -> Any:
    from referencing import Registry

    schema = json.loads(text)
    dialect = _with_deadline(_dialect(schema))
    schema.pop("$schema", None)  # Otherwise a `$ref` to the root would use the stock validator.
    return dialect(schema, registry=Registry(), format_checker=_formats())


@cache
def _with_deadline(dialect: Any) -> Any:
    """Extend the dialect so that its regular expressions run with a deadline."""
    from jsonschema import ValidationError, validators

    def pattern(validator: Any, regex: str, value: Any, schema: Any) -> Iterator[Any]:
        if isinstance(value, str) and not patterns.search(regex, value):
            yield ValidationError(f"{value!r} does not match {regex!r}")

    def by_pattern(validator: Any, parts: dict[str, Any], value: Any, schema: Any) -> Iterator[Any]:
        for key in value if isinstance(value, dict) else ():
            for regex, part in parts.items():
                if patterns.search(regex, key):
                    yield from validator.descend(value[key], part, path=key)

    def additional(validator: Any, allowed: Any, value: Any, schema: Any) -> Iterator[Any]:
        if isinstance(value, dict):
            regexes = schema.get("patternProperties", ())
            rest = {k: v for k, v in value.items() if not any(patterns.search(r, k) for r in regexes)}
            named = {"properties": schema.get("properties", {})}
            yield from dialect.VALIDATORS["additionalProperties"](validator, allowed, rest, named)

    extend: Any = validators.extend
    return extend(
        dialect, {"pattern": pattern, "patternProperties": by_pattern, "additionalProperties": additional}
    )


@cache
def _formats() -> Any:
    """Return jsonschema's format checker, with pydantic for formats that would need more packages."""
    from jsonschema import FormatChecker
    from pydantic import AnyUrl, AwareDatetime, TypeAdapter

    checker = FormatChecker()
    for name, kind in {"date-time": AwareDatetime, "uri": AnyUrl}.items():
        adapter: TypeAdapter[Any] = TypeAdapter(kind)

        def check(value: object, adapter: TypeAdapter[Any] = adapter) -> bool:
            return not isinstance(value, str) or (":" in value and bool(adapter.validate_python(value)))

        checker.checks(name, raises=ValueError)(check)
    return checker
