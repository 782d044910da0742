"""Errors with a position and a next step."""

from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

KeyPath = tuple[str | int, ...]

ErrorKind = Literal[
    "crash",  # the agent raised or exited
    "budget",  # it used up `max_requests`
    "context",  # it overflowed the model's context
    "timeout",
    "script",  # the fake model had no step left, or one left over
    "cassette",  # missing or stale
    "unreadable",  # a cassette is damaged, or of a newer format
    "outage",  # a model or judge gave no usable answer
    "auth",  # a provider turned the key down, which stops the run
    "refused",  # the offline guard stopped a connection
    "unobserved",  # a check asks about something that was not seen
    "storage",  # a cassette could not be written, which stops the run
    "setup",  # a fixture, stub, `given` or `python` check is broken
]
AGENTS_OWN: frozenset[ErrorKind] = frozenset({"crash", "budget", "context"})


class Position(NamedTuple):
    """A place in a user's file. Lines and columns count from 1."""

    file: str
    line: int = 1
    column: int = 1

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}"


class AgentbenchError(Exception):
    """An error that is shown to the user as a message with a next step, not as a traceback."""

    def __init__(
        self, message: str, *, position: Position | None = None, hint: str = "", detail: str = ""
    ) -> None:
        super().__init__(message)
        self.message = message
        self.position = position
        self.hint = hint  # the next step
        self.detail = detail  # lines shown as they are: a difference, or the user's traceback

    def __reduce__(self) -> tuple[object, ...]:
        """Let the error pass from a worker to its parent, whatever its class's constructor takes."""
        return Exception.__new__, (type(self), self.message), vars(self)


class UsageError(AgentbenchError):
    """Bad usage or bad input, found before anything runs."""


class InvalidInputError(UsageError):
    """Every problem that was found in the user's files."""

    def __init__(self, problems: Sequence[AgentbenchError]) -> None:
        super().__init__("\n".join(f"{p.position or 'error'}: {p.message}" for p in problems))
        self.problems = problems


class CaseError(AgentbenchError):
    """Says why a case cannot be judged."""

    def __init__(
        self,
        kind: ErrorKind,
        message: str,
        *,
        position: Position | None = None,
        hint: str = "",
        detail: str = "",
    ) -> None:
        super().__init__(message, position=position, hint=hint, detail=detail)
        self.kind = kind


def dotted(path: Sequence[str | int]) -> str:
    """Write a path of keys as `items[0].name`."""
    return "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in path).removeprefix(".")


def subject_at(path: KeyPath, root: str) -> str:
    """Name the value at a path by its last key, as the subject of a sentence."""
    key = next((f"`{part}`" for part in reversed(path) if isinstance(part, str)), root)
    return f"an item of {key}" if path and isinstance(path[-1], int) else key


def is_cancellation(error: BaseException) -> bool:
    """Tell whether asyncio or trio raised the error to cancel a task, without importing either."""
    return type(error).__name__ in ("CancelledError", "Cancelled")


def did_you_mean(word: object, known: Iterable[object]) -> str:
    """Suggest the closest of the known names, or else list them."""
    from difflib import get_close_matches

    names = {str(name).casefold(): str(name) for name in known}
    if close := get_close_matches(str(word).casefold(), names, n=1):
        return f"Did you mean `{names[close[0]]}`?"
    shown = ", ".join(list(names.values())[:20]) + (", …" if len(names) > 20 else "")
    return f"Choose from: {shown}." if names else ""
