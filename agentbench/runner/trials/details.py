"""Adds to a result what only a reader needs: instructions, tools, history, reasoning and each step's time."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

from agentbench.errors import AgentbenchError
from agentbench.results import Result
from agentbench.suite import fingerprint
from agentbench.transcript import ModelCall, Turn, as_text, to_json
from agentbench.turn_input import Media, Part, input_text, parts_of
from agentbench.wire import arguments_of, chat

# Instructions that hold the conversation so far would make results grow with its square.
MOST_VERSIONS = 10

_text_digest = lru_cache(maxsize=16)(fingerprint)
_recent_tools: list[tuple[list[dict[str, Any]], str]] = []  # Comparing is much faster than a new digest.


def add_details(result: Result, turns: Sequence[Turn], history: Sequence[Any]) -> None:
    shared: dict[str, Any] = {}
    if model_calls := _model_calls(turns, shared):
        result["model_calls"] = model_calls
    timed = {c.id: round(s, 3) for turn in turns for c in turn.calls if (s := c.seconds or 0) >= 0.001}
    if timed:
        result["call_seconds"] = timed
    if history:
        messages = [_message(said, result) for said in chat.to_chat(to_json(history))]
        result["history"] = fingerprint(messages)
        shared[result["history"]] = messages
    if shared:
        result["shared"] = shared


def add_images(result: Result, parts: Iterable[Part]) -> list[str]:
    """Store the images among these parts in the result, and return their digests."""
    urls = [part.url for part in parts if isinstance(part, Media) and part.kind == "image" and part.is_inline]
    digests = list(map(fingerprint, urls))
    if urls:
        result.setdefault("images", {}).update(zip(digests, urls, strict=True))
    return digests


def _model_calls(turns: Sequence[Turn], shared: dict[str, Any]) -> list[Any]:
    """List the model calls that have usage, or new instructions or tools. Most of the fake's have none."""
    listed = []
    latest: dict[tuple[str | None, bool], ModelCall] = {}
    versions: Counter[str | None] = Counter()
    for number, turn in enumerate(turns, 1):
        for call in turn.model_calls:
            asker = call.agent, call.parent is None  # A tool that asks a model has instructions of its own.
            before, latest[asker] = latest.get(asker), call
            fields = _measured(call)
            if call.instructions != (before.instructions if before else ""):
                digest = fields["instructions"] = _text_digest(call.instructions)
                versions[call.agent] += digest not in shared
                if versions[call.agent] <= MOST_VERSIONS:
                    shared[digest] = call.instructions
            if call.tools != (before.tools if before else {}):
                tools, fields["tools"] = _tools_with_digest(call)
                shared[fields["tools"]] = tools
            if fields:
                place = {"turn": number, "round": call.round, "agent": call.agent, "parent": call.parent}
                listed.append({key: value for key, value in place.items() if value} | fields)
    return listed


def _measured(call: ModelCall) -> dict[str, Any]:
    if not (call.seconds or call.input_tokens or call.output_tokens or call.reasoning):
        return {}
    fields = {
        "reasoning": call.reasoning,
        "input_tokens": call.input_tokens,
        "output_tokens": call.output_tokens,
        "seconds": round(call.seconds, 3),
    }
    return {key: value for key, value in fields.items() if value}


def _tools_with_digest(call: ModelCall) -> tuple[list[dict[str, Any]], str]:
    tools = [
        {"name": name, "description": tool.description, "parameters": tool.parameters}
        for name, tool in call.tools.items()
    ]
    for known in _recent_tools:
        if known[0] == tools:
            return known
    _recent_tools[:] = [(tools, fingerprint(tools)), *_recent_tools[:7]]
    return _recent_tools[0]


def _message(said: dict[str, Any], result: Result) -> dict[str, Any]:
    try:
        parts = parts_of(said["content"])
    except AgentbenchError:  # It has a part that is neither text nor a file.
        parts = [as_text(said["content"])]
    functions = [call["function"] for call in said.get("tool_calls", ())]
    more = {
        "images": add_images(result, parts),
        "calls": [{"name": each["name"], "args": arguments_of(each["arguments"])} for each in functions],
    }
    return {"role": said["role"], "text": input_text(parts)} | {key: v for key, v in more.items() if v}
