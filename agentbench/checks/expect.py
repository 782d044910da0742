"""Lists the check keys that the `expect` of a turn or a case, and a suite's `always`, may hold."""

from typing import Annotated, Any

from agentbench.checks.calls_spec import CallsField, ChecksSpec, key
from agentbench.checks.criteria import Criterion
from agentbench.checks.keys.base import CheckKey
from agentbench.checks.keys.calls import CallsKey
from agentbench.checks.keys.judge import JudgeKey
from agentbench.checks.keys.python import PythonCheck, PythonKey
from agentbench.checks.keys.replies import RepliesKey, ReplyKey, SaidKey, SpeakersKey
from agentbench.checks.keys.same_state import SameStateKey
from agentbench.checks.keys.values import RaisesKey, RequestKey, StateKey, StopKey, UsageKey

_Entries = dict[str, Any] | None


# To add a key, subclass `CheckKey` and add a line here. Keys are checked in this order.
class Expect(ChecksSpec):
    """Lists the checks that have to hold."""

    calls: Annotated[CallsField, CallsKey()] = key("The tool calls. A list means exactly these, in order.")
    reply: Annotated[Any, ReplyKey()] = key("Matches the final reply.")
    said: Annotated[Any, SaidKey()] = key("Matches all that the agent wrote, also beside calls.")
    replies: Annotated[_Entries, RepliesKey()] = key("Matches agents' last replies.")
    speakers: Annotated[Any, SpeakersKey()] = key("Matches the list of agents that spoke.")
    state: Annotated[_Entries, StateKey()] = key("Matches dotted paths into the plugins.")
    same_state_as: Annotated[str | None, SameStateKey()] = key("Calls that would leave the same state.")
    request: Annotated[Any, RequestKey()] = key("Matches the first request to the model.")
    stop: Annotated[Any, StopKey()] = key("How it ended. A limit fails the case unless it is expected here.")
    raises: Annotated[Any, RaisesKey()] = key("Matches `TypeName: message` of what the agent has to raise.")
    usage: Annotated[_Entries, UsageKey()] = key("Matches the requests, calls, tokens, cost and time spent.")
    judge: Annotated[list[Criterion] | None, JudgeKey()] = key("Criteria that `judge_model` has to find met.")
    python: Annotated[list[PythonCheck] | None, PythonKey()] = key("Functions that get the transcript.")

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
        return not self.__pydantic_fields_set__


CHECK_KEYS = {
    name: next(annotation for annotation in field.metadata if isinstance(annotation, CheckKey))
    for name, field in Expect.model_fields.items()
}
