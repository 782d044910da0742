"""Defines what every log reader returns."""

from dataclasses import dataclass

from agentbench.errors import Position
from agentbench.wire.parts import Json


@dataclass(frozen=True, slots=True)
class Log:
    """Holds one logged conversation."""

    start: Position
    request: Json  # This is the request body, for its tools and instructions. It is empty if none was logged.
    messages: list[Json]  # They are in the Chat Completions format.
    notes: list[str]  # Each says what was left out.
