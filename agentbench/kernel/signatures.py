"""Turns a Python signature into a JSON Schema and a validator."""

import inspect
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from inspect import Parameter
from types import SimpleNamespace
from typing import Annotated, Any, NamedTuple, NotRequired, get_args, get_origin, get_type_hints

from pydantic import ConfigDict, PydanticUserError, TypeAdapter, with_config
from pydantic.fields import FieldInfo
from typing_extensions import TypedDict  # pydantic refuses the standard one before Python 3.12

from agentbench.errors import Position, UsageError
from agentbench.kernel import docstrings
from agentbench.kernel.base import BaseKernel
from agentbench.kernel.coercion import typed_validator
from agentbench.kernel.schemas import tidy_schema
from agentbench.kernel.validation import Arguments
from agentbench.transcript import to_json


class Signature(NamedTuple):
    description: str
    parameters: dict[str, Any]
    validate: Callable[[Arguments], Arguments]
    kernel_names: list[str]  # the parameters that receive the kernel
    positional_names: list[str]  # those that take no keyword


def signature_of(function: Callable[..., Any], name: str) -> Signature:
    description, documented = docstrings.read(inspect.getdoc(_source(function)) or "")
    fields, defaults, notes, kernel_names = {}, {}, {}, []
    parameters = inspect.signature(function).parameters.values()
    for parameter in parameters:
        if parameter.kind in (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD):
            continue
        key, default = parameter.name, parameter.default
        doc = documented.get(key, docstrings.Documented())
        hint = _type_of(parameter, doc.type_name, function, name)
        if _is_kernel(hint):
            kernel_names.append(key)
            continue
        fields[key] = _field(hint, default)
        notes[key] = _annotated_text(hint) or doc.description
        if default is not Parameter.empty and not isinstance(default, FieldInfo):
            defaults[key] = default

    is_open = any(parameter.kind is Parameter.VAR_KEYWORD for parameter in parameters)
    try:
        adapter = _adapter(fields, is_open)
        schema = tidy_schema(adapter)
    except PydanticUserError as error:
        raise UsageError(
            f"a parameter of `{name}` has a type that a model cannot send",
            position=_position(function),
            hint="Use JSON types, enums, dates, dataclasses or pydantic models.",
            detail=error.message.partition(". ")[0],
        ) from None
    shown = {
        key: _shown(schema["properties"][key], notes.get(key, ""), defaults, key)
        for key in schema["properties"]
    }
    offered = {key: value for key, value in schema.items() if is_open or key != "additionalProperties"}
    return Signature(
        description,
        {**offered, "properties": shown},
        typed_validator(adapter, schema, defaults),
        kernel_names,
        [parameter.name for parameter in parameters if parameter.kind is Parameter.POSITIONAL_ONLY],
    )


def _source(function: Any) -> Any:
    """Return the function that the user wrote, under its decorators."""
    function = inspect.unwrap(function)
    return _source(function.func) if isinstance(function, partial) else function


def _position(function: Callable[..., Any]) -> Position | None:
    code = getattr(_source(function), "__code__", None)
    return Position(code.co_filename, code.co_firstlineno) if code else None


def _type_of(parameter: Parameter, documented: str, function: Callable[..., Any], name: str) -> Any:
    """Resolves one annotation at a time, so that a return type for type checkers only does no harm."""
    namespace = {"Kernel": BaseKernel, **getattr(_source(function), "__globals__", {})}
    if parameter.annotation is Parameter.empty:
        return BaseKernel if documented == "Kernel" else docstrings.type_named(documented, namespace)
    for owner in reversed(type(getattr(function, "__self__", None)).__mro__[:-1]):
        namespace |= {key: value for key, value in vars(owner).items() if isinstance(value, type)}
    holder = SimpleNamespace(__annotations__={"hint": parameter.annotation})
    try:
        return get_type_hints(holder, namespace, {}, include_extras=True)["hint"]
    except (NameError, AttributeError, SyntaxError, TypeError) as error:
        raise UsageError(
            f"the annotation of `{parameter.name}` in `{name}` cannot be read: {error}",
            position=_position(function),
            hint="Define or import the type at the top of the module.",
        ) from None


def _is_kernel(hint: Any) -> bool:
    if get_origin(hint) is Annotated or type(None) in get_args(hint):
        return any(_is_kernel(member) for member in get_args(hint))
    return inspect.isclass(hint) and issubclass(hint, BaseKernel)


def _annotated_text(hint: Any) -> str:
    if get_origin(hint) is Annotated:
        return next((note for note in get_args(hint)[1:] if isinstance(note, str)), "")
    return _annotated_text(get_args(hint)[0]) if type(None) in get_args(hint) else ""


def _field(hint: Any, default: Any) -> Any:
    if isinstance(default, FieldInfo):
        return Annotated[hint, default]
    if default is None:  # `x: str = None` takes null too
        inner, *notes = get_args(hint) if get_origin(hint) is Annotated else (hint,)
        hint = Annotated[inner | None, *notes] if notes else inner | None
    return hint if default is Parameter.empty else NotRequired[hint]


def _adapter(fields: dict[str, Any], is_open: bool) -> TypeAdapter[Any]:
    config = ConfigDict(extra="allow" if is_open else "forbid", allow_inf_nan=False)
    return TypeAdapter(with_config(config)(TypedDict("Arguments", fields)))  # type: ignore[operator]


def _shown(schema: dict[str, Any], description: str, defaults: Arguments, key: str) -> dict[str, Any]:
    """Return a parameter as the model sees it. One that may be left out need not also offer null."""
    shown = dict(schema)
    if key in defaults and defaults[key] is None:
        if members := [member for member in shown.pop("anyOf", []) if member != {"type": "null"}]:
            shown = (members[0] if len(members) == 1 else {"anyOf": members}) | shown
    elif key in defaults:
        with suppress(ValueError):  # a sentinel
            shown["default"] = to_json(defaults[key])
    if description:
        shown["description"] = description
    return shown
