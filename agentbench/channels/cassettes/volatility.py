"""Recognises differences that recording again would not mend: dates, times, random ids and a set's order."""

import re
from typing import Any

from agentbench.channels.cassettes.matching import Matcher

_UUID = r"[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"
_HEX_ID = r"\b[0-9a-f]{32}\b"
_MONTH = r"(Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]*"
_WEEKDAY = r"((Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*,? )?"
_EPOCH = r"\b[12]\d{9}(\d{3}|\.\d+)?\b"
_ADDRESS = r"0x[0-9a-f]{8,16}"
_TEMPORARY = r"\btmp\w{8}\b"
_SHORT_ID = r"(?<![0-9A-Za-z])[0-9a-f]{8,}\b"
DATES_AND_TIMES = (
    r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d(:\d\d(\.\d+)?)?",
    r"\d{4}-\d\d-\d\d",
    r"\b(\d\d?[/.]\d\d?[/.]\d{2,4}|\d{4}/\d\d?/\d\d?)\b",
    r"\b\d\d?:\d\d(:\d\d(\.\d+)?)?( ?[AaPp][Mm]\b)?",
    rf"\b{_WEEKDAY}({_MONTH} +\d\d?(st|nd|rd|th)?|\d\d? {_MONTH})(,? \d{{4}})?\b",
    r"\b(Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)day\b",
)
_CLOCK = (*DATES_AND_TIMES, _EPOCH)
_ALL = (_UUID, _HEX_ID, _ADDRESS, _TEMPORARY, *_CLOCK, _SHORT_ID)


def suggest(changes: list[tuple[Any, Any]], matcher: Matcher) -> str:
    """Return a hint if some values differ only in dates, times or random ids."""
    needed = {pattern for old, new in changes for pattern in _patterns(old, new, matcher)}
    fix_clock = "Fix the clock with `now:` in the suite, which takes one new recording"
    if changes and all(_is_reordered(old, new) for old, new in changes):
        return "Only the order differs. If it comes from a `set`, whose order changes in each run, sort that."
    if not needed:
        is_epoch = any(all(re.fullmatch(_EPOCH, str(value)) for value in change) for change in changes)
        return f"This looks like a time. {fix_clock}." if is_epoch else ""
    listed = ", ".join(f"'{pattern}'" for pattern in _ALL if pattern in needed)
    if needed.isdisjoint(_CLOCK):
        return f"This looks like a random id. Leave it aside with `volatile: [{listed}]` in the suite."
    return f"This looks like a date or a time. {fix_clock}, or leave it aside with `volatile: [{listed}]`."


def _is_reordered(old: Any, new: Any) -> bool:
    """Tell whether a text that lists things, between commas or on lines, only has another order."""
    before, after = (re.findall(r"\w+", str(value)) for value in (old, new))
    return before != after and sorted(before) == sorted(after) and bool(re.search(r"[,\n]", str(old)))


def _patterns(old: Any, new: Any, matcher: Matcher) -> list[str]:
    """Return the patterns that would make two texts equal, or none if they would still differ."""
    if not (isinstance(old, str) and isinstance(new, str)):
        return []
    old, new, used = matcher.mask(old), matcher.mask(new), []
    for pattern in _ALL:
        before, after = ([found[0] for found in re.finditer(pattern, text)] for text in (old, new))
        if before != after and not (pattern == _SHORT_ID and "".join(before + after).isdigit()):
            old, new = re.sub(pattern, "\0", old), re.sub(pattern, "\0", new)
            used.append(pattern)
    return used if matcher.equal(old, new) else []
