"""Defines what a check is given, and what it returns."""

from collections.abc import Callable, Mapping
from operator import attrgetter
from typing import Any, NamedTuple

from agentbench.errors import CaseError, KeyPath
from agentbench.transcript import Call, Part, Transcript

Functions = Mapping[str, Callable[..., Any]]  # These are the `python` checks, by their reference.

_ROUND = attrgetter("round")


class Scope:
    """Holds what a check looks at: one turn, or the whole conversation."""

    __slots__ = ("calls", "functions", "index", "transcript", "turns")

    def __init__(self, transcript: Transcript, index: int | None, functions: Functions | None = None) -> None:
        self.functions = functions or {}
        self.transcript = transcript
        self.index = index
        self.turns = transcript.turns if index is None else [transcript.turns[index]]
        calls = transcript.calls if index is None else self.turns[0].calls
        # A nested call may be listed between two calls of one reply.
        self.calls: list[Call] = sorted(calls, key=_ROUND) if len(calls) > 1 else calls

    def require_seen(self, part: Part) -> None:
        """Raise unless all of this part of the conversation was seen."""
        if gap := self.transcript.gaps.get(part):
            message = f"the agent's {part} cannot be checked, since {gap.reason}"
            raise CaseError("unobserved", message, hint=gap.hint)


class Failure(NamedTuple):
    kind: str
    message: str
    at: KeyPath = ()  # This path continues the check's own.


# A check returns None if it holds. A failure's message is written only if someone will read it.
LazyFailure = Callable[[], Failure] | None


def unobserved(what: str, hint: str = "") -> CaseError:
    return CaseError("unobserved", f"{what} was not observed, so the check cannot be judged", hint=hint)
