"""YAML that our reader, and any YAML 1.1 reader, reads back to the same values."""

from math import inf
from typing import Any

import yaml

from agentbench.documents.scalars import resolve

_STR = "tag:yaml.org,2002:str"


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, indentless=False)  # lists are indented under their key

    def represent_text(self, text: str) -> yaml.ScalarNode:
        if any(mark in text for mark in "\x85\u2028\u2029") or not _reads_as_text(text):
            return self.represent_scalar(_STR, text, style='"')
        return self.represent_scalar(_STR, text, style="|" if "\n" in text else None)


_Dumper.add_representer(str, _Dumper.represent_text)


def dump(data: object) -> str:
    return yaml.dump(data, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=110)


def flow(data: object) -> str:
    """On one line, and fit to stand inside brackets."""
    text = yaml.dump(
        [data], Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=inf, default_flow_style=True
    )
    return text.strip()[1:-1]


def _reads_as_text(text: str) -> bool:
    try:
        return isinstance(resolve(text), str)
    except ValueError:
        return False
