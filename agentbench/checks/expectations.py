"""Gathers all the checks of one case."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import get_args

from agentbench.checks.coverage import gap_in
from agentbench.checks.criteria import Criterion
from agentbench.checks.expect import Expect
from agentbench.checks.scope import Functions
from agentbench.errors import KeyPath
from agentbench.transcript import Gap, Transcript, TranscriptPart


@dataclass(slots=True)
class Expectations:
    turns: list[Expect | None] = field(default_factory=list)  # The transcript may have more turns.
    whole: Expect | None = None
    always: Expect | None = None
    allow_tool_errors: bool = False
    functions: Functions = field(default_factory=dict)
    allow_stops: bool = False
    skip_failed_calls: bool = False  # Checks see only the calls that ran without an error.

    def parts(self) -> Iterator[tuple[KeyPath, int | None, Expect]]:
        """Yield each `Expect`, with its path and the index of its turn."""
        for index, expect in enumerate(self.turns):
            if expect is not None:
                yield ("turns", index, "expect"), index, expect
        if self.whole is not None:
            yield ("expect",), None, self.whole
        if self.always is not None:
            yield ("always",), None, self.always

    def on_ending(self, index: int, *, is_last: bool) -> Iterator[Expect]:
        """Yield each `Expect` that may say how this turn ends."""
        for path, turn, expect in self.parts():
            if turn == index or path == ("always",) or (turn is None and is_last):
                yield expect

    def expects_raise(self, index: int) -> bool:
        is_last = index >= len(self.turns) - 1
        return any(expect.raises is not None for expect in self.on_ending(index, is_last=is_last))

    @property
    def expects_no_request(self) -> bool:
        return any(expect.expects_no_request for _, _, expect in self.parts())

    def gaps(self, transcript: Transcript) -> dict[TranscriptPart, Gap]:
        """Return the parts of the conversation on which no check can be judged."""
        if not (transcript.gaps or transcript.is_outside):
            return {}
        expects_none = self.expects_no_request
        found = {
            part: gap_in(transcript, part, expects_no_request=expects_none)
            for part in get_args(TranscriptPart)
        }
        return {part: gap for part, gap in found.items() if gap}

    @property
    def state_paths(self) -> list[str]:
        """List the paths whose values each `Turn.state` has to hold."""
        return list(dict.fromkeys(path for _, _, expect in self.parts() for path in expect.state or ()))

    @property
    def references(self) -> list[str]:
        """List the calls of each `same_state_as`."""
        return list(dict.fromkeys(calls for _, _, expect in self.parts() if (calls := expect.same_state_as)))

    def criteria(self) -> Iterator[tuple[int | None, Criterion]]:
        """Yield each question for the judge once, with its turn's index or None for the whole case."""
        asked = [(turn, each) for _, turn, expect in self.parts() for each in expect.judge or ()]
        return iter({(turn, each.question): (turn, each) for turn, each in asked}.values())
