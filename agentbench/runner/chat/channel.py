"""A channel that keeps what it takes to play a talk again, and that outlives a turn's error."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from agentbench.channels import Asker, Channel, Exchange, Target, TranscriptBuilder
from agentbench.channels.exchanges import Attempts
from agentbench.kernel import current_call
from agentbench.runner.chat.events import ChatEvents
from agentbench.transcript import Call, Turn
from agentbench.wire import Format, ModelError, Reply, Request, chat


@dataclass(slots=True, eq=False)
class Take:
    """One turn of a talk, or what came before the first."""

    turn: Turn
    replies: list[tuple[Asker, Reply | int]] = field(default_factory=list)  # a number is a scripted fault
    live: list[tuple[Exchange, Call | None]] = field(default_factory=list)  # with the call that was running


class _Builder(TranscriptBuilder):
    def __init__(self, on_reply: Callable[[Asker, Reply], None], on_results: Callable[[], None]) -> None:
        super().__init__()
        self._on_reply, self._on_results = on_reply, on_results

    def read_request(self, wire: Format, body: Any) -> Asker:
        asker = super().read_request(wire, body)
        self._on_results()
        return asker

    def note_reply(self, reply: Reply, asker: Asker, cost: float | None) -> None:
        super().note_reply(reply, asker, cost)
        self._on_reply(asker, reply)


class Witness(Channel):
    """Takes the place of a channel that has not been used."""

    def __init__(self, unused: Channel, events: ChatEvents) -> None:
        super().__init__(unused.routes, unused.script, None)
        self.builder = _Builder(self._note_reply, events.catch_up)
        self.take = Take(Turn(""))
        self._events = events

    def start_turn(self, user: str) -> None:
        with self._lock:
            super().start_turn(user)
            self.take = Take(self.builder.turn)
            self.fault, self._attempts = None, Attempts()
            self._events.start_turn(self.take.turn)

    def ask(self, request: Request, model: Target, asker: Asker, wire: Format = chat) -> Exchange:
        try:
            return super().ask(request, model, asker, wire)
        except ModelError as error:
            self.take.replies.append((asker, error.status or 500))
            raise

    def begin(self, request: Request) -> Exchange:
        exchange = super().begin(request)
        if exchange.passthrough:
            self._note_live(exchange)
        return exchange

    def _from_cassette(self, exchange: Exchange) -> Exchange:
        self._note_live(super()._from_cassette(exchange))
        return exchange

    def _note_reply(self, asker: Asker, reply: Reply) -> None:
        self.take.replies.append((asker, reply))
        self._events.on_reply(asker, reply)

    def _note_live(self, exchange: Exchange) -> None:
        asked = current_call.get()
        self.take.live.append((exchange, self.builder.heard.get(asked) if asked else None))
