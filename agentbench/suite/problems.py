"""Collects what is wrong with the suites, so that it is all reported at once."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from agentbench.errors import AgentbenchError, InvalidInputError, KeyPath, Position, UsageError
from agentbench.specs import Flaw


class Problems:
    def __init__(self) -> None:
        self._found: dict[object, AgentbenchError] = {}

    def add(self, error: AgentbenchError) -> None:
        """Add a problem, unless another case or row has already shown the same one."""
        for problem in error.problems if isinstance(error, InvalidInputError) else [error]:
            self._found.setdefault((problem.position, problem.message.partition(" (in ")[0]), problem)

    @contextmanager
    def collecting(self, locate: Callable[[], Position] | None = None) -> Iterator[None]:
        """Collect a UsageError instead of raising it. `locate` gives a position to one that has none."""
        try:
            yield
        except UsageError as error:
            error.position = error.position or (locate() if locate else None)
            self.add(error)

    def raise_any(self) -> None:
        if self._found:
            raise InvalidInputError(sorted(self._found.values(), key=_sort_key))


def invalid(
    flaws: Iterable[Flaw], locate: Callable[[KeyPath], Position], suffix: str = ""
) -> InvalidInputError:
    return InvalidInputError(
        [UsageError(f.message + suffix, position=locate(f.path), hint=f.hint) for f in flaws]
    )


def _sort_key(problem: AgentbenchError) -> tuple[str, int, int]:
    position = problem.position or Position("")
    return position.file, position.line, position.column
