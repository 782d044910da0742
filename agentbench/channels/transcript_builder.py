"""Builds the transcript from the model's replies. Adapters add what the wire lacks."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from agentbench.channels.sent_results import Round, answers, arguments_of, is_failure, tally, value_of
from agentbench.transcript import UNOBSERVED, Call, Message, Stop, Tool, Transcript, Turn
from agentbench.wire import Format, Reply, ToolCall, ToolResult


@dataclass(slots=True)
class Asker:
    """Who makes a model request."""

    tools: Mapping[str, Tool] = field(default_factory=dict)  # by their names on the wire
    agent: str | None = None
    parent: Call | None = None  # the call whose tool is asking
    sent: Counter[tuple[str, str]] | None = None  # the results in its request, if that came as HTTP


class TranscriptBuilder:
    def __init__(self) -> None:
        self.transcript = Transcript()
        self.calls: list[Call] = []
        # For requests that come as HTTP: an adapter says who is asking, given the tools that were offered.
        self.identify: Callable[[dict[str, Tool]], Asker] = Asker
        self.heard: dict[ToolCall, Call] = {}
        self._waiting: list[Round] = []
        self._stub_errors: list[tuple[str, dict[str, Any], str]] = []  # since the latest reply
        self._round = 0

    @property
    def turn(self) -> Turn:
        return self.transcript.turns[-1]

    def call_of(self, asked: ToolCall) -> Call:
        return self.heard[asked]

    def start_turn(self, user: str) -> None:
        self.transcript.turns.append(Turn(user))

    def read_request(self, wire: Format, body: Any) -> Asker:
        """Notes the tools and results in a request that came as HTTP."""
        asker = self.identify({tool.name: tool for tool in wire.tools(body)})
        self.note_tools(asker.tools.values())
        results = wire.results(body)
        if results and self._waiting:
            ids = {asked.id for asked in self.heard}
            for asked, result in answers(self._waiting, results, wire, body, ids):
                self._note_result(self.heard[asked], result)
            self._waiting = [round for round in self._waiting if round.calls]
        return replace(asker, sent=tally(results, wire, body))

    def note_tools(self, tools: Iterable[Tool]) -> None:
        """One that was known only by name makes way for the one that is offered."""
        known = {(tool.plugin, tool.name) for tool in self.transcript.tools if tool.parameters}
        if new := {(t.plugin, t.name): t for t in tools if (t.plugin, t.name) not in known}:
            names = {*new, *((None, name) for _, name in new)}
            old = [t for t in self.transcript.tools if t.parameters or (t.plugin, t.name) not in names]
            self.transcript.tools = [*old, *new.values()]  # cases may share the old list

    def note_stub_error(self, function: str, arguments: dict[str, Any], message: str) -> None:
        """So that a call which fails by it is known to have failed, and on purpose."""
        self._stub_errors.append((function, arguments, message))

    def knows(self, call: Call) -> bool:
        """Whether the agent has the tool that it names."""
        return any(call.name == tool.name for tool in self.transcript.tools)

    def _note_result(self, call: Call, result: ToolResult) -> None:
        if call.result is not UNOBSERVED or call.error is not None:  # an adapter saw more
            return
        failed = is_failure(result)
        for index, (function, arguments, message) in enumerate(self._stub_errors):
            is_itself = function == call.name and has_arguments(call, arguments)
            is_another = any(other.name == function for other in self.turn.calls)
            if is_itself or (not is_another and (failed or message in result.content)):
                call.error, call.error_by_stub = message, True
                del self._stub_errors[index]
                return
        if failed or not self.knows(call):
            call.error = result.content
        else:
            call.result, call.result_text = value_of(result.content), result.content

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
            call = Call(
                tool.name, arguments_of(asked.arguments), self._round, number, tool.plugin, agent, parent
            )
            self.heard[asked] = call
            self.calls.append(call)
            turn.calls.append(call)
        if reply.calls and asker.sent is not None:
            self._waiting.append(Round(list(reply.calls), asker.sent))
        if not asker.parent:
            self._stub_errors.clear()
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


def has_arguments(call: Call, arguments: Mapping[str, Any]) -> bool:
    """Whether a function that got these may be running this call. Frameworks add some, and convert others."""
    return isinstance(call.args, dict) and all(
        arguments[name] == value
        for name, value in call.args.items()
        if name in arguments and type(arguments[name]) is type(value)
    )


def _by_another(message: Message, agent: str | None) -> bool:
    return message.parent is None and message.agent not in (agent, None)


def _sum(total: Any, more: float | None) -> Any:
    return None if total is None or more is None else total + more
