"""A function from the messages to the reply, sync or async."""

import inspect
from collections.abc import Awaitable
from typing import Any

from agentbench.agents.outside.adapter import Adapter, Message, Talk
from agentbench.errors import AgentbenchError
from agentbench.transcript import to_json


def takes(function: Any, count: int) -> bool:
    """Whether it can be called with so many arguments."""
    try:
        inspect.signature(function, follow_wrapped=False).bind(*[None] * count)
    except TypeError:
        return False
    except ValueError:  # it is built in, and does not say
        pass
    return True


def checked_reply(reply: object) -> str:
    """Anything else, written out, might hold the very words that a check looks for."""
    if isinstance(reply, str):
        return reply
    kind = "nothing" if reply is None else f"a value of type {type(reply).__name__}"
    hint = "Give the text of the final answer. Structured data goes as JSON text, which `$json` can check."
    raise AgentbenchError(f"its reply is {kind}, not text", hint=hint)


def _start(function: Any, messages: list[Message]) -> Talk:
    def note(question: Message, reply: object) -> str:
        """Only now, so that a turn that failed leaves no trace."""
        messages.extend([question, {"role": "assistant", "content": (text := checked_reply(reply))}])
        return text

    async def note_later(question: Message, reply: Awaitable[object]) -> str:
        return note(question, await reply)

    def talk(text: str) -> str | Awaitable[str]:
        question = {"role": "user", "content": text}
        reply = function(to_json([*messages, question]))  # a copy, since many add their system message to it
        return note_later(question, reply) if inspect.isawaitable(reply) else note(question, reply)

    return talk


def _has_state(function: Any) -> bool:
    function = getattr(function, "func", function)  # a partial
    return not inspect.isfunction(function)


ADAPTER = Adapter(
    "a function, sync or async, that takes the list of messages and returns the reply",
    fits=lambda agent: callable(agent) and not inspect.isclass(agent) and takes(agent, 1),
    start=_start,
    shares_state=_has_state,
)
