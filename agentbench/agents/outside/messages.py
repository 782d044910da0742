"""Reads a case's `history`, and a turn's message, into records that an adapter converts for its framework."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from agentbench.transcript import as_text, to_json
from agentbench.turn_input import Part, parts_of
from agentbench.wire import arguments_of, chat

Message = dict[str, Any]  # in the form of Chat Completions


class EarlierCall(NamedTuple):
    id: str
    name: str
    arguments: str = ""  # as JSON text

    @property
    def args(self) -> Any:
        return arguments_of(self.arguments)


class EarlierMessage(NamedTuple):
    role: str
    content: Any
    calls: list[EarlierCall]  # those that an assistant's message makes
    answered: EarlierCall | None  # the one whose result a tool's message holds

    @property
    def text(self) -> str:
        return text_of(self.content)

    @property
    def parts(self) -> list[Part]:
        return parts_of(self.content)

    @property
    def text_or_parts(self) -> str | list[Part]:
        return self.parts if isinstance(self.content, list) else self.text


def read_history(history: list[Message]) -> Iterator[EarlierMessage]:
    """Yield the messages. Ids get a prefix, since the model may use one again and frameworks pair by id."""
    known: dict[str, EarlierCall] = {}
    for message in chat.to_chat(history):
        calls = [EarlierCall(f"h_{call['id']}", **call["function"]) for call in message.get("tool_calls", ())]
        known |= {call.id: call for call in calls}
        answered = None
        if message["role"] == "tool":
            id = f"h_{message['tool_call_id']}"
            answered = known.get(id, EarlierCall(id, ""))
        yield EarlierMessage(message["role"], message["content"], calls, answered)


def as_parts(given: str | list[Part]) -> list[Part]:
    return [given] if isinstance(given, str) else given


def text_of(output: object) -> str:
    """Return an agent's output as text. A structured one becomes JSON, which `$json` can check."""
    return "" if output is None else as_text(to_json(output))
