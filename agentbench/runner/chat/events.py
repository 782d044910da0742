"""Tells a turn as it happens: each message and call once and in order, whether or not the model streams."""

from threading import RLock
from typing import Protocol

from agentbench.channels import Asker
from agentbench.transcript import UNOBSERVED, Call, Turn
from agentbench.wire import Reply


class ChatListener(Protocol):
    def on_text(self, agent: str | None, text: str) -> None:
        """A piece of a message."""

    def on_pause(self) -> None:
        """The message is whole."""

    def on_call(self, call: Call) -> None:
        """It is the next to run."""

    def on_result(self, call: Call) -> None: ...

    def on_output(self, text: str) -> None:
        """What the user's code printed."""


class ChatEvents:
    """What a model says to an outside agent need not be the reply, so only a kernel agent's is passed on."""

    def __init__(self, listener: ChatListener, *, is_on_kernel: bool) -> None:
        self._listener, self._is_on_kernel = listener, is_on_kernel
        self._lock = RLock()
        self._turn: Turn | None = None
        self._started: set[str] = set()
        self._ended: set[str] = set()
        self._has_streamed = False
        self._echo: str | None = None  # the kernel passes on a reply that was not streamed once it has come

    def start_turn(self, turn: Turn) -> None:
        self._turn, self._has_streamed, self._echo = turn, False, None

    def end_turn(self) -> None:
        with self._lock:
            turn, self._turn = self._turn, None
            for call in turn.calls if turn else ():
                self._end(call)
            if turn and turn.reply and not self._is_on_kernel:
                speakers = [said.agent for said in turn.messages if said.final and not said.parent]
                self._listener.on_text(speakers[-1] if speakers else None, turn.reply)
            self._listener.on_pause()

    def on_text(self, agent: str | None, text: str) -> None:
        with self._lock:
            if self._turn and self._is_on_kernel and text != self._echo:
                self._has_streamed = True
                self._listener.on_text(agent, text)
            self._echo = None

    def on_reply(self, asker: Asker, reply: Reply) -> None:
        with self._lock:
            is_aloud = self._is_on_kernel and asker.agent and not asker.parent
            if self._turn and is_aloud and reply.text and not self._has_streamed:
                self._listener.on_text(asker.agent, reply.text)
                self._echo = reply.text
            self._has_streamed = False
            self._listener.on_pause()
            self.catch_up()

    def on_call(self, call: Call) -> None:
        self.catch_up()

    def catch_up(self) -> None:
        with self._lock:
            for call in self._turn.calls if self._turn else ():
                if call.error is not None or call.result is not UNOBSERVED:
                    self._end(call)
            waiting = [call for call in self._turn.calls if call.id not in self._ended] if self._turn else []
            running = next((call for call in waiting if call.round == waiting[-1].round), None)
            if running and running.id not in self._started:
                self._started.add(running.id)
                self._listener.on_call(running)

    def _end(self, call: Call) -> None:
        if call.id not in self._ended:
            self._ended.add(call.id)
            self._listener.on_result(call)
