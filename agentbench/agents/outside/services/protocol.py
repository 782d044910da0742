"""What the protocols of services have in common."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

from agentbench.agents.outside.messages import Message
from agentbench.errors import AgentbenchError
from agentbench.suite import AgentSpec
from agentbench.transcript import UNOBSERVED, Stop, as_text
from agentbench.wire import Response

_SHOWN_CHARACTERS = 1000


class ServiceError(AgentbenchError):
    """A service gave no usable answer."""


@dataclass(slots=True, eq=False)
class ReportedCall:
    """A call that a service says it has made. One that waited is reported again in the turn that answers."""

    name: str
    args: Any
    result: Any = UNOBSERVED
    error: str | None = None
    is_waiting: bool = False  # for approval
    is_declined: bool = False


@dataclass(slots=True)
class ServiceAnswer:
    text: str
    steps: list[str | ReportedCall] = field(default_factory=list)  # what it said and did before, in order
    stop: Stop = "done"


class ServiceProtocol:
    """One conversation with a service. A subclass speaks one protocol."""

    takes: ClassVar[Sequence[str]] = ("image", "file")

    def __init__(
        self, spec: AgentSpec, history: list[Message], session: str, post: Callable[..., Response]
    ) -> None:
        self.spec, self.history, self.session = spec, history, session
        self.post = post  # `ServiceClient.post`
        self.reports_calls = spec.calls is not None

    def check(self) -> None:
        """Raise CaseError if the conversation cannot start, as when its history cannot be sent."""

    def ask(self, given: Any) -> ServiceAnswer:
        """Take a turn. Raises ServiceError."""
        raise NotImplementedError


def unexpected(problem: str, answer: object, hint: str = "") -> ServiceError:
    """Return the error for an answer of another shape, which quotes the answer's start."""
    if isinstance(answer, Response):
        events = answer.events
        answer = answer.body if events is None else "\n".join(as_text(event.data) for event in events)
    text = answer.decode(errors="replace") if isinstance(answer, bytes) else as_text(answer or "")
    if len(text) > _SHOWN_CHARACTERS:  # The redactor knows a secret that is cut off by its ellipsis.
        text = text[:_SHOWN_CHARACTERS] + "…"
    return ServiceError(problem, hint=hint, detail=f"It answered: {text.strip() or 'nothing'}")
