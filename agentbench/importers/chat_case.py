"""Writes a chat as a case that plays it again, and as the recording that the case needs."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from typing import Any

from agentbench.channels import Exchange, Interaction
from agentbench.channels.events import ModelRequest
from agentbench.checks.coverage import gap_in
from agentbench.importers.suite_values import encodable, exact_call, fake_step, object_or_text, stubs_for
from agentbench.runner.chat.recorder import RecordedTurn
from agentbench.runner.chat.session import ChatSession
from agentbench.suite.literals import ANY_REPLY, name_of
from agentbench.transcript import UNOBSERVED, Call, Tool
from agentbench.turn_input import Approval, Resume, TurnInput
from agentbench.wire import Reply, Request

Json = dict[str, Any]


@dataclass(frozen=True, slots=True)
class ChatCase:
    """Writes a chat as a case. Its `pinned` tools are stubbed, so nothing runs inside them."""

    chat: ChatSession
    pinned: Collection[str]

    def case(self, name: str) -> Json:
        calls = [call for recorded in self.chat.turns for call in self.calls(recorded)]
        ran = [
            call for call in calls if call.received is not UNOBSERVED and self.name_of(call) in self.pinned
        ]
        turns = [self._turn(recorded) for recorded in self.chat.turns]
        case = {
            "name": name,
            "tool_errors": None if all(map(self._is_known, calls)) else "allow",
            "stubs": stubs_for((self.name_of(c), None if c.error else c.result, c.error) for c in ran),
            **(turns[0] if len(turns) == 1 else {"turns": turns}),
        }
        if answered := [call for call in calls if call.resumed_in is not None or call.approval == "declined"]:
            patterns = [exact_call(self.name_of(call), call.args, ran=call.ran) for call in answered]
            case["expect"] = {"calls": {"includes": patterns}}
        return encodable({key: value for key, value in case.items() if value not in (None, {})})

    def interactions(self, model: str) -> list[Interaction]:
        """List what went live in the chat, as far as a run on this model asks for it again."""
        return [
            Interaction(self._as_in_a_run(exchange), exchange.response, exchange.kind)
            for recorded in (self.chat.setup, *self.chat.turns)
            for exchange, call in ((live.exchange, live.call) for live in recorded.live)
            if exchange.response and not exchange.error and not exchange.passthrough and self._runs(call)
            if exchange.kind != "model" or (self._own_model(exchange.request) or model) != "fake"
        ]

    def calls(self, recorded: RecordedTurn) -> list[Call]:
        return [call for call in recorded.turn.calls if self._runs(self._call(call.parent))]

    def name_of(self, call: Call | Tool) -> str:
        return name_of(call, self.chat.transcript.tools)

    def _turn(self, recorded: RecordedTurn) -> Json:
        steps = [
            _step(reply)
            for request, reply in recorded.replies
            if self._runs(request.parent) and self._own_model(request) in (None, "fake")
        ]
        return {**_input(recorded.given), "fake": steps, "expect": dict(self._checks(recorded))}

    def _checks(self, recorded: RecordedTurn) -> Iterator[tuple[str, Any]]:
        turn, calls = recorded.turn, sorted(self.calls(recorded), key=lambda call: call.round)
        patterns = [self._pattern(call) for call in calls if self._is_known(call)]
        are_seen = not gap_in(self.chat.transcript, "calls")
        if are_seen and len(patterns) == len(calls):
            yield "calls", patterns
        elif are_seen:  # No check may name a tool that the agent lacks, so those calls are only counted.
            if tools := list(map(self.name_of, self.chat.transcript.tools)):
                yield "calls", {"exactly": patterns, "among": tools}
            yield "usage", {"tool_calls": len(calls)}
        if self.chat.case.agent.group:
            answers = [said for said in turn.messages if said.final and self._runs(self._call(said.parent))]
            yield "speakers", [said.agent for said in answers]
        if turn.reply and turn.reply.strip():
            yield "reply", ANY_REPLY
        if turn.stop != "done":
            yield "stop", turn.stop

    def _pattern(self, call: Call) -> Json | str:
        more: Json = {"agent": call.agent} if self.chat.case.agent.group and call.agent else {}
        if call.approval or call.resumed_in is not None:  # It was waiting when its turn ended.
            more["ran"] = False
        if call.error is not None:
            more["error"] = True
        return exact_call(self.name_of(call), call.args, **more)

    def _is_known(self, call: Call) -> bool:
        return any(
            (tool.name, tool.plugin) == (call.name, call.plugin) for tool in self.chat.transcript.tools
        )

    def _runs(self, call: Call | None) -> bool:
        """Tell whether the code of this call will run in the case. `None` stands for the agent itself."""
        return call is None or (self.name_of(call) not in self.pinned and self._runs(self._call(call.parent)))

    def _call(self, id: str | None) -> Call | None:
        return next(call for call in self.chat.transcript.calls if call.id == id) if id else None

    def _own_model(self, request: ModelRequest) -> str | None:
        """Return the model that the asking agent names for itself. Its requests take no fake step."""
        factory = self.chat.factory
        by_agent = dict(zip(factory.agents or (), factory.models, strict=False))
        return by_agent.get(request.agent or "", factory.models[-1])

    def _as_in_a_run(self, exchange: Exchange) -> Request:
        """Return the request as a run sends it. A chat always streams, and a run only if it is set to."""
        agent, request, asker = self.chat.case.agent, exchange.outgoing, exchange.request
        members = (agent.group.agents if agent.group else [agent]) if self.chat.is_on_kernel else []
        is_fixed = not isinstance(exchange.model, str) and "stream" in exchange.model.settings
        is_unstreamed = any(member.name == asker.agent and not member.settings.stream for member in members)
        if is_fixed or asker.parent or not is_unstreamed:
            return request
        body = {key: value for key, value in request.body.items() if key not in ("stream", "stream_options")}
        return replace(request, body=body)


def _input(given: TurnInput) -> Json:
    if isinstance(given, Approval):
        return {"approve": given.answer}
    return {"resume": given.value} if isinstance(given, Resume) else {"user": given}


def _step(reply: Reply | int) -> Json:
    if isinstance(reply, int):
        return {"error": reply}
    return fake_step(reply.text, [(call.name, object_or_text(call.arguments)) for call in reply.calls])
