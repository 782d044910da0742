"""Swaps recorded ids for the ones that this run made, so that a replayed call names something that exists."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import replace
from typing import Any

from agentbench.channels.cassettes.matching import Matcher
from agentbench.channels.cassettes.volatility import DATES_AND_TIMES
from agentbench.redaction import Redactor
from agentbench.wire import Response

_ID = r"(?a)[\w-]{4,}"  # A shorter text would be found where it means something else.
_WHOLE_ID = r"(?a)\\[nrt]|[\w-]+"  # Arguments are JSON text, which has escapes.


_Place = tuple[Any, Any]  # a mapping or a list, and a key in it


class FreshIds:
    """Learns ids from requests that differ from their recordings only in `volatile` text."""

    def __init__(self, matcher: Matcher) -> None:
        self._matcher, self._exact = matcher, Matcher((), Redactor({}))
        self._fresh: dict[str, str] = {}  # by the recorded id

    def learn(self, recorded: Any, sent: Any) -> None:
        for _, old, new in self._exact.differences(recorded, sent):
            are_texts = isinstance(old, str) and isinstance(new, str)
            if are_texts and self._matcher.mask(old) == self._matcher.mask(new):
                before, after = _ids_in(old), _ids_in(new)
                if len(before) == len(after):
                    self._fresh = {a: b for a, b in zip(before, after, strict=True) if a != b} | self._fresh

    def put_in(self, response: Response) -> Response:
        if not self._fresh:
            return response
        body, events = [deepcopy(response.body)], deepcopy(response.events)
        for _, place in _text_places(body):
            self._swap([place])
        streamed: dict[object, list[_Place]] = defaultdict(list)
        for path, place in _text_places([event.data for event in events or ()]):
            self._swap([place])
            streamed[path].append(place)
        for pieces in streamed.values():
            self._swap(pieces)
        return replace(response, body=body[0], events=events)

    def _swap(self, places: Sequence[_Place]) -> None:
        """Swap the ids in one text, which a stream may have cut into pieces anywhere."""
        text = "".join(owner[key] for owner, key in places)
        characters = list(text)
        for found in re.finditer(_WHOLE_ID, text):
            if fresh := self._fresh.get(found[0]):
                characters[found.start() : found.end()] = [fresh] + [""] * (len(found[0]) - 1)
        start = 0
        for owner, key in places:
            end = start + len(owner[key])
            owner[key], start = "".join(characters[start:end]), end


def _ids_in(text: str) -> list[str]:
    return re.findall(_ID, re.sub("|".join(DATES_AND_TIMES), " ", text))


def _text_places(value: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], _Place]]:
    """Yield each text's place, after the keys that lead to it. The pieces of a streamed text share those."""
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        here = (*path, key) if isinstance(key, str) else path
        if isinstance(item, str):
            yield here, (value, key)
        elif isinstance(item, dict | list):
            yield from _text_places(item, here)
