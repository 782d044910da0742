"""Traffic as plain data, and what every model format has in common."""

from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from agentbench.transcript import Tool

CANCELLED = 499  # the status that web servers log for a request that its client gave up
_LOST = 599  # the status that proxies log for a request that got no answer


@dataclass(slots=True)
class Request:
    """An HTTP request."""

    method: str
    url: str
    body: Any = None  # parsed if it is a JSON object or array, else text, else bytes
    headers: dict[str, str] = field(default_factory=dict)  # names in lower case


@dataclass(slots=True)
class Event:
    """One event of a streamed response."""

    data: Any  # parsed if it is a JSON object or array, else text
    name: str | None = None


@dataclass(slots=True)
class Response:
    """An HTTP response, decompressed. A stream has `events` and no `body`."""

    status: int = 200
    body: Any = None
    headers: dict[str, str] = field(default_factory=dict)
    events: list[Event] | None = None
    seconds: float = 0.0  # how long the server took
    cost: float | None = None  # in dollars, by the listed price of that day
    first_token_seconds: float | None = None  # of a stream
    rank: int | None = None  # its place in the order in which responses to concurrent requests arrived
    is_priced: bool = False  # its sender has looked `cost` up

    @property
    def is_cancelled(self) -> bool:
        """Whether the agent gave the request up. Any `events` are those that it had got by then."""
        return self.status == CANCELLED

    @property
    def loss(self) -> str | None:
        """Why no answer came, `timeout` or `connection`, if this is a record of a request without one."""
        return self.body.get("lost") if self.status == _LOST and isinstance(self.body, dict) else None


def lost(error: BaseException) -> Response:
    """Return what a cassette holds for a request that ended in this error before any answer came."""
    is_timeout = any("Timeout" in base.__name__ for base in type(error).__mro__)
    return Response(_LOST, {"lost": "timeout" if is_timeout else "connection"})


@dataclass(slots=True)
class ToolResult:
    """A tool's result, as a request passes it to the model or as a provider reports it."""

    id: str
    content: str
    is_error: bool = False
    call: dict[str, Any] | None = field(default=None, compare=False)  # the `name` and `arguments` beside it


@dataclass(slots=True, eq=False)
class ToolCall:
    """A call in a model's reply. Servers repeat ids, so calls are told apart by identity."""

    id: str
    name: str
    arguments: str  # as sent, which may not be JSON
    extra: dict[str, Any] = field(default_factory=dict)  # further fields, to be sent back as they came
    hosted: bool = False  # the provider runs the tool, so the agent sends no result
    needs_approval: bool = False  # the provider waits for that before it runs the tool


@dataclass(slots=True)
class RawUsage:
    """A reply's usage as the server sent it, from which genai-prices reads cached tokens and the like."""

    body: dict[str, Any]  # the part of the response that holds it, such as {"usage": {…}}
    provider: str  # genai-prices' id of the provider that defines the format: openai, anthropic, google, aws
    flavor: str = "default"  # genai-prices' `api_flavor`
    fees: dict[str, int] = field(default_factory=dict)  # billed units that `body` lacks, as `web_searches`
    rounds: list[dict[str, Any]] = field(default_factory=list)  # bodies that are priced one by one instead
    has_unlisted_fees: bool = False  # so the cost is unknown


@dataclass(slots=True)
class Reply:
    """A model's answer, in any format."""

    text: str = ""
    calls: list[ToolCall] = field(default_factory=list)
    input_tokens: int | None = None  # all of them, cached or not
    output_tokens: int | None = None  # with those of thinking
    model: str | None = None
    # In the words of Chat Completions: stop, tool_calls, length, or content_filter, which covers a refusal.
    # It is `paused` if a hosted tool waits for approval, or the provider waits to be told to go on.
    finish: str | None = None
    extra: dict[str, Any] = field(default_factory=dict)
    reasoning: str = ""
    usage: RawUsage | None = None
    hosted_results: list[ToolResult] = field(default_factory=list)  # of hosted calls, also of earlier replies
    tools: list[Tool] = field(default_factory=list)  # those that the provider found, as on an MCP server
    has_unlisted_calls: bool = False  # the provider ran a tool, and shows only what came of it
    unread: list[str] = field(default_factory=list)  # what was not understood, as "an item of type `x`"
    other_choices: list["Reply"] = field(default_factory=list)  # if the request asked for several

    @property
    def stop(self) -> Literal["length", "filtered", "paused"] | None:
        """Why the reply is not complete, in the words of the `stop` check."""
        return _STOPS.get(self.finish)


_STOPS: dict[str | None, Literal["length", "filtered", "paused"]] = {
    "length": "length",
    "content_filter": "filtered",
    "paused": "paused",
}


class ChosenModel(Protocol):
    """The model that the user chose, as far as it shapes a request."""

    @property
    def provider(self) -> str: ...
    @property
    def id(self) -> str: ...
    @property
    def settings(self) -> dict[str, Any]: ...
