"""Finds the adapters, matchers and providers that other packages add through entry points."""

from functools import cache
from typing import TYPE_CHECKING, TypeVar

from agentbench.errors import UsageError

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

T = TypeVar("T")


@cache
def installed(kind: str) -> dict[str, "EntryPoint"]:
    """Return the entry points of one kind, such as `matcher`, by name. The first call is slow."""
    from importlib.metadata import entry_points

    return {entry.name: entry for entry in reversed(list(entry_points(group=f"agentbench.{kind}s")))}


def load(kind: str, name: str, expected: type[T]) -> T:
    """Import an installed extension. Raises UsageError if that fails or gives another type."""
    entry = installed(kind)[name]
    subject = f"the {kind} `{name}` ({entry.value})"
    try:
        loaded = entry.load()
    except Exception as error:
        raise UsageError(f"{subject} failed to load: {error}") from error
    if not isinstance(loaded, expected):
        raise UsageError(f"{subject} is not an instance of `{expected.__name__}`")
    return loaded
