"""Users' regular expressions, which stop at the case's deadline however they backtrack."""

from collections.abc import Callable
from contextvars import ContextVar
from functools import lru_cache
from time import monotonic
from typing import TYPE_CHECKING

from agentbench.errors import CaseError

if TYPE_CHECKING:
    from regex import Match, Pattern

SECONDS_OUTSIDE_A_CASE = 10.0

deadline: ContextVar[float | None] = ContextVar("deadline", default=None)
clock: ContextVar[Callable[[], float]] = ContextVar("clock", default=monotonic)  # of the deadline


@lru_cache(maxsize=1024)
def compiled(pattern: str) -> "Pattern[str]":
    """Raises ValueError if the pattern is not valid."""
    import regex

    try:
        return regex.compile(pattern)
    except regex.error as error:
        raise ValueError(f"`{pattern}` is not a regular expression: {error}") from None


def search(pattern: str, text: str) -> "Match[str] | None":
    try:
        return compiled(pattern).search(text, timeout=_seconds_left(), concurrent=True)
    except TimeoutError:
        raise _too_slow(pattern) from None


def replace(pattern: str, replacement: str, text: str) -> str:
    try:
        return compiled(pattern).sub(replacement, text, timeout=_seconds_left(), concurrent=True)
    except TimeoutError:
        raise _too_slow(pattern) from None


def _seconds_left() -> float:
    end = deadline.get()
    return SECONDS_OUTSIDE_A_CASE if end is None else max(end - clock.get()(), 0.001)


def _too_slow(pattern: str) -> CaseError:
    return CaseError(
        "timeout",
        f"the regular expression `{pattern}` was still backtracking at the deadline",
        hint="Nested repeats such as `(a+)+` are the usual cause.",
    )
