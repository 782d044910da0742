"""Our own Agent and GroupChat, as an application builds them."""

from collections.abc import Callable
from copy import copy
from typing import Any

from agentbench.agents.outside.adapter import Adapter, Answer, Message, Talk
from agentbench.agents.outside.witness import asking, naming, running
from agentbench.channels.sent_results import arguments_of
from agentbench.kernel import Agent, GroupChat, Outcome, current_agent
from agentbench.kernel.loop import Loop
from agentbench.transcript import to_json
from agentbench.wire import ToolCall


def _start(original: Agent | GroupChat, history: list[Message]) -> Talk:
    speaker = _group(original) if isinstance(original, GroupChat) else _agent(original)
    speaker.history += history

    async def talk(text: str) -> Answer:
        answer = await speaker.ask(text)
        return Answer(answer.text, answer.stop, [(said.agent, said.text) for said in answer.messages])

    return talk


def _agent(original: Agent) -> Agent:
    agent = copy(original)
    agent.history = to_json(original.history)
    return agent


def _group(original: GroupChat) -> GroupChat:
    """The user's functions are shown the user's own agents, which they may know by identity."""
    originals = {agent.name: agent for agent in original.agents}
    select: Any = original.selection
    ends: Any = original.termination

    async def selection(_: list[Agent], history: list[Message]) -> Any:
        choice = await original.kernel.run(select, list(original.agents), history)
        return getattr(choice, "name", choice)

    return GroupChat(
        map(_agent, original.agents),
        selection if callable(select) else select,
        ends and (lambda agent, history: ends(originals[agent.name], history)),
        original.terminators,
        original.max_iterations,
        kernel=original.kernel,
        service=original._model_selector.service,
        history=to_json(original.history),
    )


async def _complete(complete: Callable[..., Any], loop: Loop, request: dict[str, Any]) -> Any:
    asking(current_agent.get())
    for wire_name, function in loop.kernel.wire_names.items():
        naming(wire_name, function.name, function.plugin)
    return await complete(loop, request)


async def _answer_call(answer: Callable[..., Any], kernel: Any, call: ToolCall, *rest: Any) -> Outcome:
    with running(call.id, call.name, arguments_of(call.arguments)) as run:
        outcome: Outcome = await answer(kernel, call, *rest)
        if outcome.error is None:
            run.returned(outcome.result, outcome.received)
        else:
            run.failed(outcome.exception or outcome.error)
    return outcome


ADAPTER = Adapter(
    "agentbench's Agent or GroupChat",
    fits=lambda agent: isinstance(agent, Agent | GroupChat),
    start=_start,
    names=lambda agent: [member.name for member in getattr(agent, "agents", [agent])],
    hooks={
        "agentbench.kernel.loop:Loop._complete": _complete,
        "agentbench.kernel.loop:answer_call": _answer_call,
    },
)
