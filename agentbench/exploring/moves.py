"""Defines the calls that are tried. Their arguments may refer to earlier results, since ids may vary."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from agentbench.checks.call_matching import is_named
from agentbench.checks.tool_errors import went_through
from agentbench.errors import KeyPath
from agentbench.transcript import Call

PUNCTUATION = ".,:;!?#$()[]{}'\""


@dataclass(frozen=True, slots=True)
class Move:
    """One call. Its `args` are a mapping, or text that is sent as it stands."""

    tool: str
    args: Any
    is_parallel: bool = False  # It stands in the same reply as the move before it.


Moves = tuple[Move, ...]


@dataclass(frozen=True, slots=True)
class Reference:
    """Stands for a part of an earlier result. `seen` is used if there is no such part."""

    tool: str
    occurrence: int  # This counts the tool's calls that went through, from 0.
    path: KeyPath
    word: int | None  # It is this word of the text at that path.
    seen: Any

    def __repr__(self) -> str:
        return f"<{self.tool} {self.occurrence} {self.path} {self.word} {type(self.seen).__name__}>"


def filled_in(value: Any, calls: Sequence[Call], form: Literal["value", "template"] = "value") -> Any:
    """Replace each reference by its value, or by the expression with which a fake step finds that."""
    if isinstance(value, dict):
        return {filled_in(key, calls, form): filled_in(item, calls, form) for key, item in value.items()}
    if isinstance(value, list):
        return [filled_in(item, calls, form) for item in value]
    if isinstance(value, Reference):
        try:
            found, expression = _follow(value, calls)
        except (LookupError, TypeError, ValueError, AttributeError):
            return filled_in(value.seen, calls, form)
        return found if form == "value" else f"{{{{ {expression} }}}}"
    return value.replace("{{", "{{ '{{' }}") if form == "template" and isinstance(value, str) else value


def _follow(reference: Reference, calls: Sequence[Call]) -> tuple[Any, str]:
    own = [i for i, call in enumerate(calls) if is_named(call, reference.tool) and went_through(call)]
    index = own[min(reference.occurrence, len(own) - 1)]
    found, expression = calls[index].result, f"all_results[{index}]"
    for step in reference.path:
        found, expression = found[step], f"{expression}[{json.dumps(step)}]"
    if reference.word is not None:
        word = found.split()[reference.word]
        found, expression = word.strip(PUNCTUATION), f"{expression}.split()[{reference.word}]"
        if found != word:
            expression += f".strip({json.dumps(''.join(c for c in PUNCTUATION if c in word))})"
    if isinstance(found, list | dict):
        raise TypeError("the result has another shape")
    if isinstance(found, str) and isinstance(reference.seen, int):
        return int(found), f"{expression} | int"
    return found, expression


def plain(value: Any) -> Any:
    return value.seen if isinstance(value, Reference) else value
