"""The interface that each format's module has, and what works on any format through it."""

from collections.abc import Iterable
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Any, Protocol, cast

from agentbench.transcript import Tool
from agentbench.wire.encodings import ENCODINGS, SERVER_SENT_EVENTS, StreamEncoding
from agentbench.wire.parts import Json, text_of
from agentbench.wire.records import ChosenModel, Event, Reply, Request, Response
from agentbench.wire.urls import endpoint_of


class Format(Protocol):
    """A module that reads and writes one model API. No function changes its input."""

    NAME: str
    TITLE: str  # its name in messages to the user
    HEADERS: set[str]  # its own request headers, which are kept when a request goes to another model
    STREAM: StreamEncoding
    HISTORY_KEY: str  # the key of a request's conversation
    INSTRUCTIONS_KEY: str | None  # the key of its instructions, unless they are part of the conversation

    def __hash__(self) -> int: ...

    def accepts(self, body: Json) -> bool:
        """Say whether a body fits this format. Other APIs have endpoints such as `/messages` too."""

    def for_model(self, request: Request, model: ChosenModel) -> tuple[str, Json]:
        """Return the path below a base URL, and the body, that put the same request to this model."""

    def tools(self, body: Json) -> list[Tool]:
        """Return the tools that a request offers, by their names on the wire."""

    def with_tools_by_name(self, body: Json) -> Json:
        """Return the body with its tools as a mapping under `tools`, if each has a name of its own."""

    def to_chat(self, messages: Any) -> list[Json]:
        """Convert what a request holds under `HISTORY_KEY` to Chat Completions messages."""

    def canonical(self, body: Json) -> Any:
        """Return the body as replay compares it. It shares the unchanged parts with `body`."""

    def read_reply(self, response: Response) -> Reply:
        """Read the reply in a response, whole or streamed. Raise ModelError if there is none."""

    def is_last(self, event: Event) -> bool:
        """Say whether this event ends a stream."""

    def write_reply(self, reply: Reply, request_body: Json, url: str = "") -> Response:
        """Write the response that gives this reply. It is a stream if the body or the URL asks for one."""

    def write_error(self, status: int, message: str) -> Response:
        """Write an error that the SDKs do not retry."""


if TYPE_CHECKING:
    from agentbench.wire import anthropic, bedrock, chat, gemini, ollama, responses

    _TYPE_CHECKED: tuple[Format, ...] = (anthropic, bedrock, chat, gemini, ollama, responses)


@cache
def format_named(name: str) -> Format:
    """Import a format when it is first needed, so that a run pays only for those that it speaks."""
    return cast(Format, import_module(f"agentbench.wire.{name}"))


def format_of(request: Request) -> Format | None:
    """Return the format of a request for a model's reply, or None for any other request."""
    is_post = isinstance(request.body, dict) and request.method.upper() == "POST"
    if is_post and (name := endpoint_of(request.url).format) and format_named(name).accepts(request.body):
        return format_named(name)
    return None


def comes_before_usage(event: Event) -> bool:
    """Say whether this event ends a reply of Bedrock or Gemini, though the usage may still follow it."""
    match event.data:
        case {"stopReason": _} | {"candidates": [{"finishReason": _}]}:
            return True
    return False


def history_of(wire: Format, body: Json) -> list[Json]:
    """Return a request's conversation as Chat Completions messages."""
    return wire.to_chat(body.get(wire.HISTORY_KEY))


def instructions_of(wire: Format, body: Json) -> str:
    """Return a request's instructions: those under its own key, and the system messages that open it."""
    texts = [text_of(given)] if (given := body.get(wire.INSTRUCTIONS_KEY or "")) else []
    for said in history if isinstance(history := body.get(wire.HISTORY_KEY), list) else ():
        if not isinstance(said, dict) or said.get("role") not in ("system", "developer"):
            break
        texts.append(text_of(said.get("content")))
    return "\n\n".join(texts)


def has_token(event: Event) -> bool:
    """Say whether an event brings a piece of text, reasoning or a call. A stream's first often does not."""
    match event.data:
        case {"choices": [{"delta": dict(delta)}, *_]}:
            return any(value for key, value in delta.items() if key != "role")
        case {"delta": piece} | {"candidates": piece} | {"message": piece, "done": _}:
            return bool(piece)
        case {"content_block": {"text": text}}:
            return bool(text)
    return False


def stream_encoding(content_type: str, wire: Format | None) -> StreamEncoding | None:
    """Return how to split a response into events, or None if it is kept as one body."""
    return _encoding_among([wire.STREAM, SERVER_SENT_EVENTS] if wire else [SERVER_SENT_EVENTS], content_type)


def encode_stream(response: Response) -> tuple[str, list[bytes]]:
    """Return the content type of a streamed response, and each of its events as bytes."""
    encoding = _encoding_among(ENCODINGS, response.headers.get("content-type", "")) or SERVER_SENT_EVENTS
    return encoding.content_type, [encoding.encode(event) for event in response.events or ()]


def _encoding_among(encodings: Iterable[StreamEncoding], content_type: str) -> StreamEncoding | None:
    return next((each for each in encodings if content_type.lower().startswith(each.content_type)), None)
