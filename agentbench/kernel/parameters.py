"""Describes and checks the parameters of a Python function.

Most tools take only text, numbers and booleans. Those do without pydantic, whose import takes a sixth of a
short run, until an argument has to be coerced or refused.
"""

from functools import cache
from inspect import Parameter
from math import isfinite
from types import NoneType, UnionType
from typing import Annotated, Any, Union, get_args, get_origin

from agentbench.kernel.validation import Arguments, TypedParameter, Validator
from agentbench.values import SCHEMA_TYPES

_SCALAR_TYPES = (str, int, float, bool)


def describe(parameters: list[TypedParameter], is_open: bool) -> tuple[dict[str, Any], Validator]:
    """Return the JSON Schema and the validator. With `is_open`, other arguments are allowed too."""

    @cache
    def by_pydantic() -> tuple[dict[str, Any], Validator]:
        from agentbench.kernel import coercion

        return coercion.describe(parameters, is_open)

    types = {parameter.name: _scalar_type(parameter) for parameter in parameters}
    if is_open or None in types.values():
        return by_pydantic()
    defaults = {name: default for name, _, default in parameters if default is not Parameter.empty}
    required = [name for name in types if name not in defaults]

    def validate(arguments: Arguments) -> Arguments:
        for name, value in arguments.items():
            if type(value) is not types.get(name, "") or (type(value) is float and not isfinite(value)):
                return by_pydantic()[1](arguments)
        valid = {name: arguments[name] for name in types if name in arguments}
        valid |= {name: default for name, default in defaults.items() if name not in valid}
        return valid if len(valid) == len(types) else by_pydantic()[1](arguments)

    properties = {name: {"type": SCHEMA_TYPES[kind]} for name, kind in types.items() if kind}
    return {
        "properties": properties,
        **({"required": required} if required else {}),
        "type": "object",
    }, validate


def _scalar_type(parameter: TypedParameter) -> type | None:
    """Return the parameter's type if that is all there is to check, or else None."""
    _, hint, default = parameter
    if get_origin(hint) is Annotated and all(isinstance(note, str) for note in get_args(hint)[1:]):
        hint = get_args(hint)[0]
    if default is None and get_origin(hint) in (Union, UnionType) and get_args(hint)[1:] == (NoneType,):
        hint = get_args(hint)[0]
    has_plain_default = default is Parameter.empty or default is None or type(default) in _SCALAR_TYPES
    return hint if has_plain_default and hint in _SCALAR_TYPES else None
