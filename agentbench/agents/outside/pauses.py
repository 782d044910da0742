"""Holds each turn against the pause before it, so that an adapter gets only an answer that fits."""

import inspect
from collections.abc import Awaitable

from agentbench.agents.case_context import CaseContext
from agentbench.agents.outside.adapter import Answer, Respond
from agentbench.channels import events
from agentbench.errors import CaseError
from agentbench.turn_input import Approval, Resume, TurnInput


class PauseGuard:
    """Stands in front of an adapter's `Respond`."""

    def __init__(self, respond: Respond, context: CaseContext) -> None:
        self._respond, self._context, self._channel = respond, context, context.channel

    def __call__(self, given: TurnInput) -> str | Answer | Awaitable[str | Answer]:
        key = "approve" if isinstance(given, Approval) else "resume" if isinstance(given, Resume) else "user"
        if key not in (self._context.waits_for or ["user"]):
            raise self._misfit(key)
        if self._context.waits_for:
            self._check_names(given)
            self._channel.report(events.PauseAnswered())
            given = Resume(given) if isinstance(given, str) else given
        found = self._respond(given)
        return self._note_later(found) if inspect.isawaitable(found) else self._note(found)

    def _note(self, answer: str | Answer) -> str | Answer:
        self._context.waits_for = answer.waits_for if isinstance(answer, Answer) else ()
        return answer

    async def _note_later(self, answer: Awaitable[str | Answer]) -> str | Answer:
        return self._note(await answer)

    def _check_names(self, given: TurnInput) -> None:
        """Raises before any call is approved or declined, so that a chat can try again."""
        if isinstance(given, Approval):
            for call in self._channel.builder.transcript.calls:
                if call.approval == "waiting":
                    given.allows(call.name)

    def _misfit(self, key: str) -> CaseError:
        if not self._context.waits_for:
            hint = "If it should have asked first, expect `stop: paused` in the turn before."
            return CaseError("script", f"the turn has `{key}`, but the agent waits for nothing", hint=hint)
        hint = f"Answer it with {' or '.join(f'`{name}`' for name in self._context.waits_for)}."
        return CaseError("script", f"the agent is paused, and `{key}` does not answer that", hint=hint)
