"""The events of a conversation. Every source reports these, and the transcript is built from them alone."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, dataclass_transform

from agentbench.transcript import Call, Finding, Stop, Tool, TranscriptPart
from agentbench.wire import Format, Reply, ToolCall, ToolResult


class Evidence(IntEnum):
    """How a call's outcome is known. Where two reports differ, the later member of this list wins."""

    WIRE = 1  # the text that the agent passed on to the model
    INFERENCE = 2  # deduced after the turn, from a traceback or from the tool's schema
    STUB = 3
    FUNCTION = 4  # a watched function or an MCP client; the agent may still tell the model of a failure
    ADAPTER = 5
    KERNEL = 6


@dataclass(slots=True)
class ModelRequest:
    """A request to a model, and who makes it."""

    tools: Mapping[str, Tool]  # by their names on the wire
    agent: str | None = None
    parent: Call | None = None  # the call whose tool is asking
    results: list[ToolResult] | None = None  # those that it passes to the model, if it came as HTTP


@dataclass_transform(eq_default=False)
class ConversationEvent:
    """The base class of the events. It makes each a dataclass with only `__init__`, which imports fast."""

    def __init_subclass__(cls) -> None:
        dataclass(repr=False, eq=False)(cls)


EventListener = Callable[[ConversationEvent], None]


class OutsideAgentStarted(ConversationEvent):
    """What this agent does is seen only through its model requests and its watched tools."""

    is_watched: bool  # all its tools are, so its calls are seen even if it offers its model none
    reports_calls: bool = False  # it is a service that lists its calls, so they are seen without a model


class TurnStarted(ConversationEvent):
    """The user says this."""

    user: str


class PauseAnswered(ConversationEvent):
    """The turn that has started answers the pause in which the last one ended."""


class UserMessageFound(ConversationEvent):
    """The turn's message was not known at its start, and has been read from a request."""

    user: str


class ToolsFound(ConversationEvent):
    """The agent has these tools. One without parameters may be known only by its name."""

    tools: list[Tool]


class RequestAnnounced(ConversationEvent):
    """A framework is about to ask a model. If no request follows, one was made that could not be seen."""


class RequestMade(ConversationEvent):
    """An agent or a tool sends this body to a model."""

    request: ModelRequest
    body: Any
    wire: Format
    is_whole: bool = True  # a log holds only parts of the body, so no check may read it


class ReplyReceived(ConversationEvent):
    """A model has answered a request."""

    request: ModelRequest
    reply: Reply
    cost: float | None = None
    stop: Stop = "done"  # `length` or `filtered`; the turn ends so if this is the agent's last reply
    seconds: float = 0.0  # how long the server took


class StepReported(ConversationEvent):
    """A service says that it wrote this text or made this call, and no model's reply showed that."""

    agent: str
    text: str = ""
    call: str = ""
    args: Any = None


class NotSeen(ConversationEvent):
    """These parts of the conversation were not seen in full, so a check that reads one is an error."""

    parts: Sequence[TranscriptPart]
    reason: str  # a clause, such as "a request to /v1/completions could not be read"
    hint: str = ""


class ErrorScripted(ConversationEvent):
    """The fake model answered with an HTTP error, as its script said."""

    request: ModelRequest
    status: int


class CallFound(ConversationEvent):
    """The agent makes a call that stands in no model's reply as one, as through text or code."""

    asked: ToolCall
    agent: str | None = None
    parent: Call | None = None
    is_parallel: bool = False  # it has no order with the call before it
    plugin: str | None = None
    is_unasked: bool = False  # it is certain that no model asked for it


class SideRunSeen(ConversationEvent):
    """A tool ran in a way that is no call. `Turn.side_runs` says which ways those are."""

    name: str
    plugin: str | None
    arguments: Any
    parent: Call | None = None
    error: str | None = None  # it was an attempt that raised
    is_from_framework: bool = False  # its function may be watched too, and so report the same run


class CallStarted(ConversationEvent):
    """A framework takes a call up, and may still reject it. A retried call counts by its last attempt."""

    call: Call


class CallRan(ConversationEvent):
    """The tool's own code has started, or it is certain that it has not. Once it has, that stands."""

    call: Call
    ran: bool = True


class CallTimed(ConversationEvent):
    """A trace says how long a call took."""

    call: Call
    seconds: float


class CallPaused(ConversationEvent):
    """A call waits for approval. If it still does when its turn ends, the turn is `paused`."""

    call: Call


class CallDeclined(ConversationEvent):
    """Approval was refused. The call did not run and is no failure, whatever the model is told."""

    call: Call


class CallReturned(ConversationEvent):
    """A call gave this result."""

    call: Call
    evidence: Evidence
    result: Any  # UNOBSERVED leaves it to the text that goes to the model
    text: str | None = None  # what the model got, if `result` is only a reading of that


class CallFailed(ConversationEvent):
    """A call raised or was rejected."""

    call: Call
    evidence: Evidence
    error: str
    by_stub: bool = False
    trace: str = ""


class ArgumentsReceived(ConversationEvent):
    """A tool got these arguments, after coercion and defaults."""

    call: Call
    arguments: Any


class ResultSent(ConversationEvent):
    """A request passed this text to the model as a call's result."""

    call: Call
    result: ToolResult


class StubRaised(ConversationEvent):
    """A stubbed function raised on purpose. It does not know which call it was serving."""

    function: str
    arguments: dict[str, Any]
    message: str


class PythonStarted(ConversationEvent):
    """The case starts another Python process, in which no function is watched."""


class AnswersGiven(ConversationEvent):
    """These agents gave these answers in the turn. A filter or the agent's own code may have written one."""

    answers: Sequence[tuple[str | None, str]]


class LimitReached(ConversationEvent):
    """A kernel's agent or group stopped at a limit. The turn ends so if this text becomes its reply."""

    stop: Stop
    text: str


class AgentRaised(ConversationEvent):
    """An exception ended the agent's run."""


class TimeSpent(ConversationEvent):
    """This much time is added to the turn."""

    seconds: float
    call: Call | None = None  # the one that would have waited so long, had the answer not been recorded


class FirstTokenCame(ConversationEvent):
    """A streamed answer has begun."""

    seconds: float  # after the request of a streamed answer was sent


class TurnEnded(ConversationEvent):
    """The agent has answered the turn's message."""

    reply: str
    stop: Stop = "done"
    state: dict[str, Any] | None = None
    raised: BaseException | None = None  # what ended it, if the case expects an exception


class TurnsRanOut(ConversationEvent):
    """The simulated user was not done after the last turn that it may take."""


class CriterionJudged(ConversationEvent):
    """The judge has given its verdict on one criterion."""

    criterion: str
    finding: Finding
    turn: int | None = None  # its index, or None for the whole conversation
