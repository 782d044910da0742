"""Checks each turn against the pause before it, so that an adapter gets only an answer that fits."""

from agentbench.agents.case_context import CaseContext
from agentbench.channels import events
from agentbench.errors import CaseError
from agentbench.transcript import Transcript
from agentbench.turn_input import Approval, Resume, TurnInput


def fit_to_pause(given: TurnInput, context: CaseContext) -> TurnInput:
    """Return the input as the adapter is to get it. Raises CaseError if the agent does not wait for it."""
    key = "approve" if isinstance(given, Approval) else "resume" if isinstance(given, Resume) else "user"
    if not context.waits_for:
        if key == "user":
            return given
        hint = "If it should have asked first, expect `stop: paused` in the turn before."
        raise CaseError("script", f"the turn has `{key}`, but the agent waits for nothing", hint=hint)
    if key not in context.waits_for:
        hint = f"Answer it with {' or '.join(f'`{name}`' for name in context.waits_for)}."
        raise CaseError("script", f"the agent is paused, and `{key}` does not answer that", hint=hint)
    if isinstance(given, Approval):
        for name in tools_to_approve(context.channel.builder.transcript):
            given.allows(name)  # It raises before any call is decided, so that a chat can try again.
    context.channel.report(events.PauseAnswered())
    return Resume(given) if isinstance(given, str) else given


def tools_to_approve(transcript: Transcript) -> list[str]:
    """Name the tools that wait for approval. One that only waits for a call inside it needs none."""
    waiting = [call for call in transcript.calls if call.approval == "waiting"]
    outer = {call.parent for call in waiting}
    return list(dict.fromkeys(call.name for call in waiting if call.id not in outer))
