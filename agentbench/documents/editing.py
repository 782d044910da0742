"""Adds a case to a suite's text, and leaves every other character of it as it was."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

import yaml

from agentbench.documents.nodes import Node, Splice, YamlText
from agentbench.documents.reader import parse
from agentbench.errors import Position, UsageError


def with_case(text: str, case: dict[str, Any], name: str) -> str:
    """Return the text with the case at the end of `cases`.

    Raises UsageError unless the new text reads back as the old data plus that case.
    """
    old = parse(text, name).data or {}
    wanted = old | {"cases": [*_flat(old.get("cases") or []), case]}
    source = YamlText(text, name)
    for splices in _ways_to_add(source, case):
        with suppress(UsageError):
            data = parse(new := source.spliced(splices), name).data
            if data | {"cases": _flat(data.get("cases"))} == wanted:
                return new
    hint = "Give the file a plain `cases:` list of its own, which no alias repeats."
    raise UsageError("a case cannot be added to this file", position=Position(name), hint=hint)


def _flat(cases: Any) -> list[Any]:
    return [case for item in cases for case in _flat(item)] if isinstance(cases, list) else [cases]


def _ways_to_add(source: YamlText, case: dict[str, Any]) -> Iterator[Iterable[Splice]]:
    """Yield the edits to try, in order."""
    root = source.root
    pairs = root.pairs if root else []
    key, cases = next(((k, v) for k, v in pairs if k.event.value == "cases"), (None, None))
    is_in_brackets = root is not None and isinstance(root.event, yaml.MappingStartEvent) and not root.is_block
    if key is None or cases is None:
        if root and is_in_brackets:
            yield source.append_in_brackets(root, {"cases": [case]})
        else:
            end, margin = root.end if root else len(source.text), pairs[0][0].column if pairs else 0
            yield from _below(source, end, margin, source.layout.lines({"cases": [case]}))
    elif cases.is_list and cases.is_block:
        yield from _in_block_list(source, cases, case)
    elif cases.is_list and (cases.items or is_in_brackets):
        yield source.append_in_brackets(cases, [case])
    elif is_in_brackets:
        items = ", ".join(filter(None, [_as_item(source, cases), source.flow(case)]))
        yield [(cases.start, cases.end, f"[{items}]")]
    else:
        yield from _as_block_list(source, key, cases, case)


def _in_block_list(source: YamlText, cases: Node, case: dict[str, Any]) -> Iterator[list[Splice]]:
    text, last = source.text, cases.items[-1]
    *_, dash = re.finditer(r"(?:(?<=[\r\n])|\A)( *)(- *)", text[: last.start])
    is_spaced = any(not line.strip() for line in text[cases.start : last.start].splitlines()[1:])
    bullet = dash[2] if dash.end() == last.start else "- "
    return _below(source, cases.end, len(dash[1]), [""] * is_spaced + source.layout.item(case, bullet))


def _as_block_list(source: YamlText, key: Node, cases: Node, case: dict[str, Any]) -> Iterator[list[Splice]]:
    """Turn an empty `cases`, or a `$file` or an alias, into a block list that ends with the case."""
    text, first = source.text, _as_item(source, cases)
    margin, lines = key.column + source.layout.list_indent, source.layout.item(case)
    start, end, in_place = len(text[: cases.start].rstrip(" ")), cases.end, ""
    has_own_line = text[start - 1] in "\r\n"
    if first and has_own_line:
        in_place = f"{' ' * margin}- {first}"
    elif first:
        lines = [*re.sub(r"\r\n?|\n", "\n  ", f"- {first}").split("\n"), *lines]
    elif has_own_line:
        end = len(text) - len(text[end:].lstrip(" ").removeprefix(source.newline))
    for splices in _below(source, cases.end, margin, lines):
        yield [(start, end, in_place), *splices]


def _as_item(source: YamlText, node: Node) -> str:
    """Return the text of a `$file` or an alias. An empty `cases` has none."""
    is_empty = node.is_list or isinstance(node.event, yaml.ScalarEvent)
    return "" if is_empty else source.text[node.start : node.end]


def _below(source: YamlText, end: int, margin: int, lines: list[str]) -> Iterator[list[Splice]]:
    """Insert the lines below the content, or else below its blank lines, which a block of text may own."""
    for start in (len(source.text[:end].rstrip()), end):
        yield [source.insert_below(start, margin, lines)]
