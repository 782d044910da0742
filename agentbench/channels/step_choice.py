"""Says which fake steps a request may take, and notices when two requests race for one."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from agentbench import patterns
from agentbench.channels.branches import Moment
from agentbench.wire import Format, Reply
from agentbench.wire.formats import history_of


@dataclass(slots=True)
class FakeRequest:
    """A request to the fake model."""

    body: dict[str, Any]
    wire: Format
    agent: str | None

    def texts(self) -> list[str]:
        return list(_texts(self.body))

    def subjects(self) -> list[str]:
        """Return what `when` looks at: the instructions, then the latest message."""
        history = history_of(self.wire, self.body)
        system = [said.get("content") for said in history if said["role"] in ("system", "developer")]
        parts = [
            [self.body.get(self.wire.INSTRUCTIONS_KEY or ""), system],
            [s.get("content") for s in history[-1:]],
        ]
        return ["\n".join(_texts(part, skipped=("type", "role", "cache_control"))) for part in parts]

    def match(self, when: str | None, agent: str | None) -> dict[str, Any] | None:
        """Return the named groups of `when`, or None if a step with these conditions is not for it."""
        if agent not in (None, self.agent):
            return None
        if when is None:
            return {}
        found = next(filter(None, (patterns.search(when, text) for text in self.subjects())), None)
        return found.groupdict() if found else None


@dataclass(slots=True)
class Answered:
    """A request that has taken a step."""

    index: int
    request: FakeRequest
    answer: Reply | int
    moment: Moment

    def races_with(self, later: FakeRequest) -> bool:
        """Tell whether the running code's request could as well have come first."""
        return self.moment.is_concurrent() and not self._is_held_by(later)

    def _is_held_by(self, later: FakeRequest) -> bool:
        """Occurrences are counted, since both prompts may name an answer as short as `yes`."""
        if isinstance(self.answer, int):
            return False
        signs = [
            self.answer.text.strip(),
            *(sign for call in self.answer.calls for sign in (call.id, call.name)),
        ]
        before, after = ("\n".join(request.texts()) for request in (self.request, later))
        return any(after.count(sign) > before.count(sign) for sign in signs if sign)


def _texts(value: Any, skipped: tuple[str, ...] = ()) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        yield from _texts([item for key, item in value.items() if key not in skipped], skipped)
    elif isinstance(value, list):
        for item in value:
            yield from _texts(item, skipped)
