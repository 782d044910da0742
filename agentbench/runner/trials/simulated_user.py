"""Lets a model play a user who has a goal."""

from collections.abc import Iterator

from agentbench.channels import Channel, events
from agentbench.errors import CaseError
from agentbench.runner.trials.side_models import Ask
from agentbench.suite.case_spec import Simulation

_DONE = "[DONE]"
_INSTRUCTIONS = f"""\
You are a person who is talking to an assistant. Write only your own next message, briefly.
When your goal is reached, or cannot be, answer with {_DONE} alone.
Your goal: """
_PERSONA = "\nWrite and behave as this person would, in every message: "


def user_messages(play: Simulation, channel: Channel, ask: Ask) -> Iterator[str]:
    """Yield the user's messages, each once the one before has its reply. The user sees no tool calls."""
    instructions = _INSTRUCTIONS + play.goal + (_PERSONA + play.persona if play.persona else "")
    messages = [{"role": "system", "content": instructions}, {"role": "user", "content": "Hello."}]
    for number in range(play.max_turns):
        answer = ask({"messages": messages}).strip()
        if message := answer.replace(_DONE, "").strip():
            yield message  # also one that comes with the end, such as a last "Yes, book it."
        elif not number:
            fault = "ended the conversation before it began" if answer else "said nothing"
            raise CaseError("outage", f"the model that plays the user {fault}", detail=answer)
        if (_DONE in answer or not answer) and number:  # Some models fall silent in place of saying so.
            return
        reply = channel.builder.transcript.reply or "(no answer)"
        messages = [*messages, {"role": "assistant", "content": message}, {"role": "user", "content": reply}]
    channel.report(events.TurnsRanOut())
