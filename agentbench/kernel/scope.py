"""Holds the agent, call and kernel that are running now, for services and tools to read."""

from contextvars import ContextVar
from typing import Generic, TypeVar

from agentbench.wire.records import ToolCall

T = TypeVar("T")

current_agent: ContextVar[str | None] = ContextVar("current_agent", default=None)
current_call: ContextVar[ToolCall | None] = ContextVar("current_call", default=None)
current_kernel: ContextVar[object] = ContextVar("current_kernel")


class holding(Generic[T]):
    """Sets a variable for a block. It is a class because a generator costs three times as much."""

    __slots__ = ("_token", "_value", "_variable")

    def __init__(self, variable: ContextVar[T], value: T) -> None:
        self._variable, self._value = variable, value

    def __enter__(self) -> None:
        self._token = self._variable.set(self._value)

    def __exit__(self, *_: object) -> None:
        try:  # noqa: SIM105
            self._variable.reset(self._token)
        except ValueError:  # The garbage collector closes an abandoned coroutine in another context.
            pass
