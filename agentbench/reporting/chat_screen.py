"""Shows a chat on a terminal: text as it streams, and calls as they run."""

from typing import TextIO

from agentbench.redaction import Redactor
from agentbench.reporting.text import Paint, arguments, indented, one_line, safe, short, value
from agentbench.transcript import UNOBSERVED, Call


class ChatScreen:
    """Writes the chat. Everything is redacted, and control characters are escaped."""

    def __init__(self, stream: TextIO, redactor: Redactor) -> None:
        self.paint = Paint(stream)
        self.speaker = "agent"  # This agent's calls are shown without its name.
        self._stream, self._redactor = stream, redactor
        self._open: Call | str | None = None  # The line of this call or speaker is not ended yet.
        self._held = ""  # This text is held back, since it may be the start of a secret.
        self._line = ""  # This much of a message's last line has been shown.
        self._depths: dict[str | None, int] = {None: 0}

    def say(self, text: str, style: str = "") -> None:
        self.on_message_end()
        text = safe(self._redactor.text(text))
        self.write(f"{self.paint(text, style) if style else text}\n")

    def write(self, text: str) -> None:
        self._stream.write(text)
        self._stream.flush()

    def on_text(self, agent: str | None, text: str) -> None:
        if self._open != (speaker := agent or self.speaker):
            self.on_message_end()
            self._open, self._line = speaker, ">"
            self.write(self.paint(f"{one_line(self._redactor.text(speaker))}>", "green") + " ")
        text = self._held + text
        # `safe` has to see `::` and `##[` whole.
        ready = self._redactor.settled(text, len(text.rstrip(":#")))
        self._held = text[ready:]
        self._show(text[:ready])

    def on_message_end(self) -> None:
        if self._open is not None:
            held, self._held, self._open = self._held, "", None
            self._show(held)
            self.write("\n")

    def on_call(self, call: Call) -> None:
        self.on_message_end()
        self._depths[call.id] = depth = self._depths.get(call.parent, 0) + 1
        name, args, agent = self._redactor.data([call.name, call.args, call.agent])
        who = "call" if agent in (None, self.speaker) else f"{one_line(agent)} calls"
        self._open = call
        self.write(f"{'  ' * depth}{self.paint(who, 'dim')} {one_line(f'{name}({arguments(args)})')}")

    def on_result(self, call: Call) -> None:
        if call.error is None and call.result is UNOBSERVED and call.id in self._depths:
            return
        if self._open is not call:
            self.on_call(call)
        if call.error is not None:
            self.write(self.paint(f" ✗ {one_line(short(self._redactor.text(call.error)))}", "red"))
        elif call.result is not UNOBSERVED:
            self.write(self.paint(f" → {one_line(value(self._redactor.data(call.result)))}", "dim"))
        self.on_message_end()

    def on_output(self, text: str) -> None:
        if text.strip():
            self.say("  It printed:\n" + indented(self._redactor.text(text).rstrip(), "    "), "dim")

    def _show(self, text: str) -> None:
        """Write a message's text. Further lines are indented, so that none looks like another speaker's."""
        for number, piece in enumerate(self._redactor.text(text).split("\n")):
            if number:
                self._line = ""
                self.write("\n  ")
            self.write(safe(self._line + piece)[len(safe(self._line)) :])
            self._line = ">" if piece.strip() else self._line
