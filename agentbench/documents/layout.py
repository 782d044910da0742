"""YAML as people write it: in a file's own indentation, with short values on one line."""

from dataclasses import dataclass
from typing import Any

from agentbench.documents.writer import flow

_LONGEST_IN_BRACKETS = 70
_ALWAYS_BLOCKS = ("expect", "stubs")


@dataclass(frozen=True, slots=True)
class Layout:
    indent: int = 2
    list_indent: int = 2

    def lines(self, mapping: dict[str, Any]) -> list[str]:
        return [line for key, value in mapping.items() for line in self._entry(key, value)]

    def item(self, value: Any, bullet: str = "- ") -> list[str]:
        first, *rest = self.lines(value) if value and isinstance(value, dict) else [flow(value)]
        return [bullet + first, *_shifted(rest, len(bullet))]

    def _entry(self, key: str, value: Any) -> list[str]:
        head, inline = f"{flow(key)}:", flow(value)
        is_long = len(inline) > _LONGEST_IN_BRACKETS
        if isinstance(value, dict) and value and (is_long or key in _ALWAYS_BLOCKS):
            return [head, *_shifted(self.lines(value), self.indent)]
        if isinstance(value, list) and (is_long or any(isinstance(item, dict) for item in value)):
            return [head, *_shifted([line for item in value for line in self.item(item)], self.list_indent)]
        if isinstance(value, str) and _is_paragraphs(value):
            return [f"{head} |-", *_shifted(value.split("\n"), self.indent)]
        return [f"{head} {inline}"]


def _is_paragraphs(text: str) -> bool:
    return "\n" in text and text == text.strip() and text.replace("\n", "").isprintable()


def _shifted(lines: list[str], columns: int) -> list[str]:
    return [" " * columns + line if line else "" for line in lines]
