"""Writes YAML as people do, so that our reader and any YAML 1.1 reader get the same values back.

PyYAML's emitter cannot follow a file's own layout, and would take longer than all of a case's mutants.
"""

import json
import re
from functools import lru_cache
from typing import Any, NamedTuple

_LONGEST_IN_BRACKETS = 70
_LONGEST_KEY = 1000  # YAML needs `? ` before a key of more than 1,024 characters.
_ALWAYS_BLOCKS = ("expect", "calls", "stubs")

# Text needs no quotes if it starts with a letter and holds nothing that is syntax where it stands.
_PLAIN_IN_BRACKETS = r"(?:[^\W\d]|\$)[^,?:#\[\]{}\\]*(?<! )"
_PLAIN_IN_BLOCKS = r"(?:[^\W\d]|\$)[^:#]*(?::(?=\S)[^:#]*)*(?<! )"
_RESERVED = {"true", "false", "null", "yes", "no", "on", "off"}
_UNPRINTABLE = "[\x7f-\x9f\u2028\u2029\ud800-\udfff\ufeff\ufffe\uffff]"


class Layout(NamedTuple):
    """Lays mappings and lists out as blocks, with short values in brackets."""

    indent: int = 2
    list_indent: int = 2
    compact: bool = False  # Each list item and each matcher stays on one line, however long it is.

    def lines(self, value: Any) -> list[str]:
        if _is_block_mapping(value):
            return [line for key, item in value.items() for line in self._entry(key, item)]
        if isinstance(value, list) and value:
            return [line for item in value for line in self.item(item)]
        return [flow(value)]

    def item(self, value: Any, bullet: str = "- ") -> list[str]:
        if not _is_block_mapping(value):
            return [bullet + _inline(value)]
        if self.compact:
            return [bullet + (flow(value)[1:-1] if len(value) == 1 else flow(value))]
        first, *rest = self.lines(value)
        return [bullet + first, *_indented(rest, len(bullet))]

    def _entry(self, key: str, value: Any) -> list[str]:
        head = f"{flow(key)}:"
        if _is_block_mapping(value) and (key in _ALWAYS_BLOCKS or self._wraps(value)):
            return [head, *_indented(self.lines(value), self.indent)]
        if isinstance(value, list) and (any(isinstance(item, dict) for item in value) or self._wraps(value)):
            return [head, *_indented(self.lines(value), self.list_indent)]
        if isinstance(value, str) and _is_paragraphs(value):
            return [f"{head} |-", *_indented(value.split("\n"), self.indent)]
        return [f"{head} {_inline(value)}"]

    def _wraps(self, value: Any) -> bool:
        return not self.compact and _is_long(value)


def dump(data: object, *, compact: bool = False) -> str:
    """Write JSON data as a YAML document."""
    return "".join(f"{line}\n" for line in Layout(compact=compact).lines(data))


def flow(value: Any) -> str:
    """Write JSON data on one line, in a form that may also stand inside brackets."""
    if isinstance(value, dict):
        entries = (f"{'? ' * _is_long_key(key)}{flow(key)}: {flow(item)}" for key, item in value.items())
        return "{" + ", ".join(entries) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(flow, value)) + "]"
    if isinstance(value, str):
        return _text(value, _PLAIN_IN_BRACKETS)
    return re.sub(r"^(-?\d+)e", r"\1.0e", json.dumps(value))  # YAML 1.1 reads `1e+20` as text.


def _inline(value: Any) -> str:
    return _text(value, _PLAIN_IN_BLOCKS) if isinstance(value, str) else flow(value)


def _is_long(value: Any) -> bool:
    """Tell whether it is too long for brackets. One long part shows that, and the rest is not written."""
    parts = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return any(map(_is_long, parts)) or len(_inline(value)) > _LONGEST_IN_BRACKETS


@lru_cache(maxsize=1024)  # Keys come again and again.
def _text(text: str, plain: str) -> str:
    if text.isprintable() and re.fullmatch(plain, text) and text.lower() not in _RESERVED:
        return text
    if text.isprintable() and ("\\" in text or '"' in text):
        return "'" + text.replace("'", "''") + "'"
    return re.sub(_UNPRINTABLE, lambda found: f"\\u{ord(found[0]):04x}", json.dumps(text, ensure_ascii=False))


def _is_long_key(key: Any) -> bool:
    return len(flow(key)) > _LONGEST_KEY


def _is_block_mapping(value: Any) -> bool:
    return isinstance(value, dict) and bool(value) and not any(map(_is_long_key, value))


def _is_paragraphs(text: str) -> bool:
    return "\n" in text and text == text.strip() and text.replace("\n", "").isprintable()


def _indented(lines: list[str], columns: int) -> list[str]:
    return [" " * columns + line if line else "" for line in lines]
