"""Who is at work right now, for services and tools to read."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import TYPE_CHECKING, TypeVar

from agentbench.wire.records import ToolCall

if TYPE_CHECKING:
    from agentbench.kernel.core import Kernel

T = TypeVar("T")

current_agent: ContextVar[str | None] = ContextVar("current_agent", default=None)
current_call: ContextVar[ToolCall | None] = ContextVar("current_call", default=None)
current_kernel: "ContextVar[Kernel]" = ContextVar("current_kernel")


@contextmanager
def holding(variable: ContextVar[T], value: T) -> Iterator[None]:
    token = variable.set(value)
    try:
        yield
    finally:
        with suppress(ValueError):  # an abandoned coroutine is closed in whatever context collects it
            variable.reset(token)
