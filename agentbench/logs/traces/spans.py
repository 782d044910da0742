"""Defines a span, whatever format and conventions it was exported in."""

import ast
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, Literal, TypeVar

from agentbench.logs.bodies import LoggedRequest, read_request, read_response
from agentbench.logs.history import step_of
from agentbench.logs.messages import Messages, ShapeError
from agentbench.logs.records import Usage
from agentbench.transcript import to_json
from agentbench.values import is_number
from agentbench.wire import arguments_of
from agentbench.wire.arguments import normalized
from agentbench.wire.parts import Json, tokens

Kind = Literal["model", "tool", "agent", "other"]
T = TypeVar("T")
NO_MESSAGE = "its span has the status of an error"


@dataclass(slots=True, eq=False)
class Span:
    trace: str
    id: str
    parent: str = ""
    name: str = ""  # A tool's span has the tool's name.
    start: float = 0.0  # in seconds
    end: float = 0.0
    kind: Kind = "other"
    source: str = ""  # This instrumentation wrote it.
    session: str = ""
    agent: str | None = None
    error: str | None = None
    # A model's span has these, as far as it holds content.
    request: LoggedRequest | None = None
    response: Messages | None = None
    unreadable: str = ""  # This says why content that it holds could not be read.
    usage: Usage = field(default_factory=Usage)
    # A tool's span has these.
    call_id: str = ""
    arguments: Any = None
    result: Any = None

    def read_content(self, requests: Iterable[Any], responses: Iterable[Any]) -> None:
        """Take the first form of the request, and of the response, that can be read and says something."""
        self.request = self.request or self._first(requests, read_request, lambda each: each.messages)
        self.response = self.response or self._first(responses, read_response, lambda each: each)

    def _first(self, forms: Iterable[Any], read: Callable[[Any], T], of: Callable[[T], Messages]) -> T | None:
        for form in filter(None, forms):
            try:
                found = read(form)
            except ShapeError as error:
                self.unreadable = self.unreadable or str(error)
                continue
            if any(said.get("content") or said.get("tool_calls") for said in of(found).chat):
                return found
        return None

    @property
    def reply_key(self) -> str:
        """Describe the reply so that two records of it are equal. They may give a call different ids."""
        step = step_of(self.response.chat if self.response else [])
        return "".join(step.text.split()) + "".join(
            f"\0{c.name}{normalized(c.arguments)}" for c in step.calls
        )


def parsed(value: Any) -> Any:
    """Parse JSON that an export keeps as text. Anything else stays as it is."""
    return arguments_of(value) if isinstance(value, str) and value.lstrip()[:1] in ("{", "[", '"') else value


def parsed_arguments(value: Any) -> Any:
    """Parse a tool's arguments, which LangChain writes as Python does."""
    if isinstance(value := parsed(value), str) and value.startswith("{"):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return to_json(ast.literal_eval(value))
    return value


def mapping(value: Any) -> Json:
    return found if isinstance(found := parsed(value), dict) else {}


def usage_of(input_tokens: Any, output_tokens: Any, cost: Any) -> Usage:
    return Usage(*tokens(count(input_tokens), count(output_tokens)), cost if is_number(cost) else None)


def count(value: Any) -> int | None:
    return int(value) if str(value).isdecimal() else None


def seconds(time: Any) -> float:
    """Read a time in ISO 8601, which is in UTC unless it names a zone."""
    if not time:
        return 0.0
    moment = datetime.fromisoformat(time)
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
