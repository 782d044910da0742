"""What a case's channel knows. The modules that answer its requests share this."""

from threading import RLock
from typing import TYPE_CHECKING

from agentbench.channels import replies
from agentbench.channels.answer_tool import AnswerTool
from agentbench.channels.attribution import Attribution
from agentbench.channels.cassettes import Player
from agentbench.channels.events import ConversationEvent, EventListener
from agentbench.channels.exchanges import Attempts, Refused
from agentbench.channels.routes import Hosts, Routes
from agentbench.channels.script import Script
from agentbench.channels.sent_results import SentResults
from agentbench.channels.transcript_builder import TranscriptBuilder
from agentbench.errors import CaseError
from agentbench.wire import Response

if TYPE_CHECKING:
    from agentbench.channels.cassettes.prefix import Prefix


class ChannelState:
    """Holds a conversation's routes, transcript and first fault. It replays if it has a `player`."""

    def __init__(self, routes: Routes, script: Script, player: Player | None) -> None:
        self.routes, self.script, self.builder = routes, script, TranscriptBuilder()
        self.fault: CaseError | None = None  # the first one is kept, since agents swallow errors
        self.ended = False
        self.player = player
        self.prefix: Prefix | None = None  # what a recording takes over from the stale cassette
        self.attribution = Attribution()
        self.listeners: list[EventListener] = []  # each gets every event, after the builder
        self.saw_http = False
        self.answer_tool: AnswerTool | None = None
        self.sent_results = SentResults()
        self.attempts = Attempts()
        self.replies = replies.Replies(self.builder.calls)
        self.stored: dict[str, Response] = {}  # the fake model's responses that a request may name, by id
        self.spared_calls = 0  # how many calls' arguments the redactor knows to be no secrets
        self.turn_requests = 0
        self.lock = RLock()

    @property
    def hosts(self) -> Hosts:
        return self.routes.hosts

    def report(self, event: ConversationEvent) -> None:
        with self.lock:
            self.builder.add(event)
            for listener in self.listeners:
                listener(event)

    def refuse(self, what: str) -> Refused:
        hint = "Answer it with `http:` or a stub, or name its host in `record_hosts` or `allow_hosts`."
        error = CaseError("refused", f"the offline guard refused {what}", hint=hint)
        self.fail(error)
        return Refused(error.message)

    def fail(self, error: CaseError) -> CaseError:
        with self.lock:
            self.fault = self.fault or error
        return error
