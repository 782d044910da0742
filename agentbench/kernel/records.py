"""The results of a turn and of a call."""

from dataclasses import dataclass, field
from typing import Any

from agentbench.kernel.function import Function
from agentbench.transcript import UNOBSERVED, Stop, as_text
from agentbench.wire.records import ToolCall


@dataclass(slots=True)
class Answer:
    """How a turn ended."""

    text: str
    stop: Stop = "done"
    agent: str | None = None
    messages: list["Answer"] = field(default_factory=list)  # in a group, what each member said

    def __str__(self) -> str:
        return self.text


@dataclass(slots=True)
class Outcome:
    """What became of a call that the model asked for."""

    call: ToolCall
    function: Function | None = None
    received: Any = UNOBSERVED  # a JSON copy of the arguments as the tool got them, if it ran
    result: Any = UNOBSERVED  # a JSON copy of what went back to the model
    error: str | None = None
    exception: BaseException | None = None  # None also if the call was rejected
    terminate: bool = False  # a filter ended the turn
    raised: Exception | None = None  # by the function's last attempt, even if a filter caught it

    @property
    def text(self) -> str:
        """The content of the tool message."""
        return as_text(self.result) if self.error is None else f"Error: {self.error}"
