"""Defines an agent: a name, instructions, and a history as its memory."""

from collections.abc import AsyncIterator, Iterable
from copy import copy
from dataclasses import replace
from typing import Annotated

from agentbench.errors import UsageError
from agentbench.kernel import monitoring, telemetry
from agentbench.kernel.core import Kernel
from agentbench.kernel.function import Function, valid_name
from agentbench.kernel.loop import Loop, RoundLimitError
from agentbench.kernel.plugins import functions_of, kernel_function
from agentbench.kernel.records import Answer
from agentbench.kernel.scope import current_agent, holding
from agentbench.kernel.services import Content, Message, OnText, Service, Settings

_DEFAULTS = Settings()


class Agent:
    """Answers with the kernel's functions. `service` is a service, or the id of one of the kernel's."""

    def __init__(
        self,
        kernel: Kernel,
        name: str = "Assistant",
        instructions: str = "",
        *,
        description: str = "",
        service: Service | str | None = None,
        settings: Settings = _DEFAULTS,
        history: Iterable[Message] | None = None,
    ) -> None:
        self.kernel = kernel
        self.name = name
        self.instructions = instructions
        self.description = description
        self.service = service
        self.settings = settings
        self.history = list(history or ())  # without the system message
        self._busy = False

    async def ask(self, text: Content, on_text: OnText | None = None) -> Answer:
        """Take a turn. With `on_text`, the model streams, and each piece of its text is passed there."""
        content, instead = await self.kernel.filter_message(text)
        if instead is not None:
            # The message stays out of the history, where the model would read it in the next turn.
            if on_text:
                on_text(instead)
            return Answer(instead, agent=self.name)
        question = {"role": "user", "content": content}
        self.history.append(question)
        try:
            return await self.respond(on_text)
        finally:
            if self.history and self.history[-1] is question:  # It got no answer, so it may be asked again.
                self.history.pop()

    async def respond(self, on_text: OnText | None = None) -> Answer:
        """Take a turn on the history as it stands."""
        if self._busy:
            hint = "An agent has one history. Make one agent for each conversation: they can share a kernel."
            raise UsageError(f"{self.name} is still answering another message", hint=hint)
        service = self.kernel.service(self.service)
        loop = Loop(self.kernel, service, self.settings, self.history, self.instructions, on_text)
        self._busy = True
        try:
            with telemetry.turn(self.name) as record, holding(current_agent, self.name):
                answer = Answer(*await loop.run(), agent=self.name)
                record(answer)
        finally:
            self._busy = False
        monitoring.monitor.answer(answer)
        return answer

    async def stream(self, text: Content) -> AsyncIterator[str]:
        """Take a turn, and yield its text as it comes. Raises RoundLimitError if rounds run out."""
        import asyncio

        pieces: asyncio.Queue[str | None] = asyncio.Queue()
        turn = asyncio.ensure_future(self.ask(text, pieces.put_nowait))
        turn.add_done_callback(lambda _: pieces.put_nowait(None))
        try:
            while (piece := await pieces.get()) is not None:
                yield piece
        finally:
            turn.cancel()
            await asyncio.gather(turn, return_exceptions=True)
        _finished(turn.result(), self)

    def as_function(self, name: str | None = None, description: str | None = None) -> Function:
        """Return the agent as another agent's tool. Each call is a conversation of its own."""
        [function] = functions_of(_Delegate(self))
        description = description or self.description or f"Asks the agent {self.name}."
        return replace(function, name=name or valid_name(self.name), description=description)


class _Delegate:
    """The plugin through which one agent asks another."""

    def __init__(self, agent: Agent) -> None:
        self.agent = agent
        self.history = list(agent.history)  # Each conversation starts from this.

    @kernel_function
    async def ask(
        self, message: Annotated[str, "The request, with all that the agent needs to know."]
    ) -> str:
        agent = copy(self.agent)
        agent.history, agent._busy = list(self.history), False
        return _finished(await agent.ask(message), agent)


def _finished(answer: Answer, agent: Agent) -> str:
    if answer.stop != "done":
        raise RoundLimitError(agent.name, agent.settings.max_rounds)
    return answer.text
