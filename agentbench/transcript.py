"""What happened in a case, as plain records. Every value is a JSON copy."""

import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from enum import Enum
from math import inf, isfinite
from typing import Any, Final, Literal


class Unobserved(Enum):
    """Marks a value that was not seen, which is not the same as `null`."""

    UNOBSERVED = "not observed"


UNOBSERVED: Final = Unobserved.UNOBSERVED

Stop = Literal["done", "max_rounds", "max_iterations", "length", "filtered", "paused", "max_turns"]
# These parts of a conversation may not have been seen in full.
TranscriptPart = Literal["calls", "usage", "text", "reply", "stop", "time"]


@dataclass(slots=True)
class Tool:
    """A function that the agent has."""

    name: str  # without its plugin
    plugin: str | None = None
    parameters: dict[str, Any] = field(default_factory=dict)  # JSON Schema
    # The kernel's own test of arguments, which gives them as the tool gets them, or raises.
    validate: Callable[[dict[str, Any]], dict[str, Any]] | None = field(
        default=None, compare=False, repr=False
    )
    description: str = field(default="", compare=False, repr=False)

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle it without `validate`, so that it can be sent to another process."""
        return Tool, (self.name, self.plugin, self.parameters, None, self.description)


@dataclass(slots=True)
class Call:
    """A call that the model asked for, whether or not it ran, or a run of a tool that it did not ask for."""

    name: str  # without its plugin
    args: Any  # as the model sent them: the text itself, if it is not JSON
    round: int = 0  # the model reply that asked, counted through the case; equal for parallel calls
    id: str = ""  # unique in the case
    plugin: str | None = None
    agent: str | None = None
    parent: str | None = None  # the id of the call whose tool asked the model
    received: Any = UNOBSERVED  # the arguments as the tool got them, after coercion and defaults
    result: Any = UNOBSERVED
    error: str | None = None  # it raised or was rejected
    error_by_stub: bool = False
    trace: str = ""  # where in the user's code it raised
    result_text: str | None = None  # what the model got, if `result` is only a reading of that
    ran: bool | None = None  # whether the tool's own code started; None is unknown
    returned: bool = False  # it was seen to end without raising, which no text for the model can prove
    approval: Literal["waiting", "declined"] | None = None
    resumed_in: int | None = None  # the index of the later turn in which its pause ended
    unasked: bool = False  # the agent's code ran the tool by itself, or once more for the same call
    seconds: float | None = field(default=None, compare=False)  # None if its start or its end was not seen

    @property
    def has_ended(self) -> bool:
        """Whether its result or its error is known."""
        return self.error is not None or self.result is not UNOBSERVED

    @property
    def is_held_back(self) -> bool:
        """Whether it waits for approval or was declined, and so has neither run nor got an outcome."""
        return self.approval is not None and not self.ran

    def as_of(self, index: int) -> "Call":
        """Return the call as it was when the turn at `index` ended. It may have been waiting then."""
        if (self.resumed_in or 0) <= index:
            return self
        outcome: dict[str, Any] = {"result": UNOBSERVED, "result_text": None, "error": None, "trace": ""}
        return replace(self, approval="waiting", ran=False, returned=False, received=UNOBSERVED, **outcome)


@dataclass(slots=True)
class Message:
    """Something an agent said, or a model said to a tool (then `parent` is set)."""

    text: str
    round: int = 0
    agent: str | None = None
    parent: str | None = None
    final: bool = False  # it ended that agent's answer: `replies` and `speakers` read only these


@dataclass(slots=True)
class ModelCall:
    """A request to a model, with what its reply took."""

    round: int  # that of its reply, or the next one while it has none
    agent: str | None
    parent: str | None
    tools: Mapping[str, Tool]
    instructions: str = ""
    reasoning: str = ""
    input_tokens: int | None = None
    output_tokens: int | None = None
    seconds: float = 0.0  # how long the server took; in a replay, as recorded


@dataclass(slots=True)
class Usage:
    """What a turn took. `None` is unknown, never zero."""

    model_calls: int = 0
    input_tokens: int | None = 0
    output_tokens: int | None = 0
    cost: float | None = 0.0
    seconds: float = 0.0  # in a replay, with the recorded waiting time
    first_token_seconds: float | None = None  # of its first streamed answer


@dataclass(slots=True)
class Finding:
    """The judge's verdict on one criterion."""

    value: float  # the median of the votes: a grade on the criterion's scale, or else 0 or 1
    reason: str
    votes: list[int] = field(default_factory=list)
    evidence: str = ""  # a fingerprint of all that the judge was shown


@dataclass(slots=True)
class SentRequest:
    """A request of the agent to its model, from which the judge learns what that model was given."""

    turn: int  # its index
    agent: str | None
    wire: str  # the name of its format
    body: Any


@dataclass(slots=True)
class Turn:
    """A user's message and all that followed from it."""

    user: str
    reply: str | None = None  # None until the turn has ended
    calls: list[Call] = field(default_factory=list)  # in the model's order
    messages: list[Message] = field(default_factory=list)
    stop: Stop = "done"
    request: Any = UNOBSERVED  # the body of the turn's first model request
    usage: Usage = field(default_factory=Usage)
    state: dict[str, Any] = field(default_factory=dict)  # by dotted path; one that leads nowhere is left out
    findings: dict[str, Finding] = field(default_factory=dict)  # by criterion
    aborted: bool = False  # the agent raised after one of its calls had failed
    resumed: bool = False  # it was paused, and a later turn answered
    raised: str | None = None  # the exception that ended it, as `TypeName: message`, if one was expected
    trace: str = ""  # where in the user's code that was raised
    model_calls: list[ModelCall] = field(default_factory=list, compare=False)
    # These runs of tools are no calls. One with a `parent` is a part of that call, such as an attempt that
    # raised. One without is the run of a function that may only share a tool's name.
    side_runs: list[Call] = field(default_factory=list, compare=False)


@dataclass(slots=True)
class Gap:
    """Why a part of the conversation was not seen in full."""

    reason: str
    hint: str = ""


@dataclass(slots=True)
class Transcript:
    """A whole conversation."""

    turns: list[Turn] = field(default_factory=list)
    tools: list[Tool] = field(default_factory=list)
    findings: dict[str, Finding] = field(default_factory=dict)  # on the whole conversation
    requests: list[SentRequest] = field(default_factory=list)  # without those that tools made
    gaps: dict[TranscriptPart, Gap] = field(default_factory=dict)  # no check on such a part can be judged
    is_outside: bool = False  # the agent is known only through its model requests and its watched tools
    shows_calls: bool = False  # such an agent offered its model a tool, or all its tools are watched
    reports_calls: bool = False  # such an agent is a service that lists its calls
    offered: dict[str | None, dict[str, Tool]] = field(default_factory=dict)  # by agent and name on the wire

    @property
    def calls(self) -> list[Call]:
        return [call for turn in self.turns for call in turn.calls]

    @property
    def reply(self) -> str | None:
        return self.turns[-1].reply if self.turns else None

    def resumed_in(self, index: int) -> list[Call]:
        """Return the calls of earlier turns whose pause ended in the turn at `index`."""
        return [call for turn in self.turns[:index] for call in turn.calls if call.resumed_in == index]


MAX_DEPTH = 100
MAX_RESULT_CHARACTERS = 64_000_000
_encode = json.JSONEncoder(ensure_ascii=False).encode


def to_json(value: object, _depth: int = 0) -> Any:
    """Make a JSON copy, also of models, dataclasses, dates and enums. Raise ValueError if there is none."""
    if value is None or type(value) in (str, bool):
        return value
    if type(value) is int and value.bit_length() < 14_000:  # Python refuses to print longer ones
        return value
    if type(value) is float and isfinite(value):
        return value
    if _depth > MAX_DEPTH:
        raise ValueError(f"it holds itself, or is nested more than {MAX_DEPTH} levels deep")
    if isinstance(value, Mapping):
        return {_key(key): to_json(item, _depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [to_json(item, _depth + 1) for item in value]
    if isinstance(value, set | frozenset):  # their own order changes from run to run
        return sorted((to_json(item, _depth + 1) for item in value), key=_sort_key)
    return to_json(_simplified(value), _depth + 1)


def as_text(value: object) -> str:
    """Write a JSON value for a model or a reader: text as it is, and anything else as JSON."""
    return value if isinstance(value, str) else _encode(value)


def _key(key: object) -> str:
    return key if type(key) is str else as_text(to_json(key))


def _sort_key(item: object) -> tuple[float, str]:
    return (item, "") if isinstance(item, int | float) else (inf, as_text(item))


def _simplified(value: object) -> object:
    from pydantic_core import to_jsonable_python

    if type(value) in (int, float):
        raise ValueError(f"{value if isinstance(value, float) else 'a number this long'} is not JSON")
    if isinstance(value, Iterator):  # reading it would use it up, and might never end
        raise ValueError(f"a value of type {type(value).__name__} is not JSON")
    return to_jsonable_python(value, fallback=_from_array)


def _from_array(value: Any) -> object:
    if hasattr(value, "tolist"):  # NumPy's numbers and arrays
        return value.tolist()
    raise ValueError(f"a value of type {type(value).__name__} is not JSON")
