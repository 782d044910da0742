"""Adds a case to a suite's text, and leaves every other character of it as it was."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import yaml

from agentbench.documents.nodes import (
    Node,
    layout_of,
    line_below,
    line_end,
    newline_of,
    root_of,
    with_final_newline,
)
from agentbench.documents.reader import parse
from agentbench.documents.writer import flow
from agentbench.errors import Position, UsageError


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
        self._newline = newline_of(text)
        self._text, self._case = with_final_newline(text), case
        self._flow = json.dumps if is_json else flow
        self._root = root_of(self._text)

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
            lines = layout_of(self._root).lines({"cases": [case]})
            yield from self._below(root.end if root else len(self._text), margin, lines)

    def _in_flow_suite(self, root: Node, cases: Node | None) -> str:
        if cases is None:
            return self._appended(root, self._flow({"cases": [self._case]})[1:-1])
        if cases.is_list:
            return self._appended(cases, self._flow(self._case))
        items = ", ".join(filter(None, [self._item(cases), self._flow(self._case)]))
        return f"{self._text[: cases.start]}[{items}]{self._text[cases.end :]}"

    def _appended(self, collection: Node, item: str) -> str:
        """Add the item to a list or a mapping in brackets."""
        text, close = self._text, collection.end - 1
        if not collection.items:
            return text[:close] + item + text[close:]
        last, end = collection.items[-1 if collection.is_list else -2], collection.items[-1].end
        margin, next_line = text[last.start - last.column : last.start], line_end(text, end)
        if margin.strip() or next_line > close:
            return f"{text[:end]}, {item}{text[end:]}"
        rest = text[end:next_line]  # A comment stays beside its item.
        if "," in re.sub("#.*", "", text[end:close]):
            return f"{text[:next_line]}{margin}{item},{self._newline}{text[next_line:]}"
        return f"{text[:end]},{rest}{margin}{item}{self._newline}{text[next_line:]}"

    def _in_block_list(self, cases: Node) -> Iterator[str]:
        text, last = self._text, cases.items[-1]
        *_, dash = re.finditer(r"(?:(?<=[\r\n])|\A)( *)(- *)", text[: last.start])
        is_spaced = any(not line.strip() for line in text[cases.start : last.start].splitlines()[1:])
        bullet = dash[2] if dash.end() == last.start else "- "
        yield from self._below(
            cases.end, len(dash[1]), [""] * is_spaced + layout_of(self._root).item(self._case, bullet)
        )

    def _as_block_list(self, key: Node, cases: Node) -> Iterator[str]:
        """Turn an empty `cases`, or a `$file` or an alias, into a block list that ends with the case."""
        layout, text, first = layout_of(self._root), self._text, self._item(cases)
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

    def _item(self, node: Node) -> str:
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
            at = line_below(text, start, margin)
            yield text[:at] + new + text[at:]
