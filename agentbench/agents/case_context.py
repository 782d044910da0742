"""The records and protocols through which the runner and the drivers of agents talk."""

from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from agentbench.agents.event_loop import CaseLoop
from agentbench.channels import Channel, Target
from agentbench.suite import Case
from agentbench.transcript import Stop, Tool
from agentbench.wire import Event, Response

if TYPE_CHECKING:
    from concurrent.futures import Future

    from agentbench.providers import Model


class LiveSender(Protocol):
    def __call__(
        self, model: "Model", body: dict[str, Any], on_event: Callable[[Event], None] | None
    ) -> "Future[Response]":
        """Post a Chat Completions request, with retries."""


class Listener(Protocol):
    """Follows a turn as it happens."""

    def on_text(self, agent: str | None, text: str) -> None: ...


@dataclass(slots=True)
class CaseContext:
    """All that a case gives its agent."""

    case: Case
    channel: Channel
    loop: CaseLoop
    send: LiveSender
    models: Callable[[str | None], Target]  # by name; None is the run's
    env: Mapping[str, str]  # the process's, over the project's `.env`
    timeout: float
    exits: ExitStack = field(default_factory=ExitStack)  # closed when the case ends, however it ends
    fixture: Any = None  # what the case's fixture yielded
    listener: Listener | None = None
    agents: list[str] = field(default_factory=list)  # the names that an outside agent is known to have
    notes: list[str] = field(default_factory=list)  # for the user to know, whatever the verdict
    waits_for: Sequence[str] = ()  # the keys of a turn that would answer the agent's pause
    child_output: list[Callable[[], str]] = field(default_factory=list)  # shown after a time-out


class Driver(Protocol):
    """An agent in one case. Its methods are called on the main thread."""

    @property
    def root(self) -> Any:
        """Where the dotted paths of `given` and `state` start."""

    @property
    def takes(self) -> Collection[str]:
        """What it can be given besides text: `image`, `file`, `approve` and `resume`."""

    def respond(self, given: Any, /) -> tuple[str, Stop]:
        """Take a turn. `given` is a `TurnInput` of a kind that it takes."""


class AgentFactory(NamedTuple):
    """Starts an agent for each case, and holds what is known of it before any case runs."""

    start: Callable[[CaseContext], Driver]
    tools: list[Tool] | None = None  # None if only a running case can tell
    agents: Sequence[str] | None = None  # their names, likewise
    roots: Sequence[str] | None = None  # the first steps of `given` and `state` paths, likewise
    models: Sequence[str | None] = (None,)  # each agent's own
    shared: bool = False  # its cases share an object that may hold state
    code: Sequence[object] = ()  # the user's classes, functions and files that it is made of
    notes: Sequence[str] = ()
