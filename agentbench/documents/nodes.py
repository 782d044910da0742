"""Finds where each value stands in a YAML text, and how the text is laid out."""

import re
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import yaml

from agentbench.documents.writer import Layout

_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n|\Z)")


@dataclass(slots=True)
class Node:
    """Says where a value stands in the text. A mapping's `items` are its keys and values in turn."""

    event: Any
    end: int  # This is the index just past its last character.
    items: list["Node"] = field(default_factory=list)

    @property
    def start(self) -> int:
        return int(self.event.start_mark.index)

    @property
    def column(self) -> int:
        return int(self.event.start_mark.column)

    @property
    def is_list(self) -> bool:
        return isinstance(self.event, yaml.SequenceStartEvent)

    @property
    def is_block(self) -> bool:
        return not getattr(self.event, "flow_style", True)

    @property
    def pairs(self) -> list[tuple["Node", "Node"]]:
        return [] if self.is_list else list(zip(self.items[::2], self.items[1::2], strict=True))


def line_end(text: str, index: int) -> int:
    return next(_LINE.finditer(text, index)).end()


def root_of(text: str) -> Node | None:
    # libyaml refuses JSON's surrogate escapes. Others of the same length keep every position.
    readable = re.sub(r"(?i)(?<=\\u)d(?=[89a-f])", "0", text)
    top = Node(None, 0)
    stack = [top]
    for event in yaml.parse(readable, yaml.CBaseLoader):
        if isinstance(event, yaml.CollectionEndEvent):
            node = stack.pop()
            has_bracket = event.end_mark.index > event.start_mark.index  # type: ignore[union-attr]
            node.end = event.end_mark.index if has_bracket else node.items[-1].end  # type: ignore[union-attr]
        elif isinstance(event, yaml.NodeEvent):
            stack[-1].items.append(node := Node(event, event.end_mark.index))  # type: ignore[union-attr]
            stack += [node] * isinstance(event, yaml.CollectionStartEvent)
    return next((node for node in top.items if not isinstance(node.event, yaml.ScalarEvent)), None)


def layout_of(root: Node | None) -> Layout:
    """Return the indentation that the file uses most."""
    steps: dict[bool, Counter[int]] = {True: Counter(), False: Counter()}
    nodes = [root] if root else []
    for node in nodes:
        nodes += node.items
        for key, value in node.pairs:
            if value.is_block and value.event.start_mark.line > key.event.start_mark.line:
                steps[value.is_list][value.column - key.column] += 1
    indent = max(steps[False], key=steps[False].__getitem__, default=0)
    list_indent = max(steps[True], key=steps[True].__getitem__, default=indent or 2)
    return Layout(indent or list_indent or 2, list_indent)


def with_final_newline(text: str) -> str:
    """End the text with a newline, without adding it to the value of a final block of text."""
    if not text or text[-1] in "\r\n":
        return text
    last = root_of(text)
    while last and last.is_block:
        last = last.items[-1]
    if last and getattr(last.event, "style", None) in ("|", ">") and last.event.value[-1:] != "\n":
        header = re.sub(r"([|>])[-+]?(\d?)[-+]?", r"\1\2-", text[last.start :], count=1)
        text = text[: last.start] + header
    return text + newline_of(text)


def newline_of(text: str) -> str:
    return found[0] if (found := re.search(r"\r\n?|\n", text)) else "\n"


def line_below(text: str, end: int, margin: int) -> int:
    """Return the start of the line below `end`, and below any comments that are indented beyond `margin`."""
    at = line_end(text, end - 1) if end else 0
    for line in _LINE.finditer(text, at):
        if re.match(rf" {{{margin + 1},}}#", line[0]):
            at = line.end()
        elif line[0].strip():
            break
    return at
