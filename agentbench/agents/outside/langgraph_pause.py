"""LangGraph's three pauses: `interrupt_before` or `_after`, LangChain's middleware, and `interrupt()`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from agentbench.agents.observation import run_of
from agentbench.agents.outside.adapter import Answer, decide, is_a, paused
from agentbench.agents.outside.messages import text_of
from agentbench.errors import CaseError
from agentbench.turn_input import Approval, Resume
from agentbench.values import as_list

_TOOL_NODE = "langgraph.prebuilt.tool_node.ToolNode"

_Call = tuple[str, str, Any]  # its id, name and arguments


def always_pauses(graph: Any) -> bool:
    """Return whether the graph is built to pause, so that it needs a checkpointer even if it has none."""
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
        """Report the calls that wait, and end the turn. If the graph asks a question, that is the reply."""
        reviewed = [call for interrupt in self.interrupts for call in self._reviewed(interrupt)]
        for call in reviewed or self._open_calls():
            run = run_of(*call)
            if run.call and not (run.call.ran or run.call.has_ended):  # It may run beside a tool that asks.
                run.paused()
        if not self.interrupts:
            return paused(said)
        if reviewed:
            return paused(said, "approve", "resume")
        return paused(text_of(self.interrupts[0].value), "approve", "resume", "user")

    def is_ended_by(self, given: Approval | Resume) -> bool:
        """Return whether a step is declined that has no call to answer. The graph then does not go on."""
        return given == Approval(False) and not (self.interrupts or self._open_calls())

    async def input_for(self, given: Approval | Resume) -> Any:
        """Return what the graph is invoked with, to go on."""
        from langgraph.types import Command

        if not self.graph.checkpointer:
            hint = "Compile it with one: `checkpointer=InMemorySaver()`."
            raise CaseError("setup", "a graph without a checkpointer cannot go on after a pause", hint=hint)
        if self.interrupts:
            return Command(resume={each.id: self._value(each, given) for each in self.interrupts})
        assert isinstance(given, Approval)
        if not self._one_answer(given):
            await self._decline()
        return None

    def _value(self, interrupt: Any, given: Approval | Resume) -> Any:
        calls = self._reviewed(interrupt)
        if not calls:
            return given.value if isinstance(given, Resume) else self._one_answer(given)
        if isinstance(given, Approval):
            decisions = [{"type": "approve" if decide(given, *call) else "reject"} for call in calls]
            return {"decisions": decisions} if "action_requests" in interrupt.value else decisions[0]
        written = given.value.get("decisions", given.value) if isinstance(given.value, dict) else []
        for call, decision in zip(calls, as_list(written), strict=False):
            if isinstance(decision, dict) and decision.get("type") == "reject":
                run_of(*call).declined()
        return given.value

    def _one_answer(self, approval: Approval) -> bool:
        if isinstance(approval.answer, bool):
            return approval.answer
        answers = {approval.allows(name) for _, name, _ in self._open_calls()}
        if len(answers) != 1:
            hint = "Write `approve: true` or `approve: false`."
            raise CaseError("script", "this graph pauses for a whole step, not for each call", hint=hint)
        return answers.pop()

    async def _decline(self) -> None:
        """Answer the calls in the place of the node that would have run them."""
        from langchain_core.messages import ToolMessage

        results = []
        for id, name, arguments in self._open_calls():
            run_of(id, name, arguments).declined()
            results.append(ToolMessage("The user declined this call.", tool_call_id=id, name=name))
        tool_nodes = [name for name, node in self.graph.nodes.items() if is_a(node.bound, _TOOL_NODE)]
        writer = tool_nodes[0] if len(tool_nodes) == 1 else self.next_nodes[0]
        await self.graph.aupdate_state(self.config, {"messages": results}, as_node=writer)

    def _open_calls(self) -> list[_Call]:
        """Return the calls of the model's last reply that have no result yet."""
        answered = set()
        for message in reversed(self.messages):
            if message.type != "tool":
                calls = [call for call in getattr(message, "tool_calls", ()) if call["id"] not in answered]
                return [(call["id"], call["name"], call["args"]) for call in calls]
            answered.add(message.tool_call_id)
        return []

    def _reviewed(self, interrupt: Any) -> list[_Call]:
        """Return the calls that the middleware asks about. In a batch it names them without their ids."""
        match interrupt.value:
            case {"type": "tool_approval", "tool_call_id": id, "name": name, "args": arguments}:
                return [(id, name, arguments)]
            case {"action_requests": requests}:
                unused = self._open_calls()
                calls: list[_Call] = []
                for asked in ((request["name"], request["args"]) for request in requests):
                    calls.append(next((call for call in unused if call[1:] == asked), ("", *asked)))
                    unused = [call for call in unused if call is not calls[-1]]
                return calls
        return []
