"""Compares the arguments that a watched function got with those that a model sent."""

import inspect
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from types import FunctionType
from typing import Any, NamedTuple

from agentbench.agents.import_stubs.calls import is_injected
from agentbench.channels.call_lookup import has_arguments
from agentbench.transcript import Call, to_json

_signature = lru_cache(maxsize=256)(inspect.signature)


class Arguments(NamedTuple):
    """A function's arguments by name, as JSON."""

    given: dict[str, Any]
    received: dict[str, Any]  # with the defaults

    def may_serve(self, call: Call) -> bool:
        """Whether they share a name or a value with the call, as an unrelated function's would not."""
        if not (isinstance(call.args, dict) and call.args):
            return True
        return bool(call.args.keys() & self.received.keys() or self.likeness(call))

    def agree_with(self, call: Call) -> bool:
        return not isinstance(call.args, dict) or has_arguments(call, self.received)

    def likeness(self, call: Call) -> int:
        """Counts the call's values among them. A function may also take all the arguments as one."""
        sent = call.args.values() if isinstance(call.args, dict) else ()
        values = list(map(str, self.received.values()))
        return sum(str(value) in values for value in [call.args, *sent])


def arguments_for(function: FunctionType, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Arguments:
    """An argument that is the parameter's own default counts as left out."""
    arguments = Arguments({}, {})
    for name, value, default in _named(function, args, kwargs):
        if not is_injected(name, value):
            arguments.received[name] = _json_or_type(value)
            if value is not default:
                arguments.given[name] = arguments.received[name]
    return arguments


def can_take(function: FunctionType, call: Call) -> bool:
    return not isinstance(call.args, dict) or _takes_names(function, tuple(call.args))


@lru_cache(maxsize=256)
def _takes_names(function: FunctionType, names: tuple[str, ...]) -> bool:
    signature = _signature(function, follow_wrapped=False)
    own = [None] if next(iter(signature.parameters), "") in ("self", "cls") else []
    with suppress(TypeError):
        return bool(signature.bind(*own, **dict.fromkeys(names)))
    return False


def _named(
    function: FunctionType, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Iterator[tuple[str, Any, Any]]:
    """Yields each argument's name, value and default."""
    empty = inspect.Parameter.empty
    try:
        bound = _declared_signature(function).bind(*args, **kwargs)
    except TypeError:  # a decorator takes other arguments than its function
        yield from ((str(name), value, empty) for name, value in [*enumerate(args), *kwargs.items()])
        return
    for name, value in bound.arguments.items():
        parameter = bound.signature.parameters[name]
        if parameter.kind is parameter.VAR_KEYWORD:
            yield from ((key, each, empty) for key, each in value.items())
        else:
            yield name, value, parameter.default


@lru_cache(maxsize=256)
def _declared_signature(function: FunctionType) -> inspect.Signature:
    """smolagents declares a `self` for a tool's function, which takes none."""
    signature, code = inspect.signature(function), getattr(inspect.unwrap(function), "__code__", None)
    parameters = list(signature.parameters.values())
    if code and parameters and parameters[0].name == "self" and "self" not in code.co_varnames:
        return signature.replace(parameters=parameters[1:])
    return signature


def _json_or_type(value: object) -> Any:
    try:
        return to_json(value)
    except Exception:  # a user's serializer may raise anything
        return f"<{type(value).__name__}>"
