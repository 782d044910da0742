"""Defines what filters see, and nests them. Contexts have slots, so a misspelt attribute is an error."""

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
    """Holds a prompt or a user's message, before the model sees it."""

    kernel: Any  # the Kernel
    prompt: str
    result: str | None = None  # an answer in the model's place


@dataclass(slots=True)
class FunctionContext:
    """Holds an invocation of a function, whoever asked for it."""

    kernel: Any  # the Kernel
    function: Function
    arguments: dict[str, Any]  # coerced, and with defaults
    result: Any = None


@dataclass(slots=True, kw_only=True)
class AutoInvocationContext(FunctionContext):
    """Holds a call that the model asked for."""

    history: list[Message]
    round: int  # the model's reply in this turn, from 0
    terminate: bool = False  # ends the turn, with this call's result as the reply


def through(filters: Sequence[Filter], step: Callable[[C], Awaitable[None]], context: C) -> Awaitable[None]:
    """Run the step inside the filters. The first filter is the outermost."""
    if not filters:
        return step(context)
    return filters[0](context, partial(through, filters[1:], step))
