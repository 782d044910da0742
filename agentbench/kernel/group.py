"""Lets several agents take turns in one conversation."""

from collections.abc import Awaitable, Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Literal

from agentbench.errors import AgentbenchError, UsageError, did_you_mean
from agentbench.kernel import monitoring, telemetry
from agentbench.kernel.agent import Agent
from agentbench.kernel.core import Kernel
from agentbench.kernel.function import valid_name
from agentbench.kernel.records import Answer
from agentbench.kernel.scope import current_agent, holding
from agentbench.kernel.selector import ModelSelector
from agentbench.kernel.services import Content, Message, OnText, Service
from agentbench.transcript import Stop

Selection = Callable[[list[Agent], list[Message]], Agent | str | Awaitable[Agent | str]]
TerminationTest = Callable[[Agent, list[Message]], bool | Awaitable[bool]]


class GroupChat:
    """Picks an agent, lets it speak, and tests whether that ends the turn.

    `kernel` and `service` serve `selection="model"`; by default they are the first agent's.
    """

    def __init__(
        self,
        agents: Iterable[Agent],
        selection: Literal["round_robin", "model"] | Selection = "round_robin",
        termination: TerminationTest | None = None,
        terminators: Iterable[str] | None = None,
        max_iterations: int = 10,
        *,
        kernel: Kernel | None = None,
        service: Service | str | None = None,
        history: Iterable[Message] | None = None,
    ) -> None:
        self.agents = list(agents)
        self.selection = selection
        self.termination = termination
        self.terminators = None if terminators is None else list(terminators)
        self.max_iterations = max_iterations
        self._check()
        self.kernel = kernel or self.agents[0].kernel
        if service is None and kernel is None:
            service = self.agents[0].service
        self._model_selector = ModelSelector(self.kernel, service)
        self.history = list(history or ())  # It holds what all of them hear. Answers have a `name`.
        self._heard = {agent.name: 0 for agent in self.agents}  # how much of the history each one has
        self._spoken = 0

    async def ask(self, text: Content, on_text: OnText | None = None) -> Answer:
        """Let the agents talk. The answer is the last message, and `messages` has them all."""
        question = {"role": "user", "content": text}
        said: list[Answer] = []
        stop: Stop = "max_iterations"
        with self._undone_on_error(question), telemetry.turn(None) as record:
            for _ in range(self.max_iterations):
                agent = await self._select()
                said.append(await self._let_speak(agent, question, on_text))
                if said[-1].stop != "done" or await self._ends(agent):
                    stop = said[-1].stop
                    break
            answer = Answer(said[-1].text, stop, said[-1].agent, said)
            record(answer)
        monitoring.monitor.answer(answer)
        return answer

    @contextmanager
    def _undone_on_error(self, question: Message) -> Iterator[None]:
        """Forget a turn that fails, so that the question can be asked again of the same speakers."""
        histories = [(each, list(each)) for each in (self.history, *(a.history for a in self.agents))]
        heard, spoken, selector = dict(self._heard), self._spoken, self._model_selector
        self.history.append(question)
        try:
            yield
        except BaseException:
            for history, before in histories:
                history[:] = before
            self._heard, self._spoken = heard, spoken
            self._model_selector = ModelSelector(selector.kernel, selector.service)
            raise

    def _check(self) -> None:
        names = [agent.name for agent in self.agents]
        if not names:
            raise UsageError("a group needs at least one agent")
        if twice := [name for name in names if names.count(name) > 1]:
            raise UsageError(
                f"two agents of the group are named `{twice[0]}`", hint="Give each its own name."
            )
        if self.selection not in ("round_robin", "model") and not callable(self.selection):
            hint = "Use `round_robin`, `model` or a function."
            raise UsageError(f"unknown selection `{self.selection}`", hint=hint)
        if self.terminators is not None and self.termination is None:
            raise UsageError("`terminators` needs a `termination` to apply")
        if unknown := [name for name in self.terminators or () if name not in names]:
            raise UsageError(f"the group has no agent `{unknown[0]}`", hint=did_you_mean(unknown[0], names))
        if self.max_iterations < 1:
            raise UsageError("`max_iterations` must be at least 1")

    async def _select(self) -> Agent:
        if self.selection == "round_robin":
            return self.agents[self._spoken % len(self.agents)]
        if self.selection == "model":
            return await self._model_selector(self.agents, self.history)
        choice = await self.kernel.run(self.selection, list(self.agents), list(self.history))
        for agent in self.agents:
            if choice is agent or choice == agent.name:
                return agent
        name = getattr(choice, "name", choice)
        hint = did_you_mean(name, self._heard)
        raise AgentbenchError(f"the selection gave `{name}`, which is no agent of the group", hint=hint)

    async def _let_speak(self, agent: Agent, question: Message, on_text: OnText | None) -> Answer:
        with holding(current_agent, agent.name):
            instead = await self._catch_up(agent, question)
            if instead is not None:
                answer = Answer(instead, agent=agent.name)
                if on_text:
                    on_text(instead)
            else:
                # Some servers refuse a request that ends with the model's own message, or continue it.
                if not agent.history or agent.history[-1]["role"] == "assistant":
                    agent.history.append({"role": "user", "content": "Go on."})
                answer = await agent.respond(on_text)
        self.history.append({"role": "assistant", "name": agent.name, "content": answer.text})
        self._heard[agent.name] = len(self.history)
        self._spoken += 1
        return answer

    async def _catch_up(self, agent: Agent, question: Message) -> str | None:
        """Add the unheard messages to the agent's history. If a prompt filter answers, return its answer."""
        instead, speaker = None, agent.name
        for message in self.history[self._heard[agent.name] :]:
            role, content = message["role"], message.get("content")
            if role != "tool":  # a result belongs to whoever made the call
                speaker = message.get("name", agent.name) if role == "assistant" else agent.name
            if role == "user" and isinstance(content, str | list):
                content, answer = await agent.kernel.filter_message(content)
                if answer is None:
                    agent.history.append({**message, "content": content})
                elif message is question:
                    instead = answer
            elif speaker == agent.name:
                agent.history.append(message)
            elif role == "assistant" and content:
                told = f"{speaker}: {content}"  # local servers drop `name`, so the text says it too
                agent.history.append({"role": "user", "name": valid_name(speaker), "content": told})
            self._heard[agent.name] += 1
        return instead

    async def _ends(self, agent: Agent) -> bool:
        if self.termination is None or (self.terminators is not None and agent.name not in self.terminators):
            return False
        return bool(await self.kernel.run(self.termination, agent, list(self.history)))
