"""Reads tools' results from the requests that pass them on to the model."""

import ast
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from agentbench.transcript import to_json
from agentbench.wire import Format, ToolCall, ToolResult, arguments_of, history_of, parse_arguments

# Only Anthropic's format marks a failure. The frameworks have their fixed words for one.
_FAILURE = re.compile(
    r"An error occurred while (invoking the function|running the tool|parsing tool arguments)"
    r"|The tool call (with name `|arguments are malformed)"
    r"|(Missing required|Received unexpected) argument\(s\): \["
    r"|Error invoking tool '"
    r"|Error: (Function failed|Wrong arguments for `|The arguments of `|\w*(Error|Exception): )"
    r"|.*\w\(\) (got an unexpected keyword argument '|missing \d+ required (positional|keyword-only) arg)"
    r"|.*(Please fix your mistakes|Fix the errors and try again)\.\Z",
    re.DOTALL,
)
_JSON_START = re.compile(r'\s*([-\d"\[{]|true|false|null)')  # Parsing other text would raise, which is slow.
_LONGEST_LITERAL = 1_000_000

_Sent = tuple[ToolResult, dict[str, Any] | None]  # a result, and its call as the request repeats it


@dataclass(slots=True, eq=False)
class _Round:
    """The calls of one reply that have had no result yet."""

    calls: list[ToolCall]
    older: list[ToolResult]


class SentResults:
    """Pairs the results in each request with the calls that are waiting for one.

    The id alone is not enough, since servers repeat ids or leave them out, and agents invent their own.
    """

    def __init__(self) -> None:
        self._rounds: list[_Round] = []
        self._ids: set[str] = set()  # all that the model has used

    def expect(self, calls: list[ToolCall], older: list[ToolResult]) -> None:
        """Waits for the results of a reply's calls. The next request may repeat the `older` results."""
        self._rounds.append(_Round(list(calls), older))
        self._ids.update(call.id for call in calls)

    def pair(
        self, results: list[ToolResult], wire: Format, body: dict[str, Any]
    ) -> Iterator[tuple[ToolCall, ToolResult]]:
        """Gives each waiting call that this request answers, with its result."""
        if not (results and self._rounds):
            return
        unused = list(zip(results, _calls_of(results, wire, body), strict=True))
        for round in reversed(self._rounds):
            new = _without(round.older, unused)
            is_complete = len(new) == len(round.calls)
            for call in list(round.calls):
                if found := next((pair for pair in new if self._belongs(pair, call, is_complete)), None):
                    new, unused = ([pair for pair in pairs if pair is not found] for pairs in (new, unused))
                    round.calls.remove(call)
                    yield call, found[0]
        self._rounds = [round for round in self._rounds if round.calls]

    def _belongs(self, sent: _Sent, call: ToolCall, is_complete: bool) -> bool:
        result, echo = sent
        if echo and echo["name"] != call.name:
            return False
        if result.id in self._ids:
            return result.id == call.id
        return arguments_of(echo["arguments"]) == arguments_of(call.arguments) if echo else is_complete


def is_failure(result: ToolResult) -> bool:
    return result.is_error or bool(_FAILURE.match(result.content))


def value_of(text: str) -> Any:
    """Gives what a tool most likely returned, if this text is its JSON or its `str()`."""
    if _JSON_START.match(text):
        with suppress(ValueError):
            value = parse_arguments(text)
            is_exact = isinstance(value, dict | list | str) or json.dumps(value) == text  # unlike "1.10"
            return value if is_exact else text
    is_bracketed = text.startswith(("[", "{", "(")) and len(text) < _LONGEST_LITERAL
    if is_bracketed or text in ("True", "False", "None"):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            if repr(value := ast.literal_eval(text)) == text:
                return to_json(value)
    return text


def _without(older: list[ToolResult], sent: list[_Sent]) -> list[_Sent]:
    """Leaves out one copy of each older result."""
    if not older:
        return sent
    left, new = [(result.id, result.content) for result in older], []
    for pair in sent:
        if (key := (pair[0].id, pair[0].content)) in left:
            left.remove(key)
        else:
            new.append(pair)
    return new


def _calls_of(results: list[ToolResult], wire: Format, body: dict[str, Any]) -> list[dict[str, Any] | None]:
    """Gives for each result the name and arguments of its call, where the request repeats them."""
    found: list[dict[str, Any] | None] = []
    open_calls: list[dict[str, Any]] = []
    for message in history_of(wire, body):
        open_calls = message.get("tool_calls", open_calls)
        if message["role"] == "tool":
            call = next((c for c in open_calls if (c["id"] or "") == (message["tool_call_id"] or "")), None)
            open_calls = [other for other in open_calls if other is not call]
            found.append(call["function"] if call else None)
    return found if len(found) == len(results) else [None] * len(results)
