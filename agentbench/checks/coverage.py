"""Tells which parts of a conversation were not seen, so that no check takes silence for proof."""

from agentbench.errors import CaseError
from agentbench.transcript import UNOBSERVED, Gap, Transcript, TranscriptPart

NO_REQUEST = Gap(
    "no model request of the agent was seen",
    "A model is seen only if it is asked over HTTP: by this process, or by a child that uses the gateway's "
    "variables.\nIf this case is meant to be answered by code alone, say so with `usage: {model_calls: 0}`.",
)
_NO_TOOLS = Gap(
    "it offered its model no tool, and may call tools through text or code",
    "List all its tools' functions under `watch`, such as `watch: [app.tools:refund]`.\n"
    "Only for an agent that has no tools at all, write `watch: []`.",
)


def gap_in(transcript: Transcript, part: TranscriptPart, *, expects_no_request: bool = False) -> Gap | None:
    """Return why this part of the conversation was not seen in full, or None if it was."""
    if gap := transcript.gaps.get(part):
        return gap
    if part == "calls" and transcript.reports_calls:
        return None
    if not transcript.is_outside or part not in ("calls", "usage"):
        return None
    if not expects_no_request and all(turn.request is UNOBSERVED for turn in transcript.turns):
        return NO_REQUEST
    return _NO_TOOLS if part == "calls" and not transcript.shows_calls else None


def gap_error(part: TranscriptPart, gap: Gap) -> CaseError:
    return CaseError("unobserved", f"the agent's {part} cannot be checked, since {gap.reason}", hint=gap.hint)
