"""What a case's channel knows. The modules that answer its requests share this."""

from threading import RLock
from typing import TYPE_CHECKING

from agentbench.channels.answer_tool import AnswerTool
from agentbench.channels.attribution import Attribution
from agentbench.channels.events import ConversationEvent, EventListener
from agentbench.channels.exchanges import Attempts, Exchange, Refused
from agentbench.channels.routes import Hosts, Routes
from agentbench.channels.script import Script
from agentbench.channels.sent_results import SentResults
from agentbench.channels.transcript_builder import TranscriptBuilder
from agentbench.errors import CaseError
from agentbench.transcript import Call
from agentbench.wire.parts import Json

if TYPE_CHECKING:
    from agentbench.channels.cassettes.player import Player
    from agentbench.channels.cassettes.prefix import Prefix


class ChannelState:
    """Holds a conversation's routes, transcript and first fault. It replays if it has a `player`."""

    def __init__(self, routes: Routes, script: Script, player: "Player | None") -> None:
        self.routes, self.script, self.builder = routes, script, TranscriptBuilder()
        self.fault: CaseError | None = None  # the first one is kept, since agents swallow errors
        self.ended = False
        self.player = player
        self.is_offline = False  # Nothing is forwarded then, even without a player.
        self.prefix: Prefix | None = None  # what a recording takes over from the stale cassette
        self.attribution = Attribution()
        self.listeners: list[EventListener] = []  # each gets every event, after the builder
        self.saw_http = False
        self.answer_tool: AnswerTool | None = None
        self.sent_results = SentResults()
        self.attempts = Attempts()
        self.hosted_calls: dict[str, Call] = {}  # those without an outcome, by their ids on the wire
        self.in_background: dict[str, Exchange] = {}  # by the id under which the agent can fetch the reply
        self.stored: dict[str, Json] = {}  # the bodies of the fake model's responses, by their ids
        self.accepted_messages: list[Json] = []  # of a request that the fake model has found valid
        self.spared_calls = 0  # how many calls' arguments the redactor knows to be no secrets
        self.turn_requests = 0
        self.lock = RLock()

    @property
    def hosts(self) -> Hosts:
        return self.routes.hosts

    @property
    def goes_live(self) -> bool:
        return not (self.player or self.is_offline)

    def report(self, event: ConversationEvent) -> None:
        with self.lock:
            self.builder.add(event)
            for listener in self.listeners:
                listener(event)

    def refuse(self, what: str, detail: str = "") -> Refused:
        """Note a connection that the offline guard stopped, and return the error for the agent."""
        hint = "Answer it with `http:` or a stub, or name its host in `record_hosts` or `allow_hosts`."
        error = CaseError("refused", f"the offline guard refused {what}", detail=detail, hint=hint)
        self.fail(error)
        return Refused(error.message)

    def fail(self, error: CaseError) -> CaseError:
        """Keep the error as the case's fault, unless it has one already, and return it."""
        with self.lock:
            self.fault = self.fault or error
        return error
