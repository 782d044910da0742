"""Shows a turn as it happens: each message and call once and in order, whether or not the model streams."""

from threading import RLock
from typing import Protocol

from agentbench.channels import events
from agentbench.channels.events import ConversationEvent, ModelRequest
from agentbench.transcript import Call, Transcript, Turn
from agentbench.wire import Reply


class ChatListener(Protocol):
    def on_text(self, agent: str | None, text: str) -> None:
        """Show a piece of a message."""

    def on_message_end(self) -> None:
        """End the message."""

    def on_call(self, call: Call) -> None:
        """Show the call that runs next."""

    def on_result(self, call: Call) -> None:
        """Show how a call ended."""

    def on_output(self, text: str) -> None:
        """Show what the user's code printed."""


class ChatEvents:
    """Passes a channel's events on to a `ChatListener`.

    A model's text is shown as it comes only for a kernel agent, since an outside agent may not reply with it.
    """

    def __init__(self, listener: ChatListener, transcript: Transcript, *, is_on_kernel: bool) -> None:
        self._listener, self._transcript, self._is_on_kernel = listener, transcript, is_on_kernel
        self._lock = RLock()
        self._turn: Turn | None = None
        self._started: set[str] = set()
        self._ended: set[str] = set()
        self._has_streamed = False
        self._echo: str | None = None  # This reply is shown already, and the kernel will pass it on again.

    def __call__(self, event: ConversationEvent) -> None:
        with self._lock:
            match event:
                case events.TurnStarted():
                    self._turn, self._has_streamed, self._echo = self._transcript.turns[-1], False, None
                case events.ReplyReceived(request, reply):
                    self._show_reply(request, reply)
                    self._show_calls()
                case events.RequestMade() | events.CallReturned() | events.CallFailed():
                    self._show_calls()

    def end_turn(self) -> None:
        with self._lock:
            turn, self._turn = self._turn, None
            for call in self._calls() if turn else ():
                if call.approval == "waiting":
                    self._show_call(call)
                else:
                    self._show_result(call)
            if turn and turn.reply and not self._is_on_kernel:
                speakers = [said.agent for said in turn.messages if said.final and not said.parent]
                self._listener.on_text(speakers[-1] if speakers else None, turn.reply)
            self._listener.on_message_end()

    def on_text(self, agent: str | None, text: str) -> None:
        with self._lock:
            if self._turn and self._is_on_kernel and text != self._echo:
                self._has_streamed = True
                self._listener.on_text(agent, text)
            self._echo = None

    def _show_reply(self, request: ModelRequest, reply: Reply) -> None:
        is_for_the_user = self._is_on_kernel and request.agent and not request.parent
        if self._turn and is_for_the_user and reply.text and not self._has_streamed:
            self._listener.on_text(request.agent, reply.text)
            self._echo = reply.text
        self._has_streamed = False
        self._listener.on_message_end()

    def _show_calls(self) -> None:
        """Show the calls that have ended, and the one that runs next."""
        calls = self._calls() if self._turn else []
        for call in calls:
            if call.has_ended or call.approval == "declined":
                self._show_result(call)
        waiting = [call for call in calls if call.id not in self._ended]
        running = next((call for call in waiting if call.round == waiting[-1].round), None)
        if running:
            self._show_call(running)

    def _calls(self) -> list[Call]:
        """Return the calls without a result on the screen, also those that waited in an earlier turn."""
        return [call for call in self._transcript.calls if call.id not in self._ended]

    def _show_call(self, call: Call) -> None:
        if call.id not in self._started:
            self._started.add(call.id)
            self._listener.on_call(call)

    def _show_result(self, call: Call) -> None:
        if call.id not in self._ended:
            self._ended.add(call.id)
            self._listener.on_result(call)
