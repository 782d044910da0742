"""Adds a case to a suite's text, and leaves every other character of it as it was."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import yaml

from agentbench.documents.reader import parse
from agentbench.documents.writer import Layout, flow
from agentbench.errors import Position, UsageError

_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n|\Z)")


@dataclass(slots=True)
class _Node:
    """Says where a value stands in the text. A mapping's `items` are its keys and values in turn."""

    event: Any
    end: int  # This is the index just past its last character.
    items: list["_Node"] = field(default_factory=list)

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
    def pairs(self) -> list[tuple["_Node", "_Node"]]:
        return [] if self.is_list else list(zip(self.items[::2], self.items[1::2], strict=True))


def with_case(text: str, case: dict[str, Any], name: str) -> str:
    """Return the text with the case at the end of `cases`.

    Raises UsageError unless the new text reads back as the old data plus that case.
    """
    old = parse(text, name).data or {}
    wanted = old | {"cases": [*_flat(old.get("cases") or []), case]}
    bom = text[: text.startswith("\ufeff")]
    for new in _CaseInserter(text[len(bom) :], case, is_json=name.lower().endswith(".json")).versions():
        with suppress(UsageError):
            data = parse(new, name).data
            if data | {"cases": _flat(data.get("cases"))} == wanted:
                return bom + new
    hint = "Give the file a plain `cases:` list of its own, which no alias repeats."
    raise UsageError("a case cannot be added to this file", position=Position(name), hint=hint)


def _flat(cases: Any) -> list[Any]:
    return [case for item in cases for case in _flat(item)] if isinstance(cases, list) else [cases]


class _CaseInserter:
    def __init__(self, text: str, case: dict[str, Any], *, is_json: bool) -> None:
        self._newline = ends[0] if (ends := re.search(r"\r\n?|\n", text)) else "\n"
        self._text, self._case = self._with_final_newline(text), case
        self._flow = json.dumps if is_json else flow
        self._root = _root_of(self._text)

    def versions(self) -> Iterator[str]:
        root, case = self._root, self._case
        pairs = root.pairs if root else []
        key, cases = next(((k, v) for k, v in pairs if k.event.value == "cases"), (None, None))
        if root and isinstance(root.event, yaml.MappingStartEvent) and not root.is_block:
            yield self._in_flow_suite(root, cases)
        elif cases and cases.is_list and cases.items and not cases.is_block:
            yield self._appended(cases, self._flow(case))
        elif cases and cases.is_list and cases.items:
            yield from self._in_block_list(cases)
        elif key and cases:
            yield from self._as_block_list(key, cases)
        else:
            margin = pairs[0][0].column if pairs else 0
            lines = self._layout().lines({"cases": [case]})
            yield from self._below(root.end if root else len(self._text), margin, lines)

    def _in_flow_suite(self, root: _Node, cases: _Node | None) -> str:
        if cases is None:
            return self._appended(root, self._flow({"cases": [self._case]})[1:-1])
        if cases.is_list:
            return self._appended(cases, self._flow(self._case))
        items = ", ".join(filter(None, [self._item(cases), self._flow(self._case)]))
        return f"{self._text[: cases.start]}[{items}]{self._text[cases.end :]}"

    def _appended(self, collection: _Node, item: str) -> str:
        """Add the item to a list or a mapping in brackets."""
        text, close = self._text, collection.end - 1
        if not collection.items:
            return text[:close] + item + text[close:]
        last, end = collection.items[-1 if collection.is_list else -2], collection.items[-1].end
        margin, line_end = text[last.start - last.column : last.start], _line_end(text, end)
        if margin.strip() or line_end > close:
            return f"{text[:end]}, {item}{text[end:]}"
        rest = text[end:line_end]  # A comment stays beside its item.
        if "," in re.sub("#.*", "", text[end:close]):
            return f"{text[:line_end]}{margin}{item},{self._newline}{text[line_end:]}"
        return f"{text[:end]},{rest}{margin}{item}{self._newline}{text[line_end:]}"

    def _in_block_list(self, cases: _Node) -> Iterator[str]:
        text, last = self._text, cases.items[-1]
        *_, dash = re.finditer(r"(?:(?<=[\r\n])|\A)( *)(- *)", text[: last.start])
        is_spaced = any(not line.strip() for line in text[cases.start : last.start].splitlines()[1:])
        bullet = dash[2] if dash.end() == last.start else "- "
        yield from self._below(
            cases.end, len(dash[1]), [""] * is_spaced + self._layout().item(self._case, bullet)
        )

    def _as_block_list(self, key: _Node, cases: _Node) -> Iterator[str]:
        """Turn an empty `cases`, or a `$file` or an alias, into a block list that ends with the case."""
        layout, text, first = self._layout(), self._text, self._item(cases)
        margin, lines = key.column + layout.list_indent, layout.item(self._case)
        before, rest = text[: cases.start].rstrip(" "), text[cases.end :]
        has_own_line = before[-1] in "\r\n"
        if first and has_own_line:
            before += f"{' ' * margin}- {first}"
        elif first:
            lines = [*re.sub(r"\r\n?|\n", "\n  ", f"- {first}").split("\n"), *lines]
        elif has_own_line:
            rest = rest.lstrip(" ").removeprefix(self._newline)
        self._text = before + rest
        yield from self._below(len(before), margin, lines)

    def _item(self, node: _Node) -> str:
        return (
            ""
            if node.is_list or isinstance(node.event, yaml.ScalarEvent)
            else self._text[node.start : node.end]
        )

    def _below(self, end: int, margin: int, lines: list[str]) -> Iterator[str]:
        """Insert the lines below the content that ends at `end`, and as a second try below its blank lines.

        A block of text may own those.
        """
        text = self._text
        new = "".join((" " * margin + line if line else "") + self._newline for line in lines)
        for start in (len(text[:end].rstrip()), end):
            at = _line_end(text, start - 1) if start else 0
            for line in _LINE.finditer(text, at):  # Indented comments belong to what is above them.
                if re.match(rf" {{{margin + 1},}}#", line[0]):
                    at = line.end()
                elif line[0].strip():
                    break
            yield text[:at] + new + text[at:]

    def _layout(self) -> Layout:
        """Return the indentation that the file uses most."""
        steps: dict[bool, Counter[int]] = {True: Counter(), False: Counter()}
        nodes = [self._root] if self._root else []
        for node in nodes:
            nodes += node.items
            for key, value in node.pairs:
                if value.is_block and value.event.start_mark.line > key.event.start_mark.line:
                    steps[value.is_list][value.column - key.column] += 1
        indent = max(steps[False], key=steps[False].__getitem__, default=0)
        list_indent = max(steps[True], key=steps[True].__getitem__, default=indent or 2)
        return Layout(indent or list_indent or 2, list_indent)

    def _with_final_newline(self, text: str) -> str:
        """End the text with a newline, without adding it to the value of a final block of text."""
        if not text or text[-1] in "\r\n":
            return text
        last = _root_of(text)
        while last and last.is_block:
            last = last.items[-1]
        if last and getattr(last.event, "style", None) in ("|", ">") and last.event.value[-1:] != "\n":
            header = re.sub(r"([|>])[-+]?(\d?)[-+]?", r"\1\2-", text[last.start :], count=1)
            text = text[: last.start] + header
        return text + self._newline


def _line_end(text: str, index: int) -> int:
    return next(_LINE.finditer(text, index)).end()


def _root_of(text: str) -> _Node | None:
    # libyaml refuses JSON's surrogate escapes. Others of the same length keep every position.
    readable = re.sub(r"(?i)(?<=\\u)d(?=[89a-f])", "0", text)
    top = _Node(None, 0)
    stack = [top]
    for event in yaml.parse(readable, yaml.CBaseLoader):
        if isinstance(event, yaml.CollectionEndEvent):
            node = stack.pop()
            node.end = node.items[-1].end if node.is_block else event.end_mark.index  # type: ignore[union-attr]
        elif isinstance(event, yaml.NodeEvent):
            stack[-1].items.append(node := _Node(event, event.end_mark.index))  # type: ignore[union-attr]
            stack += [node] * isinstance(event, yaml.CollectionStartEvent)
    return next((node for node in top.items if not isinstance(node.event, yaml.ScalarEvent)), None)
