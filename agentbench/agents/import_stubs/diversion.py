"""Decides, at each call of a diverted function, whose call it is and what happens."""

import inspect
from collections.abc import Awaitable, Callable
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from queue import Queue
from threading import Lock, get_ident
from types import FunctionType
from typing import Any

from agentbench.agents.event_loop import drive
from agentbench.agents.import_stubs.targets import Target
from agentbench.agents.stubs import StandIn, StubError
from agentbench.channels import Channel
from agentbench.channels.events import StubRaised
from agentbench.errors import CaseError
from agentbench.intercept import current_channel
from agentbench.intercept.patching import wrap
from agentbench.intercept.trampolines import divert
from agentbench.kernel.scope import holding

# What frameworks pass to a tool beside the model's arguments, by the end of its class's name.
_INJECTED = ("Context", "ContextWrapper", "Runtime", "Kernel")


@dataclass(slots=True, eq=False)
class CaseStubs:
    channel: Channel
    stand_ins: dict[Target, tuple[str, StandIn]] = field(default_factory=dict)  # with the stub's name
    thread: int = field(default_factory=get_ident)

    def find(self, function: FunctionType, args: tuple[Any, ...]) -> tuple[str, StandIn] | None:
        for target, found in reversed(self.stand_ins.items()):
            if target.function is function and (
                target.instance is None or (args and args[0] is target.instance)
            ):
                return found
        return None


this_case: ContextVar[CaseStubs | None] = ContextVar("import_stubs", default=None)
running: set[CaseStubs] = set()  # the cases that have any
ever_stubbed: set[FunctionType] = set()

_let_through: ContextVar[tuple[StandIn, FunctionType] | None] = ContextVar("let_through", default=None)
_takes_jobs: ContextVar[bool] = ContextVar("takes_jobs", default=False)
_diverted: set[FunctionType] = set()
_lock = Lock()


def hold(function: FunctionType) -> None:
    """For good: a thread of a case may outlast it. Without a stub, the function does what it did."""
    with _lock:
        if not _diverted:
            wrap(Queue, "get", _get)
        if function not in _diverted:
            divert(function, lambda original, args, kwargs: _call(function, original, args, kwargs))
            _diverted.add(function)


def _get(get: Callable[..., Any], queue: Any, /, *args: Any, **kwargs: Any) -> Any:
    """A thread that one case started, and that reads a queue, may be taking the jobs of others."""
    if type(queue).__name__ != "LifoQueue" and (case := this_case.get()) and case.thread != get_ident():
        _takes_jobs.set(True)  # not for a pool of connections, which is a stack
    return get(queue, *args, **kwargs)


def _call(
    function: FunctionType, original: FunctionType, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Any:
    case = next((each for each in list(running) if each.channel is current_channel()), None)
    if case is None:
        _refuse_if_stubbed(function, args)
        return original(*args, **kwargs)
    found, outer = case.find(function, args), _let_through.get()
    if found is None and _takes_jobs.get():
        _refuse_if_stubbed(function, args)
    if found is None or (outer and outer[0] is found[1] and outer[1] is not function):  # an inner layer
        return original(*args, **kwargs)
    name, stand_in = found
    is_async = inspect.iscoroutinefunction(original)

    async def real() -> Any:
        with holding(_let_through, (stand_in, function)):
            result = original(*args, **kwargs)
            return await result if is_async else result

    playing = _play(case.channel, name, stand_in, real, _arguments(function, args, kwargs))
    return playing if is_async else drive(playing)


async def _play(
    channel: Channel,
    name: str,
    stand_in: StandIn,
    real: Callable[[], Awaitable[Any]],
    arguments: dict[str, Any],
) -> Any:
    try:
        return await stand_in.play(real, arguments)
    except StubError as error:
        channel.report(StubRaised(name.replace(":", ".").rpartition(".")[2], arguments, error.message))
        raise


def _refuse_if_stubbed(function: FunctionType, args: tuple[Any, ...]) -> None:
    """The call may be working for any of the cases, or for one that has ended."""
    holders = [case for case in list(running) if case.find(function, args)]
    channel = current_channel()
    if holders or (channel and channel.ended and function in ever_stubbed):
        error = CaseError(
            "setup",
            f"the stubbed function `{function.__qualname__}` was called by a thread or task of unknown case",
            hint="It did not run. Use a `ThreadPoolExecutor`, or start a worker in a `factory` or `fixture`.",
        )
        for each in filter(None, [channel, *(case.channel for case in holders)]):
            each.fail(error)
        raise error


def _arguments(function: FunctionType, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
    """By name, which is how a recorded call is known."""
    named = {**{str(place): value for place, value in enumerate(args)}, **kwargs}
    with suppress(TypeError):  # a decorator takes other arguments than its function
        named = dict(inspect.signature(function).bind(*args, **kwargs).arguments)
    return {
        name: value
        for name, value in named.items()
        if name not in ("self", "cls") and not type(value).__name__.endswith(_INJECTED)
    }
