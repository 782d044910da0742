"""Defines a span, whatever format and conventions it was exported in."""

import ast
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, Literal, TypeVar

from agentbench.logs.bodies import LoggedRequest, read_request, read_response
from agentbench.logs.history import step_of
from agentbench.logs.omissions import CUT_OFF, is_hidden
from agentbench.logs.records import LoggedUsage
from agentbench.logs.shapes import Messages, ShapeError
from agentbench.transcript import to_json
from agentbench.values import is_number
from agentbench.wire import arguments_of
from agentbench.wire.arguments import normalized
from agentbench.wire.parts import Json, tokens

SpanKind = Literal["model", "tool", "agent", "other"]
T = TypeVar("T")
NO_MESSAGE = "its span has the status of an error"
# These are objects that were not parsed: JSON that a limit cut off, or what Python's `repr` wrote.
_UNPARSED = re.compile(r"""[\s\[]*(\{\s*["']|\w+\(\w+=)|content=["']""")


@dataclass(slots=True, eq=False)
class Span:
    """Holds a request to a model, a run of a tool or an agent, or any other step of a trace."""

    trace: str
    id: str
    parent: str = ""
    name: str = ""  # A tool's span has the tool's name.
    start: float = 0.0  # in seconds
    end: float = 0.0
    kind: SpanKind = "other"
    is_setup: bool = False  # It creates an agent or embeds a text, which is no conversation.
    source: str = ""  # This instrumentation wrote it.
    session: str = ""
    agent: str | None = None
    error: str | None = None
    # A model's span has these, as far as it holds content.
    request: LoggedRequest | None = None
    response: Messages | None = None
    unreadable: str = ""  # This says why content that it holds could not be read.
    usage: LoggedUsage = field(default_factory=LoggedUsage)
    asks_for_call: bool = False  # Something other than its messages shows that the reply had a call.
    # A tool's span has these.
    call_id: str = ""
    arguments: Any = None
    result: Any = None
    event: Json | None = None  # This is no span, but a log record with content of its parent.

    def read_content(self, requests: Iterable[Any], responses: Iterable[Any]) -> None:
        """Take the first form of the request that can be read, and the most complete response."""
        self.request = self.request or next(self._read(requests, read_request, lambda r: r.messages), None)
        known = [self.response] if self.response else []
        found = [*known, *self._read(responses, _read_whole_response, lambda each: each)]
        self.response = max(found, key=completeness, default=None)

    def _read(
        self, forms: Iterable[Any], read: Callable[[Any], T], of: Callable[[T], Messages]
    ) -> Iterator[T]:
        for form in filter(None, forms):
            try:
                found = read(form)
            except ShapeError as error:
                self.unreadable = self.unreadable or str(error)
                continue
            if any(map(_has_content, of(found).chat)):
                yield found

    @property
    def seconds(self) -> float:
        return max(self.end - self.start, 0.0) if self.start else 0.0

    @property
    def reply_key(self) -> str:
        """Describe the reply so that two records of it are equal. They may give a call different ids."""
        step = step_of(self.response.chat if self.response else [])
        calls = (f"\0{call.name}{normalized(call.arguments)}" for call in step.calls)
        return "".join([*step.text.split(), *calls])


def _read_whole_response(body: Any) -> Messages:
    if isinstance(body, str) and _UNPARSED.match(body):
        raise ShapeError("its response is cut off, or is not JSON")
    return read_response(body)


def _has_content(said: Json) -> bool:
    return bool(said.get("tool_calls") or (said.get("content") and not is_hidden(said["content"])))


def answer_in(output: Any) -> Json | None:
    """Take JSON output that is no response for the model's own text, unless it may hold a call."""
    is_text = isinstance(output, str) and not re.search("tool|function|call", output, re.I)
    is_json = is_text and not isinstance(parsed(output), str)
    return {"role": "assistant", "content": output} if is_json else None


def completeness(response: Messages | None) -> tuple[int, bool, bool]:
    """Rank the records of one reply: by their calls, by showing that they may hide one, by being whole."""
    if not response:
        return -1, False, False
    return len(response.calls), bool(response.unread), not response.text.endswith(CUT_OFF)


def parsed(value: Any) -> Any:
    """Parse JSON that an export keeps as text. Anything else stays as it is."""
    return arguments_of(value) if isinstance(value, str) and value.lstrip()[:1] in ("{", "[", '"') else value


def parsed_arguments(value: Any) -> Any:
    """Parse a tool's arguments, which LangChain writes as Python does."""
    if isinstance(value := parsed(value), str) and value.startswith("{"):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            value = to_json(ast.literal_eval(value))
    return _unwrapped(value)


def _unwrapped(arguments: Any) -> Any:
    """Take arguments out of what a decorator wraps them in. Positional ones have no names, so are unknown."""
    match arguments:
        case {"args": list(positional), "kwargs": dict(named)} if len(arguments) == 2:
            return None if positional else named
        case {"input_str": text, "kwargs": dict()}:  # Traceloop writes this for LangChain.
            return arguments.get("inputs") or parsed_arguments(text)
    return arguments


def mapping(value: Any) -> Json:
    return found if isinstance(found := parsed(value), dict) else {}


def usage_of(input_tokens: Any, output_tokens: Any, cost: Any) -> LoggedUsage:
    return LoggedUsage(*tokens(count(input_tokens), count(output_tokens)), cost if is_number(cost) else None)


def count(value: Any) -> int | None:
    return int(value) if str(value).isdecimal() else None


def seconds(time: Any) -> float:
    """Read a time in ISO 8601, which is in UTC unless it names a zone."""
    if not time:
        return 0.0
    moment = datetime.fromisoformat(time)
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
