"""Lets a model choose who speaks next in a group."""

import json
import re

from agentbench.errors import AgentbenchError
from agentbench.kernel.agent import Agent
from agentbench.kernel.core import Kernel
from agentbench.kernel.loop import complete_prompt
from agentbench.kernel.scope import current_agent, holding
from agentbench.kernel.services import Message, Service, Settings
from agentbench.turn_input import without_media

_PROMPT = """\
You lead a conversation between these participants:
{participants}

The conversation so far:
{conversation}

Which participant should speak next? Answer with the name alone."""


class ModelSelector:
    """Shows a model the conversation so far, as the prompt filters leave it, and asks for a name."""

    def __init__(self, kernel: Kernel, service: Service | str | None) -> None:
        self.kernel, self.service = kernel, service
        self._lines: list[str] = []
        self._heard = 0  # This many messages of the history are in `_lines`.

    async def __call__(self, agents: list[Agent], history: list[Message]) -> Agent:
        for message in history[self._heard :]:
            await self._hear(message)
            self._heard += 1
        participants = [f"- {agent.name}: {agent.description}".removesuffix(": ") for agent in agents]
        prompt = _PROMPT.format(participants="\n".join(participants), conversation="\n".join(self._lines))
        with holding(current_agent, None):
            answer = await complete_prompt(self.kernel, self.service, Settings(), prompt)
        return _named_in(answer, agents)

    async def _hear(self, message: Message) -> None:
        content = without_media(message.get("content"))
        if message["role"] == "user" and isinstance(content, str):
            context = await self.kernel.filter_prompt(content)
            content = context.prompt if context.result is None else None
        if content:  # quoted, so that no message can pose as another speaker's
            speaker = message.get("name", message["role"])
            self._lines.append(f"{speaker}: {json.dumps(content, ensure_ascii=False)}")


def _named_in(answer: str, agents: list[Agent]) -> Agent:
    """Return the one agent that the answer names. "Art Director" does not also name "Director"."""
    names = sorted((agent.name for agent in agents), key=len, reverse=True)
    pattern = rf"(?<![^\W_])(?:{'|'.join(map(re.escape, names))})(?![^\W_])"
    mentions = {mention.casefold() for mention in re.findall(pattern, answer, re.IGNORECASE)}
    exact = [agent for agent in agents if agent.name == answer.strip()]
    named = exact or [agent for agent in agents if agent.name.casefold() in mentions]
    if len(named) == 1:
        return named[0]
    whom = "several agents" if named else "no agent"
    raise AgentbenchError(
        f"the model that chooses the next speaker named {whom}: {answer[:200]!r}",
        hint=f"It may name one of: {', '.join(agent.name for agent in agents)}. Descriptions help it choose.",
    )
