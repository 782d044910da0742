"""Makes a YAML text hold other data, and touches only the values that differ."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import yaml

from agentbench.documents.nodes import Node, Splice, YamlText
from agentbench.documents.reader import parse
from agentbench.errors import UsageError
from agentbench.values import equal

_LONGEST_IN_PLACE = 80


def rewritten(text: str, old: Any, new: Any, name: str) -> str | None:
    """Return the text with `new` in place of its data, `old`. Comments stay.

    Return None if that would not read back as `new`, as when an alias repeats a value that changes.
    """
    source = _Rewriter(text, name)
    assert source.root
    source.layout = source.layout._replace(compact=True)
    text = source.spliced(source.within(source.root, old, new))
    with suppress(UsageError):
        if equal(parse(text, name).data, new):
            return text
    return None


class _Rewriter(YamlText):
    def within(self, node: Node, old: Any, new: Any) -> Iterator[Splice]:
        """Change the items of a list or a mapping, and add the new ones at its end."""
        if node.is_list:
            for item, before, after in zip(node.items, old, new, strict=False):
                yield from self._change(node, None, item, before, after)
            added: Any = new[len(old) :]
        else:
            own = {getattr(key.event, "value", None): (key, value) for key, value in node.pairs}
            for name in own.keys() & old.keys() & new.keys():
                yield from self._change(node, *own[name], old[name], new[name])
            # A key that `<<` brought in is overridden by one of the mapping's own.
            added = {k: v for k, v in new.items() if k not in own and not (k in old and equal(old[k], v))}
        if added and node.is_block:
            yield self._add_below(node, added)
        elif added:
            yield from self.append_in_brackets(node, added)

    def _change(self, parent: Node, key: Node | None, node: Node, old: Any, new: Any) -> Iterator[Splice]:
        if equal(old, new):
            return
        if self._can_grow(node, old, new):
            yield from self.within(node, old, new)
            return
        first, end, piece = node, self._content_end(node), self.flow(new)
        is_short = node.start < node.end and not node.is_block and len(piece) <= _LONGEST_IN_PLACE
        if key and parent.is_block and not is_short:
            first, end = key, end + len(self.text[end : self.line_end(end - 1)].rstrip("\r\n"))
            piece = self.indented(self.layout.lines({key.event.value: new}), key.column).strip()
        elif parent.is_block and not key:
            [piece] = self.layout.item(new, "")
        line_start = first.start - first.column
        margin = first.column - len(self.text[line_start : first.start].lstrip())
        yield line_start, line_start, self.indented(self._comments(node, first.start, end), margin)
        yield first.start, end, piece

    def _can_grow(self, node: Node, old: Any, new: Any) -> bool:
        """Tell whether the new value has a place for each item of the old one."""
        if not node.items or type(old) is not type(new):
            return False
        if node.is_list:
            return len(old) == len(new) or equal(old, new[: len(old)])
        is_bare_pair = not node.is_block and node.end == node.items[-1].end  # As in `[name: value]`.
        return bool(old.keys() == new.keys() if is_bare_pair else old.keys() <= new.keys())

    def _add_below(self, node: Node, added: Any) -> Splice:
        first = node.items[0]
        margin = first.column
        if node.is_list:
            margin = self.text.rindex("-", 0, first.start) - (first.start - first.column)
        return self.insert_below(self._content_end(node), margin, self.layout.lines(added))

    def _content_end(self, node: Node) -> int:
        """Return where a value ends, without the blank lines that follow a block of text."""
        *_, last = _leaves(node)
        if node.is_block or last is node:
            keeps_blank_lines = getattr(last.event, "value", "").endswith("\n\n")
            if getattr(last.event, "style", None) in ("|", ">") and not keeps_blank_lines:
                return node.start + len(self.text[node.start : node.end].rstrip())
        return node.end

    def _comments(self, node: Node, start: int, end: int) -> Iterator[str]:
        """Yield the comments between two indices, which surround the node."""
        for leaf in _leaves(node):
            if isinstance(leaf.event, yaml.ScalarEvent):
                yield from re.findall(r"#[^\r\n]*", self.text[start : leaf.start])
                start = leaf.end
        yield from re.findall(r"#[^\r\n]*", self.text[start:end])


def _leaves(node: Node) -> Iterator[Node]:
    if not node.items:
        yield node
    for item in node.items:
        yield from _leaves(item)
