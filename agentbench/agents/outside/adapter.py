"""The records that an adapter for a framework is made of."""

from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from agentbench.transcript import Stop, as_text, to_json

Message = dict[str, Any]  # OpenAI-style


@dataclass(frozen=True, slots=True)
class Answer:
    """How a turn ended. An adapter returns this where the text alone is not enough."""

    text: str
    stop: Stop = "done"
    # Each answer of the turn, with who gave it. None stands for whoever the wire says.
    said: Sequence[tuple[str | None, str]] = ()


# Takes one turn of one conversation. It is given text, or a `TurnInput` of a kind that its adapter `takes`.
Respond = Callable[[Any], str | Answer | Awaitable[str | Answer]]


@dataclass(frozen=True, slots=True)
class Adapter:
    """Drives one framework's agents. Packages add one through the entry points `agentbench.adapters`."""

    what: str  # the objects that it drives, for messages
    fits: Callable[[Any], bool]
    start: Callable[..., Respond]  # `start(agent, history)` begins a conversation with the object
    names: Callable[[Any], Iterable[str | None]] = lambda agent: ()  # of its agents, its own first
    shares_state: Callable[[Any], bool] = lambda agent: False  # so its cases run one at a time
    # "module:function" → `hook(original, …)`, which runs in its place and reports what it sees.
    hooks: Mapping[str, Callable[..., Any]] = field(default_factory=dict)
    # What it takes besides text: `image`, `file`, `approve`, `resume`, and `context` as a keyword of `start`.
    takes: Sequence[str] = ()


def is_a(value: object, *classes: str) -> bool:
    """Works like `isinstance`, but by the classes' full names, so that it imports nothing."""
    return any(f"{base.__module__}.{base.__qualname__}" in classes for base in type(value).__mro__)


def text_of(output: object) -> str:
    """Gives an agent's output as text. A structured one becomes JSON, which `$json` can check."""
    return "" if output is None else as_text(to_json(output))
