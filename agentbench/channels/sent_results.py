"""Reads tools' results from the requests that pass them on to the model."""

import ast
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from agentbench.transcript import to_json
from agentbench.wire import ToolCall, ToolResult, arguments_of, parse_arguments

# Only Anthropic's format marks a failure. The frameworks have their fixed words for one.
_FAILURE = (
    r"(?s)An error occurred while (invoking the function|running the tool|parsing tool arguments)"
    r"|The tool call (with name `|arguments are malformed)"
    r"|(Missing required|Received unexpected) argument\(s\): \["
    r"|Error invoking tool '"
    r"|Error: (Function failed|Wrong arguments for `|The arguments of `|\w*(Error|Exception): )"
    r"|.*\w\(\) (got an unexpected keyword argument '|missing \d+ required (positional|keyword-only) arg)"
    r"|.*(Please fix your mistakes|Fix the errors and try again)\.\Z"
)
# A dispatcher answers so if it has no function for a tool's name.
_NO_SUCH_TOOL = (
    r"(?i)\W*(error\W+)?(?:"
    r"(?:unknown|no such|unrecogni[sz]ed|unsupported) (?:tool|function)(?: name| call)?\W+(?P<last>[\w-]+)"
    r"|(?:tool|function) not found\W+(?P<after>[\w-]+)"
    r"|(?:(?:tool|function)\W+|(?=\S+ is not a valid tool))(?P<first>[\w-]+)\W+"
    r"(?:not found|does not exist|is not a valid tool))"
)
_JSON_START = r'\s*([-\d"\[{]|true|false|null)'  # Parsing other text would raise, which is slow.
_LONGEST_LITERAL = 1_000_000


class SentResults:
    """Pairs the results in each request with the calls that are waiting for one.

    The id alone is not enough, since servers repeat ids or leave them out, and agents invent their own.
    """

    def __init__(self) -> None:
        # Each has the calls of one reply that still wait, and the results that its request held.
        self._rounds: list[tuple[list[ToolCall], list[ToolResult]]] = []
        self._ids: set[str] = set()  # all that the model has used

    def expect(self, calls: list[ToolCall], older: list[ToolResult]) -> None:
        """Wait for the results of a reply's calls. The next request may repeat the `older` results."""
        self._rounds.append((list(calls), older))
        self._ids.update(call.id for call in calls)

    def pair(self, results: list[ToolResult]) -> Iterator[tuple[ToolCall, ToolResult]]:
        """Yield each waiting call that one of a request's results answers, with that result."""
        unused = results
        for calls, older in reversed(self._rounds):
            new = _without(older, unused)
            is_complete = len(new) == len(calls)
            for call in list(calls):
                if found := next((each for each in new if self._answers(each, call, is_complete)), None):
                    new, unused = ([each for each in some if each is not found] for some in (new, unused))
                    calls.remove(call)
                    yield call, found
        self._rounds = [(calls, older) for calls, older in self._rounds if calls]

    def _answers(self, result: ToolResult, call: ToolCall, is_complete: bool) -> bool:
        """Go by the id, or else by the arguments, or else by the order if every call has a result."""
        if result.call and result.call["name"] != call.name:
            return False
        if result.id in self._ids:
            return result.id == call.id
        if result.call:
            return bool(arguments_of(result.call["arguments"]) == arguments_of(call.arguments))
        return is_complete


def is_failure(result: ToolResult) -> bool:
    return result.is_error or bool(re.match(_FAILURE, result.content))


def is_unknown_tool(result: ToolResult, name: str) -> bool:
    """Tell whether the text says that there is no tool of this name."""
    found = name in result.content and re.match(_NO_SUCH_TOOL, result.content)
    return bool(found and name in found.groupdict().values())


def value_of(text: str) -> Any:
    """Return what a tool most likely returned, if this text is its JSON or its `str()`."""
    if re.match(_JSON_START, text):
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


def _without(older: list[ToolResult], sent: list[ToolResult]) -> list[ToolResult]:
    """Leave out one copy of each older result."""
    left, new = [(result.id, result.content) for result in older], []
    for result in sent:
        try:
            left.remove((result.id, result.content))
        except ValueError:
            new.append(result)
    return new
