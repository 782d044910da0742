"""The records that an adapter for a framework is made of."""

from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from agentbench.agents.observation import run_of
from agentbench.transcript import Stop
from agentbench.turn_input import Approval


@dataclass(frozen=True, slots=True)
class Answer:
    """How a turn ended. An adapter returns this where the text alone is not enough."""

    text: str
    stop: Stop = "done"
    # Each answer of the turn, with who gave it. None stands for whoever the wire says.
    said: Sequence[tuple[str | None, str]] = ()
    # With `stop="paused"`, the keys of a turn that answer it. A `user` message then comes as a `Resume`.
    waits_for: Sequence[str] = ()


# This takes one turn. It is given text, or a `TurnInput` of a kind that its adapter `takes`.
Respond = Callable[[Any], str | Answer | Awaitable[str | Answer]]


@dataclass(frozen=True, slots=True)
class Adapter:
    """Drives one framework's agents. Packages add one through the entry points `agentbench.adapters`."""

    what: str  # the objects that it drives, for messages
    fits: Callable[[Any], bool]
    # `start(agent, history)` begins a conversation, and gives its `Respond`. To tear down, it yields that.
    start: Callable[..., Any]
    names: Callable[[Any], Iterable[str | None]] = lambda agent: ()  # of its agents, its own first
    tools: Callable[[Any], Iterable[str]] = lambda agent: ()  # the names of those that it may offer later
    shares_state: Callable[[Any], bool] = lambda agent: False  # so its cases run one at a time
    # "module:function" → `hook(original, …)`, which runs in its place and reports what it sees.
    hooks: Mapping[str, Callable[..., Any]] = field(default_factory=dict)
    # What it takes besides text: `image`, `file`, `approve`, `resume`, and `context` as a keyword of `start`.
    takes: Sequence[str] = ()
    context_type: Callable[[Any], Any] = lambda agent: None  # what a mapping under `context` becomes
    # The functions to watch, by their tools' names, if the agent calls its tools through code.
    watch: Callable[[Any], Mapping[str, Any] | None] = lambda agent: None
    # What the user should know about this agent's memory, if a case has several turns.
    memory_note: Callable[[Any], str] = lambda agent: ""


def paused(text: str = "", *waits_for: str) -> Answer:
    """End a turn in a pause, which by default only `approve` answers."""
    return Answer(text, "paused", waits_for=waits_for or ("approve",))


def decide(approval: Approval, id: str | None, name: str, arguments: object) -> bool:
    """Return whether a waiting call is approved, and report it if it is declined."""
    if not (is_approved := approval.allows(name)):
        run_of(id, name, arguments).declined()
    return is_approved


def is_a(value: object, *classes: str) -> bool:
    """Do what `isinstance` does, but by the classes' full names, so that nothing is imported."""
    return any(f"{base.__module__}.{base.__qualname__}" in classes for base in type(value).__mro__)
