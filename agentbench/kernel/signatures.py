"""Turns a Python signature into a JSON Schema and a validator."""

import inspect
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from inspect import Parameter
from types import SimpleNamespace
from typing import Annotated, Any, NamedTuple, get_args, get_origin, get_type_hints

from agentbench.errors import Position, UsageError
from agentbench.kernel import docstrings
from agentbench.kernel.base import BaseKernel
from agentbench.kernel.parameters import describe
from agentbench.kernel.validation import TypedParameter, UnsendableTypeError, Validator
from agentbench.transcript import to_json


class Signature(NamedTuple):
    """Holds all that the kernel reads from a Python function."""

    description: str
    parameters: dict[str, Any]
    validate: Validator
    kernel_names: list[str]  # the parameters that receive the kernel
    positional_names: list[str]  # those that take no keyword


def signature_of(function: Callable[..., Any], name: str) -> Signature:
    description, documented = docstrings.read(inspect.getdoc(_source(function)) or "")
    declared = inspect.signature(function).parameters.values()
    parameters, notes, kernel_names = [], {}, []
    for parameter in declared:
        if parameter.kind in (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD):
            continue
        doc = documented.get(parameter.name, docstrings.Documented())
        hint = _type_of(parameter, doc.type_name, function, name)
        if _is_kernel(hint):
            kernel_names.append(parameter.name)
        else:
            parameters.append(TypedParameter(parameter.name, hint, parameter.default))
            notes[parameter.name] = _annotated_text(hint) or doc.description
    try:
        schema, validate = describe(parameters, any(each.kind is Parameter.VAR_KEYWORD for each in declared))
    except UnsendableTypeError as error:
        raise UsageError(
            f"a parameter of `{name}` has a type that a model cannot send",
            position=_position(function),
            hint="Use JSON types, enums, dates, dataclasses or pydantic models.",
            detail=str(error),
        ) from None
    defaults = {parameter.name: parameter.default for parameter in parameters}
    shown = {
        key: _shown(own, notes.get(key, ""), defaults.get(key, Parameter.empty))
        for key, own in schema["properties"].items()
    }
    positional_names = [each.name for each in declared if each.kind is Parameter.POSITIONAL_ONLY]
    return Signature(description, schema | {"properties": shown}, validate, kernel_names, positional_names)


def _source(function: Any) -> Any:
    """Return the function that the user wrote, under its decorators."""
    function = inspect.unwrap(function)
    return _source(function.func) if isinstance(function, partial) else function


def _position(function: Callable[..., Any]) -> Position | None:
    code = getattr(_source(function), "__code__", None)
    return Position(code.co_filename, code.co_firstlineno) if code else None


def _type_of(parameter: Parameter, documented: str, function: Callable[..., Any], name: str) -> Any:
    """Resolve one annotation by itself, since another may name a type that only type checkers import."""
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


def _shown(schema: dict[str, Any], description: str, default: Any) -> dict[str, Any]:
    """Return a parameter as the model sees it. One that may be left out need not also offer null."""
    shown = dict(schema)
    if default is None:
        if members := [member for member in shown.pop("anyOf", []) if member != {"type": "null"}]:
            shown = (members[0] if len(members) == 1 else {"anyOf": members}) | shown
    elif default is not Parameter.empty:
        with suppress(ValueError):  # It is a sentinel, or pydantic's `Field`.
            shown["default"] = to_json(default)
    if description:
        shown["description"] = description
    return shown
