"""Defines what the kernel needs of a model, and the settings of its requests."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from agentbench.errors import UsageError, did_you_mean
from agentbench.wire.records import Reply

Content = str | list[dict[str, Any]]  # text, or the parts of a message as Chat Completions has them
Message = dict[str, Any]  # OpenAI-style
OnText = Callable[[str], None]

_CHOICES = ("auto", "none", "required")
_NOT_PARAMETERS = {
    "model": "The service decides the model.",
    "messages": "Give the agent a `history`.",
    "tools": "Add a plugin to the kernel.",
    "tool_choice": "Use the setting `function_choice`.",
    "stream": "Use the setting `stream`.",
}


class Service(Protocol):
    """The interface of a model."""

    async def complete(self, request: dict[str, Any], on_text: OnText | None = None) -> Reply:
        """Answer a Chat Completions body that has no `model`. The caller never changes it afterwards."""


@dataclass(frozen=True, slots=True)
class Settings:
    """Says how an agent takes its turns."""

    function_choice: Literal["auto", "none", "required"] = "auto"  # `required` binds the first round only
    max_rounds: int = 10  # model requests in a turn
    stream: bool = False
    concurrent_calls: bool = True
    invoke: bool = True  # if not, the turn ends with the first reply and no tool runs
    parameters: dict[str, Any] = field(default_factory=dict)  # sent as they are: temperature…

    def __post_init__(self) -> None:
        if self.function_choice not in _CHOICES:
            hint = did_you_mean(self.function_choice, _CHOICES)
            raise UsageError(f"unknown function choice `{self.function_choice}`", hint=hint)
        if self.max_rounds < 1:
            raise UsageError("`max_rounds` must be at least 1")
        for name in self.parameters:
            if name in _NOT_PARAMETERS:
                raise UsageError(f"`{name}` cannot be a model parameter", hint=_NOT_PARAMETERS[name])
