"""Traffic as plain data, and what every model format has in common."""

from dataclasses import dataclass, field
from typing import Any, Protocol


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


@dataclass(slots=True, eq=False)
class ToolCall:
    """A call in a model's reply. Servers repeat ids, so calls are told apart by identity."""

    id: str
    name: str
    arguments: str  # as sent, which may not be JSON
    extra: dict[str, Any] = field(default_factory=dict)  # further fields, to be sent back as they came


@dataclass(slots=True)
class Reply:
    """A model's answer, in any format."""

    text: str = ""
    calls: list[ToolCall] = field(default_factory=list)
    input_tokens: int | None = None
    output_tokens: int | None = None
    model: str | None = None
    finish: str | None = None  # in the words of Chat Completions: stop, tool_calls, length…
    extra: dict[str, Any] = field(default_factory=dict)


@dataclass(slots=True)
class ToolResult:
    """A tool's result, as a request passes it to the model."""

    id: str
    content: str
    is_error: bool = False


class ChosenModel(Protocol):
    """The model that the user chose, as far as it shapes a request."""

    @property
    def provider(self) -> str: ...
    @property
    def id(self) -> str: ...
    @property
    def settings(self) -> dict[str, Any]: ...
