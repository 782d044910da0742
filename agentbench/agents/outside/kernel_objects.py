"""Drives an application's own Agent or GroupChat. Each case talks to a copy, which has its own history."""

from copy import copy
from typing import Any

from agentbench.agents.outside.adapter import Adapter, Answer, Respond
from agentbench.agents.outside.messages import Message
from agentbench.kernel import Agent, GroupChat
from agentbench.transcript import to_json
from agentbench.turn_input import Part, chat_content


def _start(original: Agent | GroupChat, history: list[Message]) -> Respond:
    speaker = _copy_group(original) if isinstance(original, GroupChat) else _copy_agent(original)
    speaker.history += history

    async def respond(given: str | list[Part]) -> Answer:
        answer = await speaker.ask(chat_content(given))
        return Answer(answer.text, answer.stop, [(said.agent, said.text) for said in answer.messages])

    return respond


def _copy_agent(original: Agent) -> Agent:
    agent = copy(original)
    agent.history = to_json(original.history)
    return agent


def _copy_group(original: GroupChat) -> GroupChat:
    """Copy a group. The user's functions still get the original agents, which they may know by identity."""
    originals = {agent.name: agent for agent in original.agents}
    select: Any = original.selection
    ends: Any = original.termination

    async def selection(_: list[Agent], history: list[Message]) -> Any:
        choice = await original.kernel.run(select, list(original.agents), history)
        return getattr(choice, "name", choice)

    return GroupChat(
        map(_copy_agent, original.agents),
        selection if callable(select) else select,
        ends and (lambda agent, history: ends(originals[agent.name], history)),
        original.terminators,
        original.max_iterations,
        kernel=original.kernel,
        service=original._model_selector.service,
        history=to_json(original.history),
    )


ADAPTER = Adapter(
    "agentbench's Agent or GroupChat",
    fits=lambda agent: isinstance(agent, Agent | GroupChat),
    start=_start,
    names=lambda agent: [member.name for member in getattr(agent, "agents", [agent])],
    takes=("image", "file"),
)
