"""Formats small pieces of terminal output, all of which can be read without colour."""

import json
import os
import re
import shlex
from typing import TextIO

from agentbench.results import Quote

_CODES = {"bold": "1", "dim": "2", "red": "1;31", "green": "1;32", "yellow": "1;33"}
# These characters could move the cursor, reorder a line or fail to encode.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_PLAIN_WORD = re.compile(r"[\w@%+=:,./-]+", re.ASCII)
_EXPANDED = re.compile(r'["$`\\!]')  # A shell reads these even between double quotes.
_LONGEST_VALUE = 300


class Paint:
    """Colours text, if the stream is a terminal and the user has not turned colour off."""

    def __init__(self, stream: TextIO | None = None) -> None:
        wanted = bool(stream) and (os.environ.get("FORCE_COLOR", "0") != "0" or is_terminal(stream))
        self.is_on = wanted and not os.environ.get("NO_COLOR")

    def __call__(self, text: str, style: str) -> str:
        return f"\x1b[{_CODES[style]}m{text}\x1b[0m" if self.is_on and text else text


def is_terminal(stream: TextIO | None) -> bool:
    return bool(stream and stream.isatty()) and os.environ.get("TERM") != "dumb" and not os.environ.get("CI")


def safe(text: str) -> str:
    """Escape control characters, and also `::` and `##[`, which CI runners would take as commands."""
    text = _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], text).replace("##[", "##\\[")
    return re.sub(r"(?m)^(\s*)::", r"\1\\::", text) if "::" in text else text


def one_line(text: str) -> str:
    return safe(text).replace("\n", "\\n")


def short(text: str, limit: int = _LONGEST_VALUE) -> str:
    return text if len(text) <= limit else text[:limit] + "…"


def value(data: object, limit: int = _LONGEST_VALUE) -> str:
    return short(json.dumps(data, ensure_ascii=False), limit)


def arguments(args: object, limit: int = _LONGEST_VALUE) -> str:
    """Write a call's arguments as they stand between its brackets. Each is cut at `limit`."""
    if isinstance(args, dict):
        return ", ".join(f"{name}={value(item, limit)}" for name, item in args.items())
    return value(args, limit)


def indented(text: str, margin: str = "  ") -> str:
    return "\n".join(margin + line if line else "" for line in safe(text).split("\n"))


def quoted(quote: Quote, paint: Paint) -> str:
    width = len(str(quote["line"] + len(quote["lines"]))) + 3
    place = f"  {one_line(quote['file'])}:{quote['line']}:{quote['column']}"
    numbered = enumerate(quote["lines"], quote["line"])
    return "\n".join([place, *(paint(f"{n:>{width}} | ", "dim") + one_line(line) for n, line in numbered)])


def shell_word(word: str) -> str:
    if _PLAIN_WORD.fullmatch(word):
        return word
    return shlex.quote(word) if _EXPANDED.search(word) else f'"{word}"'
