"""The table of model formats, and the interface that each one's module has."""

from functools import lru_cache
from typing import Any, Protocol

from agentbench.transcript import Tool
from agentbench.wire import anthropic, bedrock, chat, gemini, ollama, responses
from agentbench.wire.bodies import SERVER_SENT_EVENTS, StreamEncoding
from agentbench.wire.parts import Json, text_of
from agentbench.wire.records import ChosenModel, Event, Reply, Request, Response, ToolResult


class Format(Protocol):
    """A module that reads and writes one model API. No function changes its input."""

    NAME: str
    TITLE: str  # its name in messages to the user
    HEADERS: set[str]  # its own request headers, which are kept when a request goes to another model
    STREAM: StreamEncoding
    HISTORY_KEY: str  # the key of a request's conversation
    INSTRUCTIONS_KEY: str | None  # the key of its instructions, unless they are part of the conversation

    def __hash__(self) -> int: ...

    def accepts(self, path: str, body: Json) -> bool:
        """Say whether a POST of this body to this URL, without its query, asks for a reply in this format."""

    def accepts_history(self, messages: list[Json]) -> bool:
        """Say whether a logged conversation, which has no URL, can be read in this format."""

    def endpoint(self, path: str) -> str:
        """Return the part of a URL's path that is the same at every provider."""

    def for_model(self, request: Request, model: ChosenModel) -> tuple[str, Json]:
        """Return the path below a base URL, and the body, that put the same request to this model."""

    def tools(self, body: Json) -> list[Tool]:
        """Return the tools that a request offers, by their names on the wire."""

    def with_tools_by_name(self, body: Json) -> Json:
        """Return the body with its tools as a mapping under `tools`, if each has a name of its own."""

    def results(self, body: Json) -> list[ToolResult]:
        """Return all tool results in a request, in order."""

    def has_stored_history(self, body: Json) -> bool:
        """Say whether the server holds the earlier turns, so that the request does not repeat them."""

    def to_chat(self, messages: Any) -> list[Json]:
        """Convert what a request holds under `HISTORY_KEY` to Chat Completions messages."""

    def canonical(self, body: Json) -> Any:
        """Return the body as replay compares it. It shares the unchanged parts with `body`."""

    def read_reply(self, response: Response) -> Reply:
        """Read the reply in a response, whole or streamed. Raise ModelError if there is none."""

    def text_delta(self, event: Event) -> str:
        """Return the text that an event adds to the reply."""

    def is_last(self, event: Event) -> bool:
        """Say whether this event ends a stream."""

    def write_reply(self, reply: Reply, request_body: Json, url: str = "") -> Response:
        """Write the response that gives this reply. It is a stream if the body or the URL asks for one."""

    def write_error(self, status: int, message: str) -> Response:
        """Write an error that the SDKs do not retry."""


# The first that accepts a request or a history reads it. Chat Completions accepts any history.
FORMATS: tuple[Format, ...] = (
    anthropic,
    responses,
    gemini,
    bedrock,
    ollama,
    chat,
)


def format_of(request: Request) -> Format | None:
    """Return the format of a request for a model's reply, or None for any other request."""
    if isinstance(request.body, dict) and request.method.upper() == "POST":
        path = _without_query(request.url)
        for wire in FORMATS:
            if wire.accepts(path, request.body):
                return wire
    return None


def model_in(url: str) -> str | None:
    """Return the model that a URL names. Bedrock's replies do not repeat it."""
    return bedrock.model_in(url) or gemini.model_in(url) or None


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
    return False


def stream_encoding(content_type: str, wire: Format | None) -> StreamEncoding | None:
    """Return how to split a response into events, or None if it is kept as one body."""
    for encoding in (wire.STREAM if wire else SERVER_SENT_EVENTS, SERVER_SENT_EVENTS):
        if content_type.lower().startswith(encoding.content_type):
            return encoding
    return None


def encode_stream(response: Response) -> tuple[str, list[bytes]]:
    """Return the content type of a streamed response, and each of its events as bytes."""
    content_type = response.headers.get("content-type", "")
    found = (stream_encoding(content_type, wire) for wire in FORMATS)
    encoding = next(filter(None, found), SERVER_SENT_EVENTS)
    return encoding.content_type, [encoding.encode(event) for event in response.events or ()]


@lru_cache(maxsize=256)
def _without_query(url: str) -> str:
    return url.partition("#")[0].partition("?")[0].rstrip("/")
