"""Finds where each value stands in a YAML text, and inserts text in the same layout."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import yaml

from agentbench.documents.writer import Layout, flow

Splice = tuple[int, int, str]  # It is the text between two indices, and what replaces it.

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


class YamlText:
    """Holds a text that is to be edited, and knows how the text lays its values out."""

    def __init__(self, text: str, name: str) -> None:
        self._bom = text[: text.startswith("\ufeff")]
        self.newline = found[0] if (found := re.search(r"\r\n?|\n", text)) else "\n"
        self.text = _with_final_newline(text[len(self._bom) :], self.newline)
        self.root = _root_of(self.text)
        self.layout = _layout_of(self.root)
        self.flow = json.dumps if name.lower().endswith(".json") else flow

    def spliced(self, splices: Iterable[Splice]) -> str:
        """Return the text with these changes, which must not overlap."""
        pieces, at = [self._bom], 0
        for start, end, piece in sorted(splices, key=lambda splice: splice[:2]):
            pieces += [self.text[at:start], piece]
            at = end
        return "".join(pieces) + self.text[at:]

    def indented(self, lines: Iterable[str], margin: int) -> str:
        return "".join((" " * margin + line if line else "") + self.newline for line in lines)

    def line_end(self, index: int) -> int:
        """Return the start of the line after the one that holds this index."""
        return next(_LINE.finditer(self.text, index)).end()

    def insert_below(self, end: int, margin: int, lines: Iterable[str]) -> Splice:
        """Insert lines below `end`, and below any comments there that are indented beyond `margin`."""
        at = self.line_end(end - 1) if end else 0
        for line in _LINE.finditer(self.text, at):
            if re.match(rf" {{{margin + 1},}}#", line[0]):
                at = line.end()
            elif line[0].strip():
                break
        return at, at, self.indented(lines, margin)

    def append_in_brackets(self, collection: Node, added: Any) -> Iterator[Splice]:
        """Add the items of a list or a mapping to one that is written in brackets."""
        text, close, items = self.text, collection.end - 1, self.flow(added)[1:-1]
        if not collection.items:
            yield close, close, items
            return
        last, end = collection.items[-1 if collection.is_list else -2], collection.items[-1].end
        margin, next_line = text[last.start - last.column : last.start], self.line_end(end)
        if margin.strip() or next_line > close:
            yield end, end, f", {items}"
            return
        # The items get a line of their own, so that a comment stays beside the last one.
        has_last_comma = "," in re.sub("#.*", "", text[end:close])
        yield end, end, "" if has_last_comma else ","
        yield next_line, next_line, f"{margin}{items}{',' * has_last_comma}{self.newline}"


def _root_of(text: str) -> Node | None:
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


def _layout_of(root: Node | None) -> Layout:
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


def _with_final_newline(text: str, newline: str) -> str:
    """End the text with a newline, without adding it to the value of a final block of text."""
    if not text or text[-1] in "\r\n":
        return text
    last = _root_of(text)
    while last and last.is_block:
        last = last.items[-1]
    if last and getattr(last.event, "style", None) in ("|", ">") and last.event.value[-1:] != "\n":
        header = re.sub(r"([|>])[-+]?(\d?)[-+]?", r"\1\2-", text[last.start :], count=1)
        text = text[: last.start] + header
    return text + newline
