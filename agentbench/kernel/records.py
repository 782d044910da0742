"""Defines the results of a turn and of a call."""

from dataclasses import dataclass, field
from typing import Any

from agentbench.kernel.function import Function
from agentbench.transcript import UNOBSERVED, Stop, as_text
from agentbench.wire.records import ToolCall


@dataclass(slots=True)
class Answer:
    """Says how a turn ended."""

    text: str
    stop: Stop = "done"
    agent: str | None = None
    messages: list["Answer"] = field(default_factory=list)  # in a group, what each member said

    def __str__(self) -> str:
        return self.text


@dataclass(slots=True)
class Outcome:
    """Says what became of a call that the model asked for."""

    call: ToolCall
    function: Function | None = None
    received: Any = UNOBSERVED  # a JSON copy of the arguments as the tool got them, if it ran
    result: Any = UNOBSERVED  # a JSON copy of what went back to the model
    error: str | None = None
    exception: BaseException | None = None  # A rejected call has an `error`, but no exception.
    terminate: bool = False  # a filter ended the turn
    raised: Exception | None = None  # The function's last attempt raised it, even if a filter caught it.

    @property
    def text(self) -> str:
        """Return the content of the tool message."""
        return as_text(self.result) if self.error is None else f"Error: {self.error}"
