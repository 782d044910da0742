"""Drives a function, sync or async, that takes the messages and returns or yields the reply."""

import inspect
from collections.abc import AsyncIterator, Awaitable, Iterable, Iterator
from contextlib import suppress
from typing import Any

from agentbench.agents.outside.adapter import Adapter, Respond
from agentbench.agents.outside.messages import Message
from agentbench.errors import AgentbenchError
from agentbench.refs import is_users
from agentbench.transcript import to_json
from agentbench.turn_input import Part, chat_content


def takes(function: Any, count: int) -> bool:
    """Return whether the function can be called with this many arguments."""
    is_plain = inspect.isfunction(function) and not vars(function)  # so its code tells, which is far quicker
    if is_plain and function.__code__.co_argcount == count and not function.__code__.co_kwonlyargcount:
        return True
    try:
        inspect.signature(function, follow_wrapped=False).bind(*[None] * count)
    except TypeError:
        return False
    except ValueError:  # it is built in, and does not say
        pass
    return True


def takes_text(function: Any) -> bool:
    """Tell whether its first parameter is a `str`. A list in its place could go into a prompt unnoticed."""
    if not inspect.isfunction(plain := getattr(function, "__func__", function)):
        return False
    names = plain.__code__.co_varnames[inspect.ismethod(function) : plain.__code__.co_argcount]
    if not names or names[0] in ("messages", "msgs"):  # Such a name says more than its annotation.
        return False
    with suppress(NameError):  # Python 3.14 evaluates annotations only now.
        return plain.__annotations__.get(names[0]) in (str, "str") and not takes(function, 0)
    return False


def checked_reply(reply: object) -> str:
    """Raise unless the reply is text, since another value's text might hold the words that a check wants."""
    if isinstance(reply, str):
        return reply
    kind = "nothing" if reply is None else f"a value of type {type(reply).__name__}"
    hint = "Give the text of the final answer. Structured data goes as JSON text, which `$json` can check."
    raise AgentbenchError(f"its reply is {kind}, not text", hint=hint)


def _joined(pieces: Iterable[object]) -> str:
    """Join a streamed reply. An SDK's chunk without text has `None` in its place."""
    return "".join(checked_reply(piece) for piece in pieces if piece is not None)


def _start(function: Any, messages: list[Message]) -> Respond:
    def remember(question: Message, reply: object) -> str:
        """Add the turn to the history only once it has a reply, so that a failed one leaves no trace."""
        text = _joined(reply) if isinstance(reply, Iterator) else checked_reply(reply)
        messages.extend([question, {"role": "assistant", "content": text}])
        return text

    async def remember_later(question: Message, reply: object) -> str:
        if inspect.isawaitable(reply):
            reply = await reply
        if isinstance(reply, AsyncIterator):
            reply = _joined([piece async for piece in reply])
        return remember(question, reply)

    def respond(given: str | list[Part]) -> str | Awaitable[str]:
        question = {"role": "user", "content": chat_content(given)}
        reply = function(to_json([*messages, question]))  # a copy, since many add their system message to it
        is_async = inspect.isawaitable(reply) or isinstance(reply, AsyncIterator)
        return remember_later(question, reply) if is_async else remember(question, reply)

    return respond


def _has_state(function: Any) -> bool:
    function = getattr(function, "func", function)  # a partial
    return not inspect.isfunction(function)


def _fits(agent: Any) -> bool:
    return (
        callable(agent) and not inspect.isclass(agent) and takes(agent, 1) and not _belongs_to_library(agent)
    )


def _belongs_to_library(agent: Any) -> bool:
    """Tell whether it is a library's callable object. Those mostly take a prompt, and no messages."""
    code = getattr(inspect.unwrap(type(agent).__call__), "__code__", None)
    return code is not None and not is_users(code.co_filename) and not hasattr(agent, "__wrapped__")


ADAPTER = Adapter(
    "a function, sync or async, that takes the list of messages and returns or yields the reply",
    fits=_fits,
    start=_start,
    shares_state=_has_state,
    takes=("image", "file"),
)
