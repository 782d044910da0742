"""What a model format does, and which one a request is in."""

from functools import lru_cache
from typing import Any, Protocol

from agentbench.transcript import Tool
from agentbench.wire import chat
from agentbench.wire.records import Event, Reply, Request, Response, ToolResult


class Format(Protocol):
    """One of the modules `chat`, `responses` and `anthropic`. No function changes its input."""

    NAME: str
    PATH: str  # of its endpoint, below a base URL

    def read_reply(self, response: Response) -> Reply:
        """The reply in a response, whole or streamed. Anything short of one raises ModelError."""

    def text_delta(self, event: Event) -> str:
        """The text that an event adds to the reply."""

    def write_reply(self, reply: Reply, request_body: dict[str, Any]) -> Response:
        """The response of a server that gives this reply: a stream, if the request asks for one."""

    def write_error(self, status: int, message: str) -> Response:
        """An error that the SDKs do not retry."""

    def tools(self, body: dict[str, Any]) -> list[Tool]:
        """The tools that a request offers, by their names on the wire."""

    def results(self, body: dict[str, Any]) -> list[ToolResult]:
        """All tool results in a request, in order."""

    def canonical(self, body: dict[str, Any]) -> Any:
        """The request as replay compares it. It shares the unchanged parts with `body`."""

    def to_chat(self, messages: list[Any]) -> list[dict[str, Any]]:
        """A conversation in this format as Chat Completions messages."""


def format_of(request: Request) -> Format | None:
    """The format of a request for a model's reply, or None for any other request."""
    body = request.body
    if not isinstance(body, dict) or request.method.upper() != "POST":
        return None
    path = _path(request.url)
    if path.endswith(chat.PATH):
        return chat
    # Other APIs have endpoints of these two names, so the body must look the part too.
    if path.endswith("/responses") and _asks_for_a_response(body):
        from agentbench.wire import responses

        return responses
    if path.endswith("/messages") and "model" in body and isinstance(body.get("messages"), list):
        from agentbench.wire import anthropic

        return anthropic
    return None


@lru_cache(maxsize=256)
def _path(url: str) -> str:
    return url.partition("#")[0].partition("?")[0].rstrip("/")


def _asks_for_a_response(body: dict[str, Any]) -> bool:
    match body:
        case {"model": str()}:
            return not body.keys().isdisjoint(
                ("input", "instructions", "prompt", "previous_response_id", "conversation")
            )
        # The model may be left to a prompt or an agent that the server stores.
        case {"prompt": {"id": str()}} | {"input": [{"role": str(), "content": _}, *_]}:
            return True
    return False
