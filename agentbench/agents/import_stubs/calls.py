"""Answers the calls of a function that a case has stubbed by its import path."""

import inspect
from contextlib import suppress
from contextvars import ContextVar
from functools import cache, partial
from types import FunctionType
from typing import Any, NamedTuple

from agentbench.agents.event_loop import drive
from agentbench.agents.import_stubs.layers import Layer
from agentbench.agents.stubs import StubError, StubPlayer
from agentbench.channels import Channel
from agentbench.channels.events import StubRaised
from agentbench.intercept.trampolines import divert
from agentbench.kernel.scope import holding

# What frameworks pass to a tool beside the model's arguments, by the end of its class's name.
_INJECTED = ("Context", "ContextWrapper", "Runtime", "Kernel")


class ImportStub(NamedTuple):
    name: str
    layer: Layer
    player: StubPlayer
    channel: Channel


# The stubs of the latest case. They outlast it, so that a thread which it left reaches no real function.
active: list[ImportStub] = []

# The stub that has let the running call through to the real function, and the layer at which it did.
_let_through: ContextVar[tuple[StubPlayer, FunctionType] | None] = ContextVar("let_through", default=None)


@cache
def patch(function: FunctionType) -> None:
    """Patch `function` permanently. While no stub is active for it, it does what it did."""
    divert(function, partial(_call, function))


def _call(
    function: FunctionType, original: FunctionType, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Any:
    stub = next((stub for stub in reversed(active) if stub.layer.covers(function, args)), None)
    outer = _let_through.get()
    if stub is None or (outer and outer[0] is stub.player and outer[1] is not function):  # an inner layer
        return original(*args, **kwargs)
    is_async = inspect.iscoroutinefunction(original)

    async def real() -> Any:
        with holding(_let_through, (stub.player, function)):
            result = original(*args, **kwargs)
            return await result if is_async else result

    arguments = _arguments(function, args, kwargs)

    async def play() -> Any:
        implied = _defaults(function) | kwargs
        try:
            return await stub.player.play(real, arguments, implied=implied, blocking=not is_async)
        except StubError as error:
            name = stub.name.replace(":", ".").rpartition(".")[2]
            stub.channel.report(StubRaised(name, arguments, error.message))
            raise

    return play() if is_async else drive(play())


def _defaults(function: FunctionType) -> dict[str, Any]:
    parameters = inspect.signature(function).parameters
    return {name: each.default for name, each in parameters.items() if each.default is not each.empty}


def _arguments(function: FunctionType, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
    """Return the arguments by name, which is how a recorded call is found again."""
    named = {**{str(place): value for place, value in enumerate(args)}, **kwargs}
    with suppress(TypeError):  # a decorator takes other arguments than its function
        named = dict(inspect.signature(function).bind(*args, **kwargs).arguments)
    return {name: value for name, value in named.items() if not is_injected(name, value)}


def is_injected(name: str, value: object) -> bool:
    """Return whether Python or a framework passed this argument, and not the model."""
    return name in ("self", "cls") or type(value).__name__.endswith(_INJECTED)


def is_stubbed(function: FunctionType, args: tuple[Any, ...]) -> bool:
    return any(stub.layer.covers(function, args) for stub in active)
