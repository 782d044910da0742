"""Runs users' regular expressions, and stops one that is still backtracking at the case's deadline."""

from collections.abc import Callable
from functools import lru_cache
from typing import TYPE_CHECKING

from agentbench.errors import CaseError

if TYPE_CHECKING:
    from regex import Match, Pattern

SECONDS_OUTSIDE_A_CASE = 10.0


def _outside_a_case() -> float:
    return SECONDS_OUTSIDE_A_CASE


seconds_left: Callable[[], float] = _outside_a_case  # a worker points this at its running case


@lru_cache(maxsize=1024)
def compiled(pattern: str) -> "Pattern[str]":
    """Compile the pattern. Raises ValueError if it is not valid."""
    import regex

    try:
        return regex.compile(pattern)
    except regex.error as error:
        raise ValueError(f"`{pattern}` is not a regular expression: {error}") from None


def search(pattern: str, text: str) -> "Match[str] | None":
    try:
        return compiled(pattern).search(text, timeout=seconds_left(), concurrent=True)
    except TimeoutError:
        raise _too_slow(pattern) from None


def replace(pattern: str, replacement: str, text: str) -> str:
    try:
        return compiled(pattern).sub(replacement, text, timeout=seconds_left(), concurrent=True)
    except TimeoutError:
        raise _too_slow(pattern) from None


def _too_slow(pattern: str) -> CaseError:
    return CaseError(
        "timeout",
        f"the regular expression `{pattern}` was still backtracking at the deadline",
        hint="Nested repeats such as `(a+)+` are the usual cause.",
    )
