"""Defines a logged conversation, whatever format it was read from."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from agentbench.errors import Position
from agentbench.transcript import Stop, TranscriptPart
from agentbench.walking import texts_in
from agentbench.wire.parts import Json


@dataclass(slots=True, eq=False)
class LoggedCall:
    """Holds a call, with what the log shows of its outcome."""

    id: str
    name: str
    arguments: str  # They are JSON, unless the model sent something else.
    result: str | None = None  # It is None if the log does not hold it.
    is_error: bool = False
    ran: bool = False  # A span shows that the tool ran to its end.
    seconds: float | None = None
    steps: list["LoggedStep"] = field(default_factory=list)  # A sub-agent took these within the call.


@dataclass(slots=True)
class LoggedUsage:
    """Holds what one request to a model took. `None` is unknown."""

    input_tokens: int | None = None
    output_tokens: int | None = None
    cost: float | None = None


@dataclass(slots=True, eq=False)
class LoggedStep:
    """Holds one reply of a model. Without `usage`, it is a call that was seen only where it ran."""

    text: str = ""
    calls: list[LoggedCall] = field(default_factory=list)
    agent: str | None = None
    stop: Stop | None = None  # It is None if the log does not say why the model stopped.
    seconds: float = 0.0
    usage: LoggedUsage | None = field(default_factory=LoggedUsage)
    # The agent's own code gave the model these messages: its instructions, and perhaps documents.
    prompt: list[Json] = field(default_factory=list)


@dataclass(slots=True)
class LoggedTurn:
    """Holds a user's message and the steps that followed it."""

    user: str
    steps: list[LoggedStep] = field(default_factory=list)
    seconds: float | None = None


@dataclass(slots=True)
class Log:
    """Holds one logged conversation."""

    start: Position
    id: str = ""  # This is the id that the log gives its conversation, session or trace.
    is_request: bool = False  # It is one request to a model, with its response.
    instructions: str = ""
    tools: dict[str, Json] = field(default_factory=dict)  # Each has a name, a description and parameters.
    turns: list[LoggedTurn] = field(default_factory=list)
    gaps: dict[TranscriptPart, str] = field(
        default_factory=dict
    )  # Each says why a part was not seen in full.
    notes: list[str] = field(default_factory=list)  # Each says what was left out.
    keys: list[str] = field(default_factory=list)  # Other people's API keys in it, which are to be redacted.

    @property
    def calls(self) -> list[LoggedCall]:
        """List all calls, with those of sub-agents."""
        return [call for turn in self.turns for call in _calls_in(turn.steps)]

    @property
    def texts(self) -> list[str]:
        """List every text of the log that a result may show."""
        steps = [step for turn in self.turns for step in turn.steps]
        steps += [step for call in self.calls for step in call.steps]
        return [
            self.instructions,
            *texts_in(self.tools),
            *(turn.user for turn in self.turns),
            *(text for step in steps for text in (step.text, *(said["content"] for said in step.prompt))),
            *(text for call in self.calls for text in (call.arguments, call.result or "")),
            *self.gaps.values(),
            *self.notes,
        ]

    def add_gap(self, reason: str, *parts: TranscriptPart) -> None:
        for part in parts:
            self.gaps.setdefault(part, reason)

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)


def _calls_in(steps: list[LoggedStep]) -> Iterator[LoggedCall]:
    for step in steps:
        for call in step.calls:
            yield call
            yield from _calls_in(call.steps)
