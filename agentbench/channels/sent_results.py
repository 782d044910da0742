"""Reads tools' results from the requests that pass them on to the model."""

import ast
import json
import re
from collections import Counter
from collections.abc import Container, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from agentbench.transcript import to_json
from agentbench.wire import Format, ToolCall, ToolResult, history_of, parse_arguments

# Only Anthropic's format marks a failure. The frameworks have their fixed words for one.
_FAILURE = re.compile(
    r"An error occurred while (invoking the function|running the tool|parsing tool arguments)"
    r"|The tool call (with name `|arguments are malformed)"
    r"|(Missing required|Received unexpected) argument\(s\): \["
    r"|Error invoking tool '"
    r"|Error: (Function failed|Wrong arguments for `|The arguments of `|\w*(Error|Exception): )"
    r"|.*(Please fix your mistakes|Fix the errors and try again)\.\Z",
    re.DOTALL,
)
_LONGEST_LITERAL = 1_000_000


@dataclass(slots=True, eq=False)
class Round:
    """The calls of one reply that have had no result yet."""

    calls: list[ToolCall]
    before: Counter[tuple[str, str]]  # the results in the request that it answered, which are older


def tally(results: list[ToolResult], wire: Format, body: dict[str, Any]) -> Counter[tuple[str, str]]:
    """The results that the next request may repeat. It repeats none if the server keeps the history."""
    if wire.has_stored_history(body):
        return Counter()
    return Counter((result.id, result.content) for result in results)


def answers(
    rounds: list[Round], results: list[ToolResult], wire: Format, body: dict[str, Any], ids: Container[str]
) -> Iterator[tuple[ToolCall, ToolResult]]:
    """Takes each call that the request answers out of its round. `ids` are all that the model has used.

    An id alone will not do: servers repeat ids or leave them out, and agents invent their own.
    """
    unused = list(zip(results, _calls_of(results, wire, body), strict=True))
    for round in reversed(rounds):
        older, new = round.before.copy(), []
        for pair in unused:
            older[pair[0].id, pair[0].content] -= 1
            if older[pair[0].id, pair[0].content] < 0:
                new.append(pair)
        is_complete = len(new) == len(round.calls)
        for call in list(round.calls):
            if found := next((pair for pair in new if _belongs(*pair, call, ids, is_complete)), None):
                new, unused = ([pair for pair in pairs if pair is not found] for pairs in (new, unused))
                round.calls.remove(call)
                yield call, found[0]


def is_failure(result: ToolResult) -> bool:
    return result.is_error or bool(_FAILURE.match(result.content))


def value_of(text: str) -> Any:
    """What a tool most likely returned, if this is its JSON or its `str()`."""
    if not text.strip():
        return text
    with suppress(ValueError):
        value = parse_arguments(text)
        return value if isinstance(value, dict | list | str) or json.dumps(value) == text else text  # "1.10"
    if text in ("True", "False", "None") or (text[0] in "[{(" and len(text) < _LONGEST_LITERAL):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            if repr(value := ast.literal_eval(text)) == text:
                return to_json(value)
    return text


def arguments_of(text: str) -> Any:
    try:
        return parse_arguments(text)
    except ValueError:
        return text


def _belongs(
    result: ToolResult, echo: dict[str, Any] | None, call: ToolCall, ids: Container[str], is_complete: bool
) -> bool:
    if echo and echo["name"] != call.name:
        return False
    if result.id in ids:
        return result.id == call.id
    return arguments_of(echo["arguments"]) == arguments_of(call.arguments) if echo else is_complete


def _calls_of(results: list[ToolResult], wire: Format, body: dict[str, Any]) -> list[dict[str, Any] | None]:
    """For each result, the name and arguments of its call, where the request repeats them."""
    found: list[dict[str, Any] | None] = []
    open_calls: list[dict[str, Any]] = []
    for message in history_of(wire, body):
        open_calls = message.get("tool_calls", open_calls)
        if message["role"] == "tool":
            call = next((c for c in open_calls if (c["id"] or "") == (message["tool_call_id"] or "")), None)
            open_calls = [other for other in open_calls if other is not call]
            found.append(call["function"] if call else None)
    return found if len(found) == len(results) else [None] * len(results)
