"""Says how a request differs from the closest recorded one, in words that cases with one cause share."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from difflib import SequenceMatcher
from itertools import islice, zip_longest
from typing import Any

from agentbench.channels.cassettes.matching import Difference, Matcher
from agentbench.channels.cassettes.volatility import suggest
from agentbench.errors import KeyPath, dotted
from agentbench.redaction import PLACEHOLDER, Redactor
from agentbench.values import ABSENT
from agentbench.wire import Format, Request, format_of

_SHOWN = 3  # differences
_CONTEXT = 6  # words and gaps on each side of a change
_WINDOW = 400  # words and gaps in which the end of a change is looked for
_LONGEST = 160  # characters of a value
_PARTS = {"query": "query parameter", "headers": "header", "arguments": "argument", "body": "field"}
_ROLES = {
    "system": "the instructions",
    "developer": "the instructions",
    "user": "a message of the user",
    "assistant": "an earlier reply",
    "tool": "a tool's result",
}


def explain(candidates: list[Any], sent: Any, matcher: Matcher, redactor: Redactor) -> tuple[str, str]:
    """Return the detail and the hint of the error for a request that fits no candidate."""
    options = (list(islice(_changes(recorded, sent, matcher), 50)) for recorded in candidates)
    changes = min(options, key=lambda option: sum(_weight(old, new) for _, old, new in option))
    described = (
        _describe(place, redactor.data(old), redactor.data(new), matcher) for place, old, new in changes
    )
    lines = list(dict.fromkeys(described))
    shown = lines[:_SHOWN] + ["and further differences"] * (len(lines) > _SHOWN)
    return redactor.text("\n".join(shown)), suggest([(old, new) for _, old, new in changes], matcher)


def summary(request: dict[str, Any], redactor: Redactor) -> str:
    """Name a request's target, without anything that is particular to its case."""
    if "stub" in request:
        return f"{request['stub']}(…)"
    target = request["endpoint"] if "endpoint" in request else request["host"] + request["path"]
    return redactor.text(f"{request['method']} {target}")


def _changes(recorded: Any, sent: Any, matcher: Matcher) -> Iterator[tuple[str, Any, Any]]:
    """Yield each place that differs, in words, with its recorded and its new value."""
    wire = _format(sent)
    if wire and wire is _format(recorded):
        bodies = [wire.with_tools_by_name(request["body"]) for request in (recorded, sent)]
        before, after = (body.get("tools") for body in bodies)
        if isinstance(before, dict) and isinstance(after, dict) and (before or after):
            recorded, sent = recorded | {"body": bodies[0]}, sent | {"body": bodies[1]}
    for path, old, new in _smallest(recorded, sent, (), matcher):
        yield _place(path, sent if old is ABSENT else recorded, wire), old, new


def _format(request: dict[str, Any]) -> Format | None:
    if "endpoint" not in request:
        return None
    return format_of(Request(request["method"], request["endpoint"], request["body"]))


def _smallest(recorded: Any, sent: Any, at: KeyPath, matcher: Matcher) -> Iterator[Difference]:
    """Yield the differences, and in lists of unequal length the items that were added or removed."""
    for path, old, new in matcher.differences(recorded, sent, at):
        if not (isinstance(old, list) and isinstance(new, list)):
            yield Difference(path, old, new)
            continue
        shorter, tail = min(len(old), len(new)), 0
        while tail < shorter and matcher.equal(old[-1 - tail], new[-1 - tail]):
            tail += 1
        pairs = zip_longest(old[: len(old) - tail], new[: len(new) - tail], fillvalue=ABSENT)
        for index, pair in enumerate(pairs):
            yield from _smallest(*pair, (*path, index), matcher)


def _weight(old: Any, new: Any) -> float:
    """Rate the size of a change. An edited text counts for less than a replaced one."""
    if not (isinstance(old, str) and isinstance(new, str)):
        return 1
    before, after = set(re.findall(r"\w+", old)), set(re.findall(r"\w+", new))
    return 0.5 + len(before ^ after) / (2 * len(before | after) or 1)


def _place(path: KeyPath, request: dict[str, Any], wire: Format | None) -> str:
    match path:
        case ("body", key, int(index), *rest) if wire and key == wire.HISTORY_KEY:
            return _within(_speaker(request["body"][key][index], wire), rest)
        case ("body", key, *rest) if wire and key == wire.INSTRUCTIONS_KEY:
            return _within("the instructions", rest)
        case ("body", "tools", str(name), *rest) if wire:
            return _within(f"the tool `{name}`", rest)
        case ("query" | "headers" | "arguments" | "body" as part, *rest) if rest:
            return f"the {_PARTS[part]} `{dotted(rest)}`"
    return f"the {path[0]}"


def _speaker(message: Any, wire: Format) -> str:
    with suppress(LookupError, AttributeError):  # an agent's request need not be valid
        return _ROLES[str(wire.to_chat([message])[0]["role"])]
    return "a message"


def _within(whole: str, rest: Sequence[str | int]) -> str:
    match rest:
        case [] | ["content" | "output"] | ["content", int(), "text" | "content"] | [int(), "text"]:
            return whole
    return f"`{dotted([key for key in rest if key != 'function'] or rest)}` of {whole}"


def _describe(place: str, old: Any, new: Any, matcher: Matcher) -> str:
    if old is ABSENT or new is ABSENT:
        verb, value = ("added", new) if old is ABSENT else ("removed", old)
        if isinstance(value, dict) and place.startswith("the tool `"):
            return f"{verb}: {place}"
        said = value.get("content") if isinstance(value, dict) else None
        return f"{verb}: {place}\n  {_shown(said or value)}"
    if not (isinstance(old, str) and isinstance(new, str)):
        return f"changed: {place}\n  recorded  {_shown(old)}\n  now       {_shown(new)}"
    if re.search("[\udc80-\udcff]", old + new):
        return f"changed: {place}, which is binary"
    old, new = _excerpts(matcher.mask(old), matcher.mask(_with_placeholders(old, new)))
    return f"changed: {place}\n  recorded  {old}\n  now       {new}"


def _with_placeholders(old: str, new: str) -> str:
    """Put the recording's placeholders into the new text, so that they do not show as differences."""
    for found in PLACEHOLDER.finditer(old):
        before, after = old[: found.start()][-8:], old[found.end() :][:1]
        start, stop = re.escape(before) or "^", re.escape(after) or "$"
        if there := re.search(rf"(?<={start})[^\s<]*?(?={stop})", new):
            new = new[: there.start()] + found[0] + new[there.end() :]
    return new


def _excerpts(old: str, new: str) -> tuple[str, str]:
    """Return the first words that differ, with a few on each side."""
    before, after = (re.findall(r"<redacted:\w+>|\w{1,24}|.", text, re.DOTALL) for text in (old, new))
    start = next((i for i, (a, b) in enumerate(zip_longest(before, after)) if a != b), 0)
    window = slice(start, start + _WINDOW)
    blocks = SequenceMatcher(None, before[window], after[window], autojunk=False).get_matching_blocks()
    same = next(block for block in blocks if block.size > _CONTEXT or block.size == 0)
    return _excerpt(before, start, start + same.a), _excerpt(after, start, start + same.b)


def _excerpt(words: list[str], start: int, stop: int) -> str:
    start, stop = max(start - _CONTEXT, 0), stop + _CONTEXT
    text = "".join(words[start:stop]).replace("\0", "<volatile>")
    return _shown("…" * (start > 0) + text + "…" * (stop < len(words)))


def _shown(value: Any) -> str:
    """Show a value as JSON, which tells 4 from "4", and shows line ends and control characters."""
    text = json.dumps(value, ensure_ascii=False).encode(errors="backslashreplace").decode()
    return text if len(text) <= _LONGEST else text[:_LONGEST] + "…"
