"""Says which fake steps a request may take, and notices when two requests race for one."""

import re
from dataclasses import dataclass
from typing import Any

from agentbench import patterns
from agentbench.channels.branches import Moment
from agentbench.walking import texts_in
from agentbench.wire import Format, Reply
from agentbench.wire.formats import history_of


@dataclass(slots=True)
class FakeRequest:
    """A request to the fake model."""

    body: dict[str, Any]
    wire: Format
    agent: str | None

    def subjects(self) -> list[str]:
        """Return what `when` looks at: the instructions, then the latest message."""
        history = history_of(self.wire, self.body)
        system = [said.get("content") for said in history if said["role"] in ("system", "developer")]
        instructions = [self.body.get(self.wire.INSTRUCTIONS_KEY or ""), system]
        latest = [said.get("content") for said in history[-1:]]
        return [
            "\n".join(texts_in(part, ("type", "role", "cache_control"))) for part in (instructions, latest)
        ]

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
    moment: Moment | None

    def is_quoted_by(self, later: FakeRequest) -> bool:
        """Say whether a request holds this one's answer, and so had to come after it."""
        if isinstance(self.answer, int):
            return False
        signs = [self.answer.text.strip()]
        signs += [sign for call in self.answer.calls for sign in (call.id, call.name)]
        # Occurrences are counted, since both prompts may hold an answer as short as `yes`.
        before, after = ("\n".join(texts_in(request.body)) for request in (self.request, later))
        return any(_count(sign, after) > _count(sign, before) for sign in signs if sign)


def _count(sign: str, text: str) -> int:
    """Count where the text holds the sign, but not inside a longer word. JSON's `\\n` ends a word too."""
    if not (sign.isascii() and sign.isalnum()):
        return text.count(sign)
    return len(re.findall(rf"(?:(?<![a-zA-Z0-9])|(?<=\\[nrt])){sign}(?![a-zA-Z0-9])", text))
