"""Sets up the Jinja sandbox. It raises where Jinja would guess, since a guess could make a check pass."""

import json
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from jinja2 import StrictUndefined, Undefined
from jinja2.runtime import Context
from jinja2.sandbox import ImmutableSandboxedEnvironment

MAX_REPEATED = 10_000_000
MAX_EXPONENT = 1000


class _Sandbox(ImmutableSandboxedEnvironment):
    intercepted_binops = frozenset({"*", "**"})

    def getattr(self, obj: Any, attribute: str) -> Any:
        if isinstance(obj, Mapping) and attribute in obj:  # `order.items` means the key, not the method.
            return obj[attribute]
        return super().getattr(obj, attribute)

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        if operator == "**" and (abs(right) > MAX_EXPONENT or abs(left) > MAX_REPEATED):
            raise OverflowError("the power is too large")
        for items, times in ((left, right), (right, left)):
            if isinstance(items, str | list | tuple) and len(items) * times > MAX_REPEATED:
                raise OverflowError(f"the result is longer than the limit of {MAX_REPEATED:,}")
        return super().call_binop(context, operator, left, right)


def _number(kind: type[int] | type[float]) -> Callable[..., Any]:
    """Make an `int` or `float` filter that raises, since Jinja's own turn a mistyped cell into 0."""

    def convert(value: Any, default: Any = None) -> Any:
        try:
            if kind is int and isinstance(value, str):
                whole, _, decimals = value.strip().partition(".")
                return int(value if decimals.strip("0") else whole)  # Spreadsheets write 4 as 4.0.
            return kind(value)
        except (TypeError, ValueError):
            if default is None:
                raise ValueError(f"{value!r} is not a {'whole ' * (kind is int)}number") from None
            return default

    return convert


def _from_json(value: Any) -> Any:
    """Read JSON text. Other values stay as they are, so that one suite fits a CSV and a JSON Lines file."""
    if not isinstance(value, str):
        return value
    try:
        return json.loads(value)
    except json.JSONDecodeError as error:
        raise ValueError(f"{value!r:.80} is not JSON: {error.msg}") from None


_SANDBOX = _Sandbox(undefined=StrictUndefined)
_SANDBOX.filters.update(int=_number(int), float=_number(float), fromjson=_from_json)
_SANDBOX.globals = {"range": _SANDBOX.globals["range"], "dict": dict}


def compile_expression(source: str) -> Callable[[Mapping[str, Any]], Any]:
    expression = _SANDBOX.compile_expression(source, undefined_to_none=False)
    return lambda variables: _defined(expression(variables))


def _defined(value: Any) -> Any:
    if isinstance(value, Undefined):
        value._fail_with_undefined_error()
    if isinstance(value, list | tuple | range | Iterator):
        return [_defined(item) for item in value]
    if isinstance(value, dict):
        return {key: _defined(item) for key, item in value.items()}
    return str(value) if isinstance(value, str) else value  # `tojson` returns a subclass of str.
