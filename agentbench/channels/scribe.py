"""Builds the transcript from the model's replies. Adapters add what the wire lacks."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from agentbench.transcript import UNOBSERVED, Call, Message, Stop, Tool, Transcript, Turn
from agentbench.wire import Format, Reply, ToolCall, parse_arguments


@dataclass(frozen=True, slots=True)
class Asker:
    """Who makes a model request."""

    tools: Mapping[str, Tool] = field(default_factory=dict)  # by their names on the wire
    agent: str | None = None
    parent: Call | None = None  # the call whose tool is asking


class Scribe:
    def __init__(self) -> None:
        self.transcript = Transcript()
        self.calls: list[Call] = []
        # For requests that come as HTTP: an adapter says who is asking, given the tools that were offered.
        self.identify: Callable[[dict[str, Tool]], Asker] = Asker
        self._heard: dict[ToolCall, Call] = {}
        self._waiting: dict[str, list[Call]] = {}  # by their ids on the wire
        self._round = 0

    @property
    def turn(self) -> Turn:
        return self.transcript.turns[-1]

    def call_of(self, asked: ToolCall) -> Call:
        return self._heard[asked]

    def start_turn(self, user: str) -> None:
        self.transcript.turns.append(Turn(user))

    def read_request(self, wire: Format, body: Any) -> Asker:
        """Notes the tools and results in a request that came as HTTP."""
        asker = self.identify({tool.name: tool for tool in wire.tools(body)})
        known = {(tool.plugin, tool.name) for tool in self.transcript.tools}
        if new := [tool for tool in asker.tools.values() if (tool.plugin, tool.name) not in known]:
            self.transcript.tools = self.transcript.tools + new  # cases may share the old list
        for result in reversed(wire.results(body)):  # some servers use one id again and again
            if calls := self._waiting.get(result.id):
                call = calls.pop()
                if call.result is UNOBSERVED and call.error is None and result.is_error:
                    call.error = result.content
                elif call.result is UNOBSERVED and call.error is None:
                    call.result = _parsed(result.content) if result.content else ""
        return asker

    def note_reply(self, reply: Reply, asker: Asker, cost: float | None) -> None:
        self._round += 1
        turn, agent = self.turn, asker.agent
        parent = asker.parent.id if asker.parent else None
        if reply.text:
            # An agent that serves as a tool has answered once it stops calling.
            final = bool(asker.parent and agent != asker.parent.agent and not reply.calls)
            turn.messages.append(Message(reply.text, self._round, agent, parent, final))
        for asked in reply.calls:
            tool = asker.tools.get(asked.name) or Tool(asked.name)
            number = f"c{len(self.calls) + 1}"
            call = Call(tool.name, _parsed(asked.arguments), self._round, number, tool.plugin, agent, parent)
            self._heard[asked] = call
            self._waiting.setdefault(asked.id, []).append(call)
            self.calls.append(call)
            turn.calls.append(call)
        usage = turn.usage
        usage.model_calls += 1
        usage.input_tokens = _sum(usage.input_tokens, reply.input_tokens)
        usage.output_tokens = _sum(usage.output_tokens, reply.output_tokens)
        usage.cost = _sum(usage.cost, cost)

    def note_answers(self, answers: Iterable[tuple[str | None, str]]) -> None:
        """Who gave which answer in this turn, in order. A filter or the agent's code may have made one."""
        messages, asking = self.turn.messages, {call.round for call in self.turn.calls}
        place = 0
        for agent, text in answers:
            fitting = [
                index
                for index, message in enumerate(messages[place:], place)
                if (message.text, message.agent, message.parent) == (text, agent, None)
            ]
            if fitting:
                place = next((i for i in fitting if messages[i].round not in asking), fitting[-1])
            else:
                place = next(
                    (i for i in range(place, len(messages)) if _by_another(messages[i], agent)), len(messages)
                )
                later = messages[place].round if place < len(messages) else self._round + 1
                messages.insert(place, Message(text, later, agent))
            messages[place].final = True
            place += 1

    def end_turn(self, reply: str, stop: Stop) -> None:
        self.turn.reply, self.turn.stop = reply, stop


def _by_another(message: Message, agent: str | None) -> bool:
    return message.parent is None and message.agent not in (agent, None)


def _parsed(text: str) -> Any:
    try:
        return parse_arguments(text)
    except ValueError:
        return text


def _sum(total: Any, more: float | None) -> Any:
    return None if total is None or more is None else total + more
