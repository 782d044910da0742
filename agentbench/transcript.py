"""What happened in a case, as plain records. Every value is a JSON copy."""

from dataclasses import dataclass, field
from enum import Enum
from typing import Any, Final, Literal


class Unobserved(Enum):
    """Tells "nobody saw it" from `null`."""

    UNOBSERVED = "not observed"


UNOBSERVED: Final = Unobserved.UNOBSERVED

Stop = Literal["done", "max_rounds", "max_iterations"]


@dataclass(frozen=True, slots=True)
class Tool:
    """A function that the agent has."""

    name: str  # without its plugin
    plugin: str | None = None
    parameters: dict[str, Any] = field(default_factory=dict)  # JSON Schema


@dataclass(slots=True)
class Call:
    """A call that the model asked for, whether or not it ran."""

    name: str  # without its plugin
    args: Any  # as the model sent them: the text itself, if it is not JSON
    round: int = 0  # the model reply that asked, counted through the case; equal for parallel calls
    id: str = ""  # unique in the case
    plugin: str | None = None
    agent: str | None = None
    parent: str | None = None  # the id of the call whose tool asked the model
    received: Any = UNOBSERVED  # the arguments as the tool got them, after coercion and defaults
    result: Any = UNOBSERVED
    error: str | None = None  # it raised or was rejected
    error_by_stub: bool = False
    trace: str = ""  # where in the user's code it raised


@dataclass(slots=True)
class Message:
    """Something an agent said, or a model said to a tool (then `parent` is set)."""

    text: str
    round: int = 0
    agent: str | None = None
    parent: str | None = None
    final: bool = False  # it ended that agent's answer: `replies` and `speakers` read only these


@dataclass(slots=True)
class Usage:
    """What a turn took. `None` is unknown, never zero."""

    model_calls: int = 0
    input_tokens: int | None = 0
    output_tokens: int | None = 0
    cost: float | None = 0.0
    seconds: float = 0.0  # in a replay, with the recorded waiting time


@dataclass(slots=True)
class Finding:
    """The judge's verdict on one criterion."""

    met: bool
    reason: str


@dataclass(slots=True)
class Turn:
    """A user's message and all that followed from it."""

    user: str
    reply: str | None = None  # None until the turn has ended
    calls: list[Call] = field(default_factory=list)  # in the model's order
    messages: list[Message] = field(default_factory=list)
    stop: Stop = "done"
    request: Any = UNOBSERVED  # the body of the turn's first model request
    usage: Usage = field(default_factory=Usage)
    state: dict[str, Any] = field(default_factory=dict)  # by dotted path; one that leads nowhere is left out
    findings: dict[str, Finding] = field(default_factory=dict)  # by criterion


@dataclass(slots=True)
class Transcript:
    """A whole conversation."""

    turns: list[Turn] = field(default_factory=list)
    tools: list[Tool] = field(default_factory=list)
    findings: dict[str, Finding] = field(default_factory=dict)  # on the whole conversation

    @property
    def calls(self) -> list[Call]:
        return [call for turn in self.turns for call in turn.calls]

    @property
    def reply(self) -> str | None:
        return self.turns[-1].reply if self.turns else None
