"""Reads the judge's cassettes of format 1, by asking the question as they hold it.

Their judge saw no instructions or documents, and was sent no temperature. Its verdict counts for as long as
the criterion and the conversation are the same.
"""

from typing import Any

from agentbench.runner.trials.evidence import calls_of
from agentbench.transcript import Transcript, Turn


def evidence_in_format_1(transcript: Transcript, history: list[Any], index: int | None) -> dict[str, Any]:
    turns = transcript.turns if index is None else transcript.turns[: index + 1]
    return {**({"earlier_messages": history} if history else {}), "conversation": [*map(_turn, turns)]}


def _turn(turn: Turn) -> dict[str, Any]:
    speakers = [{"agent": message.agent, "text": message.text} for message in turn.messages if message.final]
    return {
        "user": turn.user,
        "tool_calls": calls_of(turn.calls),
        **({"messages": speakers} if len(speakers) > 1 else {}),
        "reply": turn.reply,
    }
