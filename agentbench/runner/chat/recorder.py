"""Keeps what it takes to save a chat as a case: the model's replies, and the requests that went live."""

from dataclasses import dataclass, field

from agentbench.channels import events
from agentbench.channels.events import ConversationEvent, ModelRequest
from agentbench.channels.exchanges import Forwarded
from agentbench.transcript import Transcript, Turn
from agentbench.turn_input import TurnInput
from agentbench.wire import Reply


@dataclass(slots=True, eq=False)
class RecordedTurn:
    """One turn of a chat, or the set-up before the first."""

    turn: Turn
    given: TurnInput = ""
    replies: list[tuple[ModelRequest, Reply | int]] = field(default_factory=list)  # or a scripted status
    live: list[Forwarded] = field(default_factory=list)


class ChatRecorder:
    """Listens to a channel's events, and sorts them by turn."""

    def __init__(self, transcript: Transcript) -> None:
        self._transcript = transcript
        self.latest = self.setup = RecordedTurn(Turn(""))

    def __call__(self, event: ConversationEvent) -> None:
        match event:
            case events.TurnStarted():
                self.latest = RecordedTurn(self._transcript.turns[-1])
            case events.ReplyReceived(request, reply):
                self.latest.replies.append((request, reply))
            case events.ErrorScripted(request, status):
                self.latest.replies.append((request, status))
            case Forwarded():
                self.latest.live.append(event)
