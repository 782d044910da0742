"""Gives an answer that came back the same its old ids and timestamps, so that its diff stays small."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, groupby, repeat
from typing import Any

from agentbench.channels.cassettes.provider_state import has_provider_state
from agentbench.channels.exchanges import Interaction
from agentbench.wire import Event, Response

# An agent may send these back in later requests.
_IDS = {"id", "call_id", "item_id", "tool_call_id", "tool_use_id", "toolUseId", "responseId"}
_IDS |= {"signature", "thoughtSignature", "thought_signature", "encrypted_content"}
_STAMPS = {"created", "created_at", "completed_at", "createTime", "system_fingerprint", "obfuscation"}
_STAMPS |= {"sequence_number", "prompt_cache_key"}
_FRAGMENTS = {"content", "text", "delta", "arguments", "partial_json", "thinking", "reasoning_content"}
_USERS_OWN = ("input", "args", "arguments", "response", "parameters")  # A mapping here is a tool's data.


def with_old_ids(new: list[Interaction], old: list[Interaction]) -> list[Interaction]:
    """Give the new interactions the ids of the old ones, unless that would break their later requests."""
    if any(map(has_provider_state, new)):
        return new
    answers: dict[str, list[Interaction]] = {}
    for interaction in old:
        if answer := _answer(interaction):
            answers.setdefault(answer, []).append(interaction)
    ids, kept = _Ids(), []
    for interaction in new:
        twins = answers.get(_answer(interaction))
        twin = twins.pop(0) if twins else interaction
        request, body = interaction.request, interaction.request.body
        if twin is not interaction and "prompt_cache_key" in body.keys() & twin.request.body.keys():
            body = body | {"prompt_cache_key": twin.request.body["prompt_cache_key"]}
        if interaction.wire:
            request = replace(request, body=ids.renamed(body))
            kept.append(Interaction(request, ids.merged(interaction.response, twin.response)))
        else:
            kept.append(interaction)
    return kept if ids.are_gone_from(kept) else new


def _answer(interaction: Interaction) -> str:
    """Describe a model's reply without its ids, or return nothing for any other interaction."""
    if not (reply := interaction.reply()):
        return ""
    calls, is_whole = (
        [(call.name, call.arguments) for call in reply.calls],
        interaction.response.events is None,
    )
    return repr((interaction.wire, is_whole, reply.text, reply.reasoning, calls, reply.finish))


class _Ids:
    """Learns from each answer which old id stands for a new one."""

    def __init__(self) -> None:
        self._old: dict[str, str] = {}

    def merged(self, new: Response, old: Response) -> Response:
        if new.events is None or old.events is None:
            return replace(new, body=self._merged(new.body, old.body))
        runs, old_runs = _runs(new.events), _runs(old.events)
        if [_shape(run[0]) for run in runs] != [_shape(run[0]) for run in old_runs]:
            old_runs = runs
        return replace(new, events=[*chain.from_iterable(map(self._merged_run, runs, old_runs))])

    def renamed(self, value: Any) -> Any:
        if isinstance(value, list):
            return [self.renamed(item) for item in value]
        if not isinstance(value, dict):
            return value
        return {key: self._renamed_entry(key, item) for key, item in value.items()}

    def _renamed_entry(self, key: str, value: Any) -> Any:
        if key in _IDS and isinstance(value, str):
            return self._old.get(value, value)
        return value if key in _USERS_OWN and isinstance(value, dict) else self.renamed(value)

    def are_gone_from(self, interactions: list[Interaction]) -> bool:
        """Say whether no replaced id is left in a request, as in a result that quotes its call's id."""
        replaced = {id for id, was in self._old.items() if id != was}
        texts = {text for each in interactions for _, text in _leaves([each.request.url, each.request.body])}
        words = {word for text in texts for word in (text, *re.findall(r"[\w-]+", str(text)))}
        return (replaced - set(self._old.values())).isdisjoint(words)

    def _merged_run(self, new: list[Event], old: list[Event]) -> list[Event]:
        pairs = zip(new, chain(old, repeat(old[-1])), strict=False)
        merged = [Event(self._merged(event.data, twin.data), event.name) for event, twin in pairs]
        return old if _content(new) == _content(old) else merged  # A server may cut the same text elsewhere.

    def _merged(self, new: Any, old: Any, key: str = "") -> Any:
        if key in ("input", "args"):  # These are a call's arguments.
            return new
        if isinstance(new, dict) and isinstance(old, dict):
            return {name: self._merged(item, old.get(name), name) for name, item in new.items()}
        if isinstance(new, list) and isinstance(old, list) and len(new) == len(old):
            return [self._merged(item, twin) for item, twin in zip(new, old, strict=True)]
        if key in _IDS and isinstance(new, str) and new:
            return self._old.setdefault(new, old if isinstance(old, str) and old else new)
        return old if key in _STAMPS and old is not None else self.renamed(new)


def _runs(events: list[Event]) -> list[list[Event]]:
    return [list(run) for _, run in groupby(events, _shape)]


def _shape(event: Event) -> object:
    return event.name, [
        (path, value if path[-1:] in (("type",), ("index",)) else None) for path, value in _leaves(event.data)
    ]


def _content(run: list[Event]) -> dict[tuple[str, ...], Any]:
    """Return what a run of like events says, with its fragments of text joined."""
    content: dict[tuple[str, ...], Any] = {}
    for path, value in (leaf for event in run for leaf in _leaves(event.data)):
        if path and path[-1] in _FRAGMENTS and isinstance(value, str):
            content[path] = f"{content.get(path, '')}{value}"
        elif not path or path[-1] not in _IDS | _STAMPS:
            content[path] = {*content.get(path, ()), value}
    return content


def _leaves(value: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Any]]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _leaves(item, (*path, key))
    elif isinstance(value, list):
        for item in value:
            yield from _leaves(item, path)
    else:
        yield path, value
