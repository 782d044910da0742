"""Gathers all the checks of one case."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from agentbench.checks.expect import Expect
from agentbench.checks.scope import Functions
from agentbench.errors import KeyPath


@dataclass(slots=True)
class Expectations:
    turns: list[Expect | None] = field(default_factory=list)  # The transcript may have more turns.
    whole: Expect | None = None
    always: Expect | None = None
    allow_tool_errors: bool = False
    functions: Functions = field(default_factory=dict)

    def parts(self) -> Iterator[tuple[KeyPath, int | None, Expect]]:
        """Yield each `Expect`, with its path and the index of its turn."""
        for index, expect in enumerate(self.turns):
            if expect is not None:
                yield ("turns", index, "expect"), index, expect
        if self.whole is not None:
            yield ("expect",), None, self.whole
        if self.always is not None:
            yield ("always",), None, self.always

    @property
    def state_paths(self) -> list[str]:
        """List the paths whose values each `Turn.state` has to hold."""
        return list(dict.fromkeys(path for _, _, expect in self.parts() for path in expect.state or ()))

    def criteria(self) -> Iterator[tuple[int | None, str]]:
        """Yield each question for the judge once, with its turn's index or None for the whole case."""
        asked = ((turn, text) for _, turn, expect in self.parts() for text in expect.judge or ())
        return iter(dict.fromkeys(asked))
