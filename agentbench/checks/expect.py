"""Lists the check keys that the `expect` of a turn or a case, and a suite's `always`, may hold."""

from typing import Annotated, Any, get_args

from agentbench.checks.calls_spec import CallsField
from agentbench.checks.keys.base import CheckKey
from agentbench.checks.keys.calls import CallsKey
from agentbench.checks.keys.judge import Criteria, JudgeKey
from agentbench.checks.keys.python import PythonChecks, PythonKey
from agentbench.checks.keys.replies import RepliesKey, ReplyKey, SaidKey, SpeakersKey
from agentbench.checks.keys.same_state import SameStateKey
from agentbench.checks.keys.values import RaisesKey, RequestKey, StateKey, StopKey, UsageKey
from agentbench.specs import Spec

_Entries = dict[str, Any] | None


# To add a key, subclass `CheckKey` and add a line here. Keys are checked in this order.
class Expect(Spec):
    """Lists the checks that have to hold."""

    calls: Annotated[CallsField, CallsKey()] = None
    """The tool calls. A list means exactly these, in order."""
    reply: Annotated[Any, ReplyKey()] = None
    """Matches the final reply."""
    said: Annotated[Any, SaidKey()] = None
    """Matches all that the agent wrote, also beside calls."""
    replies: Annotated[_Entries, RepliesKey()] = None
    """Matches agents' last replies."""
    speakers: Annotated[Any, SpeakersKey()] = None
    """Matches the list of agents that spoke."""
    state: Annotated[_Entries, StateKey()] = None
    """Matches dotted paths into the plugins."""
    same_state_as: Annotated[str | None, SameStateKey()] = None
    """Calls that would leave the same state."""
    request: Annotated[Any, RequestKey()] = None
    """Matches the first request to the model."""
    stop: Annotated[Any, StopKey()] = None
    """How it ended. A limit fails the case unless it is expected here."""
    raises: Annotated[Any, RaisesKey()] = None
    """Matches `TypeName: message` of what the agent has to raise."""
    usage: Annotated[_Entries, UsageKey()] = None
    """Matches the requests, calls, tokens, cost and time spent."""
    judge: Annotated[Criteria, JudgeKey()] = None
    """Criteria that `judge_model` has to find met."""
    python: Annotated[PythonChecks, PythonKey()] = None
    """Functions that get the transcript."""

    @property
    def expects_no_request(self) -> bool:
        return (self.usage or {}).get("model_calls") == 0

    @property
    def tool_names(self) -> list[str]:
        """List the tools that `calls` names."""
        if self.calls is None:
            return []
        return [*(pattern.name for _, pattern in self.calls.patterns()), *(self.calls.among or ())]

    @property
    def is_empty(self) -> bool:
        return not self.written_keys


CHECK_KEYS: dict[str, CheckKey] = {name: get_args(kind)[-1] for name, kind in Expect.__annotations__.items()}
