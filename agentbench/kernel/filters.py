"""What filters see, and how they nest. Contexts have slots, so that a misspelt attribute is an error."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, TypeVar

from agentbench.kernel.function import Function
from agentbench.kernel.services import Message

C = TypeVar("C")

FilterKind = Literal["function", "prompt", "auto_invocation"]
Filter = Callable[[Any, Callable[[Any], Awaitable[None]]], Awaitable[None]]


@dataclass(slots=True)
class PromptContext:
    """A prompt or a user's message, before the model sees it."""

    kernel: Any  # the Kernel
    prompt: str
    result: str | None = None  # an answer in the model's place


@dataclass(slots=True)
class FunctionContext:
    """Any invocation of a function."""

    kernel: Any  # the Kernel
    function: Function
    arguments: dict[str, Any]  # coerced, and with defaults
    result: Any = None


@dataclass(slots=True, kw_only=True)
class AutoInvocationContext(FunctionContext):
    """A call that the model asked for."""

    history: list[Message]
    round: int  # the model's reply in this turn, from 0
    terminate: bool = False  # ends the turn, with this call's result as the reply


def through(filters: Sequence[Filter], step: Callable[[C], Awaitable[None]], context: C) -> Awaitable[None]:
    """Runs the step inside the filters, the first outermost."""
    if not filters:
        return step(context)
    return filters[0](context, partial(through, filters[1:], step))
