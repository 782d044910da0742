"""LangGraph's three pauses: `interrupt_before` or `_after`, LangChain's middleware, and `interrupt()`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from agentbench.agents.observation import run_of
from agentbench.agents.outside.adapter import Answer, decide, is_a, paused, text_of
from agentbench.errors import CaseError
from agentbench.turn_input import Approval, Resume

_Call = tuple[str, str, Any]  # its id, name and arguments


def always_pauses(graph: Any) -> bool:
    """Says whether the graph is built to pause, so that it needs a checkpointer even if it has none."""
    has_middleware = any(node.startswith("HumanInTheLoopMiddleware") for node in graph.nodes)
    return bool(has_middleware or graph.interrupt_before_nodes or graph.interrupt_after_nodes)


@dataclass(frozen=True, slots=True)
class GraphPause:
    graph: Any
    config: dict[str, Any]
    interrupts: Sequence[Any]  # there are none at `interrupt_before` or `interrupt_after`
    next_nodes: Sequence[str]
    messages: list[Any]

    def announce(self, said: str) -> Answer:
        """Reports the calls that wait, and gives the end of the turn. A question is its reply."""
        reviewed = [call for interrupt in self.interrupts for call in self._reviewed(interrupt)]
        for call in reviewed or self._open_calls():
            run = run_of(*call)
            if run.call and not run.call.has_ended:  # it may have run beside a tool that asks
                run.paused()
        if not self.interrupts:
            return paused(said)
        if reviewed:
            return paused(said, "approve", "resume")
        return paused(text_of(self.interrupts[0].value), "approve", "resume", "user")

    def is_ended_by(self, given: Approval | Resume) -> bool:
        """A step that is declined, and has no call to answer, is simply never taken."""
        return given == Approval(False) and not (self.interrupts or self._open_calls())

    async def input_for(self, given: Approval | Resume) -> Any:
        """Gives what the graph is invoked with, to go on."""
        from langgraph.types import Command

        if not self.graph.checkpointer:
            hint = "Compile it with one: `checkpointer=InMemorySaver()`."
            raise CaseError("setup", "a graph without a checkpointer cannot go on after a pause", hint=hint)
        if self.interrupts:
            return Command(
                resume={interrupt.id: self._value(interrupt, given) for interrupt in self.interrupts}
            )
        assert isinstance(given, Approval)
        if not self._one_answer(given):
            await self._decline()
        return None

    def _value(self, interrupt: Any, given: Approval | Resume) -> Any:
        calls = self._reviewed(interrupt)
        if isinstance(given, Resume):
            decisions = given.value.get("decisions", ()) if isinstance(given.value, dict) else ()
            for call, decision in zip(calls, decisions, strict=False):
                if decision.get("type") == "reject":
                    run_of(*call).declined()
            return given.value
        if calls:
            return {
                "decisions": [{"type": "approve" if decide(given, *call) else "reject"} for call in calls]
            }
        return self._one_answer(given)

    def _one_answer(self, approval: Approval) -> bool:
        if isinstance(approval.answer, bool):
            return approval.answer
        answers = {approval.allows(name) for _, name, _ in self._open_calls()}
        if len(answers) != 1:
            hint = "Write `approve: true` or `approve: false`."
            raise CaseError("script", "this graph pauses for a whole step, not for each call", hint=hint)
        return answers.pop()

    async def _decline(self) -> None:
        """Answers the calls in the place of the node that would have run them."""
        results = []
        for id, name, arguments in self._open_calls():
            run_of(id, name, arguments).declined()
            results.append(
                {"role": "tool", "tool_call_id": id, "name": name, "content": "The user declined."}
            )
        nodes = self.graph.nodes
        tool_nodes = [
            name for name in nodes if is_a(nodes[name].bound, "langgraph.prebuilt.tool_node.ToolNode")
        ]
        node = tool_nodes[0] if len(tool_nodes) == 1 else self.next_nodes[0]
        await self.graph.aupdate_state(self.config, {"messages": _as_messages(results)}, as_node=node)

    def _open_calls(self) -> list[_Call]:
        """Gives the calls of the model's last reply that have no result yet."""
        answered = set()
        for message in reversed(self.messages):
            if message.type != "tool":
                calls = getattr(message, "tool_calls", ())
                return [
                    (call["id"], call["name"], call["args"]) for call in calls if call["id"] not in answered
                ]
            answered.add(message.tool_call_id)
        return []

    def _reviewed(self, interrupt: Any) -> list[_Call]:
        """Gives the calls that the middleware asks about. It names them without their ids."""
        requests = interrupt.value.get("action_requests", ()) if isinstance(interrupt.value, dict) else ()
        unused, calls = self._open_calls(), []
        for asked in ((request["name"], request["args"]) for request in requests):
            call = next((call for call in unused if call[1:] == asked), ("", *asked))
            unused = [other for other in unused if other is not call]
            calls.append(call)
        return calls


def _as_messages(messages: list[dict[str, Any]]) -> Any:
    from langchain_core.messages import convert_to_messages

    return convert_to_messages(messages)
