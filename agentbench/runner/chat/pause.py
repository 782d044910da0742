"""Reads what a person types while the agent is paused."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from agentbench.errors import CaseError, did_you_mean
from agentbench.turn_input import Approval, Resume, TurnInput
from agentbench.wire import parse_arguments

_SHORT_ANSWERS = {"y": True, "yes": True, "n": False, "no": False}


@dataclass(frozen=True, slots=True)
class Pause:
    tools: list[str]  # the names of those that wait
    waits_for: Sequence[str]  # the keys of a turn that answer it

    @property
    def prompt(self) -> str:
        ways = {
            "user": "an answer",
            "approve": "/approve, /decline" + ", /approve NAME for only that tool" * (len(self.tools) > 1),
            "resume": "/resume VALUE",
        }
        waiting = f"Waiting: {', '.join(self.tools)}." if self.tools else "The agent waits."
        return f"{waiting} Type {', '.join(way for key, way in ways.items() if key in self.waits_for)}."

    def read(self, line: str) -> TurnInput:
        """Turn a line into an answer. If the agent takes no text, a plain yes or no approves or declines."""
        if line.lower() in _SHORT_ANSWERS and "user" not in self.waits_for:
            return Approval(_SHORT_ANSWERS[line.lower()])
        command, _, rest = line.partition(" ")
        if command in ("/approve", "/decline"):
            return self._approval(command == "/approve", rest.replace(",", " ").split())
        if command == "/resume":
            with suppress(ValueError):
                return Resume(parse_arguments(rest))
            return Resume(rest.strip())
        if "user" not in self.waits_for:
            raise CaseError("script", "the agent is paused, and takes no message", hint=self.prompt)
        return line

    def _approval(self, answer: bool, names: list[str]) -> Approval:
        """Give the answer to the named tools and its opposite to the others, or the answer to all."""
        for name in names:
            if name not in self.tools:
                raise CaseError("script", f"no call of `{name}` waits", hint=did_you_mean(name, self.tools))
        return Approval({tool: (tool in names) == answer for tool in self.tools} if names else answer)
