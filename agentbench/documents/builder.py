"""Builds plain data from libyaml's events, which is several times faster than any YAML loader."""

from collections.abc import Callable
from itertools import chain, islice
from sys import intern
from typing import Any, NamedTuple

import yaml
from yaml import AliasEvent, MappingEndEvent, MappingStartEvent, ScalarEvent, SequenceEndEvent

from agentbench.documents.document import Marks, Place
from agentbench.documents.scalars import resolve
from agentbench.errors import AgentbenchError, Position, UsageError
from agentbench.transcript import MAX_DEPTH

# Aliases and `$file` may repeat this many characters, or this many times the files' own.
MAX_REPEATED, MAX_GROWTH = 5_000_000, 100
MAX_EVENTS = 3_000_000  # This limit is for one file. Each event takes up to 170 bytes of memory.
_TAG = "tag:yaml.org,2002:"
_PLAIN_TAGS = {_TAG + name for name in ("int", "float", "bool", "null", "seq", "map")}


class Parsed(NamedTuple):
    """Holds a value that an alias or `$file` may repeat, with the size and depth that each use adds."""

    value: Any
    characters: int
    depth: int
    written: int = 0  # This many of the characters stand in a file that is included for the first time.


class DataBuilder:
    """Reads one file. Problems that leave the rest readable are collected; others are raised."""

    def __init__(
        self,
        text: str,
        name: str,
        marks: Marks,
        problems: list[AgentbenchError],
        include: Callable[[object, Position], Parsed] | None,
    ) -> None:
        events = iter(yaml.CBaseLoader(text.encode()).get_event, None)
        self._next: Callable[[], Any] = chain(
            islice(events, MAX_EVENTS), map(self._too_many_events, events)
        ).__next__
        self._text, self._marks, self._problems, self._include = text, marks, problems, include
        self._name = name
        self.containers: list[Any] = []  # These are all the lists and mappings, in the order of `marks`.
        self._anchors: dict[str, Parsed | None] = {}
        self._written, self._repeated, self._deepest = len(text), 0, 0
        self._end: Any = None  # This is the last event of the latest list or mapping.

    def build(self) -> Parsed:
        values: list[Any] = []
        self._next()
        while isinstance(self._next(), yaml.DocumentStartEvent):
            event = self._next()
            if (value := self._value(event, 1)) is not None:
                if values:
                    raise self._error(event, "a second YAML document starts here", "Give each its own file.")
                values.append(value)
            self._next()
        characters = len(self._text) + self._repeated
        return Parsed(values[0] if values else None, characters, self._deepest, self._written)

    def _value(self, event: Any, depth: int) -> Any:
        kind = type(event)
        if kind is AliasEvent:
            return self._alias(event, depth)
        if event.anchor:
            return self._anchored(event, depth)
        if kind is ScalarEvent:
            return event.value if event.style and not event.tag else self._scalar(event)
        if depth > self._deepest:
            self._reach(depth, event)
        if event.tag and event.tag not in _PLAIN_TAGS:
            self._problems.append(self._error(event, f"the tag `{event.tag}` is not supported"))
        return self._mapping(event, depth) if kind is MappingStartEvent else self._list(depth)

    def _scalar(self, event: Any) -> Any:
        if event.tag and event.tag not in _PLAIN_TAGS:
            if event.tag != _TAG + "str":
                hint = "Text that starts with `!` needs quotes."
                self._problems.append(self._error(event, f"the tag `{event.tag}` is not supported", hint))
            return event.value
        try:
            return resolve(event.value)
        except ValueError as error:
            self._problems.append(self._error(event, str(error), "If it is meant as text, put it in quotes."))
            return event.value

    def _list(self, depth: int) -> list[Any]:
        items, marks = [], []
        while type(event := self._next()) is not SequenceEndEvent:
            mark = event.start_mark
            marks.append((self._name, mark.line + 1, mark.column + 1))
            items.append(self._value(event, depth + 1))
        self._marks[id(items)], self._end = marks, event
        self.containers.append(items)
        return items

    def _mapping(self, start: Any, depth: int) -> Any:
        items: dict[str, Any] = {}
        marks: dict[str, Place] = {}
        merge = None
        while type(event := self._next()) is not MappingEndEvent:
            is_plain = type(event) is ScalarEvent and not event.anchor
            key = intern(event.value if is_plain else self._aliased_key(event))  # Most keys come many times.
            if key in items:
                hint = f"It is also on line {marks[key][1]}."
                self._problems.append(self._error(event, f"duplicate key `{key}`", hint))
            mark = event.start_mark
            marks[key] = self._name, mark.line + 1, mark.column + 1
            if type(first := self._next()) is ScalarEvent and not (first.anchor or first.tag):
                value = first.value if first.style else self._scalar(first)  # This shortcut saves a call.
            else:
                value = self._value(first, depth + 1)
            items[key] = value
            if value is None and start.flow_style:
                self._require_colon(event, first)
            if key == "<<" and not event.style:
                merge = event
        self._marks[id(items)], self._end = marks, event
        self.containers.append(items)
        if merge:
            self._merge(items, merge)
        if self._include and "$file" in items:
            return self._repeat(self._include(items, self._position(start)), start, depth)
        return items

    def _aliased_key(self, event: Any) -> str:
        if type(event) in (ScalarEvent, AliasEvent) and isinstance(key := self._value(event, 1), str):
            return key
        raise self._error(
            event, "a key must be text", 'A value that starts with `{{` needs quotes: "{{ name }}".'
        )

    def _require_colon(self, key: Any, value: Any) -> None:
        """Report a key with no colon, since YAML reads `{city: Paris, France}` as two keys."""
        if ":" not in self._text[key.end_mark.index : value.start_mark.index]:
            hint = "Inside { }, text with a comma needs quotes, and a colon needs a space after it."
            self._problems.append(self._error(key, f"`{key.value}` is read as a key without a value", hint))

    def _merge(self, items: dict[str, Any], event: Any) -> None:
        marks, sources = self._marks[id(items)], items.pop("<<")
        for source in sources if isinstance(sources, list) else [sources]:
            if not isinstance(source, dict):
                raise self._error(event, "`<<` takes a mapping, or a list of mappings")
            for key in [key for key in source if key not in items]:
                items[key], marks[key] = source[key], self._marks[id(source)][key]

    def _anchored(self, event: Any, depth: int) -> Any:
        name, event.anchor = event.anchor, None
        repeated, deepest = self._repeated, self._deepest
        self._anchors[name], self._deepest, self._end = None, depth, event
        value = self._value(event, depth)
        characters = self._end.end_mark.index - event.start_mark.index + self._repeated - repeated
        self._anchors[name] = Parsed(value, characters, self._deepest - depth + 1)
        self._deepest = max(deepest, self._deepest)
        return value

    def _alias(self, event: Any, depth: int) -> Any:
        if event.anchor not in self._anchors:
            hint = "Text that starts with `*` needs quotes."
            raise self._error(event, f"no anchor `&{event.anchor}` comes before this alias", hint)
        if (part := self._anchors[event.anchor]) is None:
            raise self._error(
                event, f"the alias `*{event.anchor}` holds itself, and would expand without end"
            )
        return self._repeat(part, event, depth)

    def _repeat(self, part: Parsed, event: Any, depth: int) -> Any:
        self._repeated += part.characters
        self._written += part.written
        if self._repeated > (limit := max(MAX_REPEATED, MAX_GROWTH * self._written)):
            raise self._error(event, f"aliases and `$file` expand past the limit of {limit:,} characters")
        self._reach(depth + part.depth - 1, event)
        return part.value

    def _reach(self, depth: int, event: Any) -> None:
        if depth > MAX_DEPTH:
            raise self._error(event, f"this is nested deeper than the limit of {MAX_DEPTH} levels")
        self._deepest = max(depth, self._deepest)

    def _too_many_events(self, event: Any) -> None:
        message = f"this file has more than the limit of {MAX_EVENTS:,} keys, values and brackets"
        raise self._error(event, message, "Split it, or make its cases from a file of rows with `each`.")

    def _position(self, event: Any) -> Position:
        return Position(self._name, event.start_mark.line + 1, event.start_mark.column + 1)

    def _error(self, event: Any, message: str, hint: str = "") -> UsageError:
        return UsageError(message, position=self._position(event), hint=hint)
