"""A Chat Completions body from its chunks, and back.

The SDK's own helper crashes on a missing `index`, and merges calls that share one.
"""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from agentbench.wire import failures, parts
from agentbench.wire.arguments import compact_text, is_object
from agentbench.wire.parts import Json
from agentbench.wire.records import Event


@dataclass(slots=True)
class _Call:
    fields: Json = field(default_factory=dict)
    name: str = ""
    arguments: list[str] = field(default_factory=list)

    def is_continued_by(self, delta: Json, name: str, arguments: str) -> bool:
        """Say whether a fragment belongs to this call, and does not start the next one."""
        own_id, new_id, indexed = self.fields.get("id"), delta.get("id"), delta.get("index") is not None
        if new_id and own_id and new_id != own_id:
            return bool(arguments) and not name  # some servers draw an id for every fragment
        if not name or not self.name:
            return True
        if name != self.name:  # the rest of a name, or another call
            return indexed and bool(own_id) and not new_id and not self.arguments
        # Some servers repeat the name with every fragment, but nothing follows whole arguments.
        if (new_id or indexed) and not arguments.strip():
            return True
        return not (self.arguments and "}" in self.arguments[-1] and is_object("".join(self.arguments)))


class _Calls:
    """Joins the fragments of a stream's calls."""

    def __init__(self) -> None:
        self.all: list[_Call] = []
        self._by_index: dict[Any, _Call] = {}
        self._by_id: dict[tuple[Any, Any], _Call] = {}

    def add(self, delta: Json) -> None:
        function = delta.get("function") or delta.get("custom") or {}
        name = compact_text(function.get("name"))
        arguments = compact_text(function.get("arguments", function.get("input")))
        index, call_id = delta.get("index"), delta.get("id")
        call = self._by_id.get((index, call_id)) or self._by_index.get(index)
        if call is None and not (name or arguments or call_id):
            return
        if call is None or not call.is_continued_by(delta, name, arguments):
            self.all.append(call := _Call())
        self._by_index[index] = self._by_index[None] = call
        if call_id:
            self._by_id[index, call_id] = call
        call.fields = {key: value for key, value in delta.items() if value not in (None, "")} | call.fields
        if name != call.name:
            call.name += name
        if arguments:
            call.arguments.append(arguments)


@dataclass(slots=True)
class _Choice:
    """Joins the fragments of one of a stream's choices."""

    fragments: dict[str, list[Any]] = field(default_factory=dict)
    calls: _Calls = field(default_factory=_Calls)
    finish: str | None = None
    has_begun: bool = False

    def add(self, choice: Json) -> None:
        delta = choice.get("delta") or {}
        self.has_begun |= bool(delta)
        self.finish = choice.get("finish_reason") or self.finish
        for call in parts.calls_in(delta):
            self.calls.add(call)
        for key, value in delta.items():
            if value is not None and key not in ("role", "tool_calls", "function_call"):
                self.fragments.setdefault(key, []).append(parts.text_of(value) if key == "content" else value)

    def whole(self) -> Json:
        message = {key: _joined(values) for key, values in self.fragments.items()}
        message["tool_calls"] = [
            call.fields | {"function": {"name": call.name, "arguments": "".join(call.arguments)}}
            for call in self.calls.all
        ]
        return {"message": message, "finish_reason": self.finish}


def assemble(events: list[Event]) -> Json:
    """Build the body that the server would have sent without streaming."""
    body: Json = {}
    choices = defaultdict(_Choice, {0: (first := _Choice())})
    for chunk in failures.payloads(events):
        body |= {key: chunk[key] for key in ("model", "usage", "service_tier") if chunk.get(key)}
        for choice in chunk.get("choices") or ():
            if choice.get("error"):
                raise failures.server_error(choice)
            choices[choice.get("index") or 0].add(choice)
    has_finished = all(choice.finish for choice in choices.values())
    if not has_finished and not (first.has_begun and any(event.data == "[DONE]" for event in events)):
        raise failures.cut_short()
    return body | {"choices": [choice.whole() for choice in choices.values()]}


def _joined(values: list[Any]) -> Any:
    if all(isinstance(value, str) for value in values):
        return "".join(values)
    if all(isinstance(value, list) for value in values):
        return [item for value in values for item in value]
    if all(isinstance(value, dict) for value in values):
        joined = {key: item for value in values for key, item in value.items()}
        spoken = "".join(value.get("transcript") or "" for value in values)  # of audio
        return joined | {"transcript": spoken} if spoken else joined
    return values[-1]


def disassemble(body: Json) -> list[Event]:
    """Return the events in which a server would stream this body."""
    (choice,) = body["choices"]
    opening = choice["message"].copy()
    text, calls = opening["content"], opening.pop("tool_calls", ())
    deltas = [opening | {"content": text and ""}, *({"content": piece} for piece in parts.pieces(text or ""))]
    for index, call in enumerate(calls):
        kind, key = ("custom", "input") if "custom" in call else ("function", "arguments")
        deltas.append({"tool_calls": [{"index": index, **call, kind: call[kind] | {key: ""}}]})
        deltas += (
            {"tool_calls": [{"index": index, kind: {key: piece}}]} for piece in parts.pieces(call[kind][key])
        )
    choices = [{"index": 0, "delta": delta, "finish_reason": None} for delta in deltas]
    choices.append({"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]})
    head = {key: body[key] for key in ("id", "created", "model")} | {"object": "chat.completion.chunk"}
    chunks = [head | {"choices": [choice]} for choice in choices]
    if "usage" in body:
        chunks.append(head | {"choices": [], "usage": body["usage"]})
    return [*map(Event, chunks), Event("[DONE]")]
