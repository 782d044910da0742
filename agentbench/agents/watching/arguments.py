"""Compares the arguments that a watched function got with those that a model sent."""

import inspect
from collections.abc import Callable, Collection
from contextlib import suppress
from types import FunctionType
from typing import Any, NamedTuple, TypeVar
from weakref import WeakKeyDictionary

from agentbench.agents.coercion import packed_arguments
from agentbench.agents.import_stubs.calls import is_injected
from agentbench.agents.stubs import json_or
from agentbench.channels.call_lookup import has_arguments
from agentbench.transcript import Call

_T = TypeVar("_T")


class RunArguments(NamedTuple):
    """A function's arguments by name, as JSON."""

    given: dict[str, Any]
    received: dict[str, Any]  # with the defaults

    def unpacked(self, names: Collection[str]) -> "RunArguments":
        packed = packed_arguments(self.received, names)
        return RunArguments(packed, packed) if packed else self

    def may_serve(self, call: Call) -> bool:
        """Tell whether they share a name or a value with the call, as an unrelated function's would not."""
        if not (isinstance(call.args, dict) and call.args):
            return True
        return bool(call.args.keys() & self.received.keys() or self.likeness(call))

    def agree_with(self, call: Call) -> bool:
        return not isinstance(call.args, dict) or has_arguments(call, self.received)

    def likeness(self, call: Call) -> int:
        """Count the call's values among them. A function may also take all the arguments as one."""
        sent = call.args.values() if isinstance(call.args, dict) else ()
        values = list(map(str, self.received.values()))
        return sum(str(value) in values for value in [call.args, *sent])


def arguments_for(function: FunctionType, args: tuple[Any, ...], kwargs: dict[str, Any]) -> RunArguments:
    """Name the arguments of one run. An argument that is the parameter's own default counts as left out."""
    given, received, values = {}, {}, (*args, *kwargs.values())
    for name, place, default in _layout(function, len(args), tuple(kwargs)):
        if not is_injected(name, value := values[place]):
            received[name] = json_or(value, f"<{type(value).__name__}>")
            if value is not default:
                given[name] = received[name]
    return RunArguments(given, received)


def can_take(function: FunctionType, call: Call) -> bool:
    return not isinstance(call.args, dict) or _takes_names(function, tuple(call.args))


def _cached(compute: Callable[..., _T]) -> Callable[..., _T]:
    """Cache what is known of a function for as long as it lives, since an agent may make new closures."""
    by_function: WeakKeyDictionary[FunctionType, dict[tuple[Any, ...], _T]] = WeakKeyDictionary()

    def cached(function: FunctionType, *key: Any) -> _T:
        if key not in (results := by_function.setdefault(function, {})):
            results[key] = compute(function, *key)
        return results[key]

    return cached


@_cached
def _takes_names(function: FunctionType, names: tuple[str, ...]) -> bool:
    signature = inspect.signature(function, follow_wrapped=False)
    own = [None] if next(iter(signature.parameters), "") in ("self", "cls") else []
    with suppress(TypeError):
        return bool(signature.bind(*own, **dict.fromkeys(names)))
    return False


@_cached  # Binding takes longer than most tools do.
def _layout(
    function: FunctionType, count: int, keywords: tuple[str, ...]
) -> list[tuple[str, int | slice, Any]]:
    """Return each argument's name, its place among the positional and keyword values, and its default."""
    places, empty = {name: place for place, name in enumerate(keywords, count)}, inspect.Parameter.empty
    try:
        bound = _declared_signature(function).bind(*range(count), **places)
    except TypeError:  # A decorator takes other arguments than its function.
        return [(str(name), place, empty) for place, name in enumerate([*range(count), *keywords])]
    layout: list[tuple[str, int | slice, Any]] = []
    for name, place in bound.arguments.items():
        parameter = bound.signature.parameters[name]
        if parameter.kind is parameter.VAR_KEYWORD:
            layout += [(key, each, empty) for key, each in place.items()]
        elif parameter.kind is parameter.VAR_POSITIONAL:
            layout.append((name, slice(place[0], count), empty))
        else:
            layout.append((name, place, parameter.default))
    return layout


def _declared_signature(function: FunctionType) -> inspect.Signature:
    """Return the signature, without the `self` that smolagents declares for a function that has none."""
    signature, code = inspect.signature(function), getattr(inspect.unwrap(function), "__code__", None)
    parameters = list(signature.parameters.values())
    if code and parameters and parameters[0].name == "self" and "self" not in code.co_varnames:
        return signature.replace(parameters=parameters[1:])
    return signature
