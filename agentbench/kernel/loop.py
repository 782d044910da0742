"""The tool loop: ask the model, run its calls, and ask again.

Unless calls run concurrently, nothing here needs an event loop: a turn whose service and tools never
suspend ends within one `send(None)`.
"""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from agentbench.errors import AgentbenchError, UsageError
from agentbench.kernel import monitoring, telemetry
from agentbench.kernel.base import BaseKernel
from agentbench.kernel.calls import answer_call
from agentbench.kernel.function import Function
from agentbench.kernel.records import Outcome
from agentbench.kernel.services import Message, OnText, Service, Settings
from agentbench.transcript import Stop
from agentbench.wire import chat
from agentbench.wire.records import Reply, ToolCall


class RoundLimitError(AgentbenchError):
    """Says that the model used up its rounds, to a caller that gets no `Answer` with a `stop`."""

    def __init__(self, who: str, rounds: int) -> None:
        super().__init__(f"{who} reached `max_rounds` ({rounds}) without an answer")


class Loop(NamedTuple):
    """Runs one turn. It adds to `history`, which stays valid for a next turn however this one ends."""

    kernel: BaseKernel
    service: Service
    settings: Settings
    history: list[Message]
    instructions: str = ""
    on_text: OnText | None = None
    offers_tools: bool = True

    async def run(self) -> tuple[str, Stop]:
        for round in range(self.settings.max_rounds):
            reply = await self._complete(self._request(round))
            outcomes = await self._answer_calls(reply, round)
            if not outcomes:
                return reply.text, "done"
            if last := next((outcome for outcome in outcomes if outcome.terminate), None):
                self.history.append({"role": "assistant", "content": last.text})
                if self.on_text:
                    self.on_text(last.text)
                return last.text, "done"
        return reply.text, "max_rounds"

    def _request(self, round: int) -> dict[str, Any]:
        system = [{"role": "system", "content": self.instructions}] if self.instructions else []
        request: dict[str, Any] = {"messages": system + self.history, **self.settings.parameters}
        choice = self.settings.function_choice
        if self.offers_tools and self.kernel.wire_names:
            request["tools"] = [_tool(name, function) for name, function in self.kernel.wire_names.items()]
            request["tool_choice"] = "auto" if choice == "required" and round else choice
        elif choice == "required":
            raise UsageError("`function_choice` is `required`, but there is no function to call")
        if self.settings.stream or self.on_text:
            request["stream"] = True
        return request

    async def _complete(self, request: dict[str, Any]) -> Reply:
        on_text, streamed = self.on_text, False

        def pass_on(piece: str) -> None:
            nonlocal streamed
            if piece and on_text:
                streamed = True
                on_text(piece)

        with (
            monitoring.monitor.request(self.kernel.wire_names),
            telemetry.request(self.service, request) as record,
        ):
            reply = await self.service.complete(request, pass_on if on_text else None)
            record(reply)
        if not streamed:  # a service need not stream
            pass_on(reply.text)
        return reply

    async def _answer_calls(self, reply: Reply, round: int) -> list[Outcome]:
        """Add the reply to the history, with an answer to each of its calls."""
        if not reply.calls:
            self.history.append(chat.message(reply))
            return []
        stored = _with_distinct_ids(reply.calls, len(self.history))
        message = chat.message(reply if stored == reply.calls else replace(reply, calls=stored))
        self.history.append(message)
        allowed = self.offers_tools and self.settings.function_choice != "none"
        outcomes: dict[ToolCall, Outcome] = {}

        async def answer(call: ToolCall) -> None:
            outcomes[call] = await answer_call(self.kernel, call, allowed, self.history, round)

        try:
            if self.settings.invoke:
                await _for_each(answer, reply.calls, self.settings.concurrent_calls)
        finally:
            unanswered = (
                "Error: The call was interrupted." if self.settings.invoke else "The call was not run."
            )
            texts = [outcomes[call].text if call in outcomes else unanswered for call in reply.calls]
            results = [
                {"role": "tool", "tool_call_id": call.id, "content": text}
                for call, text in zip(stored, texts, strict=True)
            ]
            _insert_after(message, results, self.history)
        return [outcomes[call] for call in reply.calls if call in outcomes]


async def complete_prompt(
    kernel: BaseKernel, service: Service | str | None, settings: Settings, prompt: str
) -> str:
    """Return the model's answer to one message, with no tools on offer."""
    history = [{"role": "user", "content": prompt}]
    text, stop = await Loop(kernel, kernel.service(service), settings, history, offers_tools=False).run()
    if stop != "done":
        raise RoundLimitError("the prompt", settings.max_rounds)
    return text


def _tool(name: str, function: Function) -> dict[str, Any]:
    description = {"description": function.description} if function.description else {}
    return {"type": "function", "function": {"name": name, **description, "parameters": function.parameters}}


def _with_distinct_ids(calls: Sequence[ToolCall], place: int) -> list[ToolCall]:
    """Replace empty and repeated ids, the same way in each run, since a result finds its call by id."""
    distinct: dict[str, ToolCall] = {}
    for index, call in enumerate(calls):
        while not call.id or call.id in distinct:
            call = replace(call, id=f"{call.id or 'call'}_{place}_{index}")
        distinct[call.id] = call
    return list(distinct.values())


def _insert_after(message: Message, results: list[Message], history: list[Message]) -> None:
    """Put the results right after their calls, even if a filter has added or dropped messages."""
    for place in range(len(history), 0, -1):
        if history[place - 1] is message:
            history[place:place] = results
            return


async def _for_each(
    answer: Callable[[ToolCall], Awaitable[None]], calls: Sequence[ToolCall], concurrently: bool
) -> None:
    if not concurrently or len(calls) == 1:
        for call in calls:
            await answer(call)
        return
    import asyncio

    # A TaskGroup would hide a model's failure in an ExceptionGroup.
    tasks = [asyncio.ensure_future(answer(call)) for call in calls]
    try:
        await asyncio.gather(*tasks)
    except BaseException:
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)
        raise
