"""The files of Google's Agent Development Kit, in today's format and the two before it."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, ConfigDict, Field
from pydantic.alias_generators import to_camel

from agentbench.importers.json_source import Foreign, Name, Source


class _Record(Foreign):
    model_config = ConfigDict(alias_generator=to_camel, validate_by_name=True)


class ToolUse(_Record):
    name: Name
    args: dict[str, Any] | None = None


class Part(_Record):
    text: str | None = None
    thought: bool | None = None
    function_call: ToolUse | None = None


class Content(_Record):
    parts: list[Part] | None = None


class Event(_Record):
    content: Content | None = None


class Intermediate(_Record):
    tool_uses: list[ToolUse] = Field(default_factory=list)
    invocation_events: list[Event] = Field(default_factory=list)


class Invocation(_Record):
    user_content: Content
    final_response: Content | None = None
    intermediate_data: Intermediate | None = None


class EvalCase(_Record):
    eval_id: Name
    conversation: list[Invocation] | None = None


class _EvalSet(_Record):
    eval_cases: list[EvalCase]


class _OldToolUse(Foreign):
    tool_name: Name
    tool_input: dict[str, Any] | None = None


class _OldTurn(Foreign):
    query: str
    expected_tool_use: list[_OldToolUse] | None = None
    reference: str | None = None


class _OldCase(Foreign):
    name: Name
    data: list[_OldTurn]


class Criterion(_Record):
    threshold: float = Field(ge=0, le=1)
    match_type: Literal["EXACT", "IN_ORDER", "ANY_ORDER", 0, 1, 2] = "EXACT"


_Criterion = Annotated[Criterion, BeforeValidator(lambda v: v if isinstance(v, dict) else {"threshold": v})]


class Criteria(Foreign):
    tool_trajectory_avg_score: _Criterion | None = None
    response_match_score: _Criterion | None = None


class Config(_Record):
    """`test_config.json`."""

    criteria: Criteria


def eval_cases(source: Source, name: str) -> Iterator[EvalCase]:
    """The oldest format is one conversation without a name, which gets this one."""
    if not isinstance(source.data, list):
        yield from source.read(_EvalSet).eval_cases
    elif any(isinstance(item, dict) and "data" in item for item in source.data):
        for case in (item.read(_OldCase) for item in source.items()):
            turns = [_invocation(turn) for turn in case.data]
            yield EvalCase.model_validate(_extra(case) | {"eval_id": case.name, "conversation": turns})
    else:
        yield EvalCase(
            eval_id=name, conversation=[_invocation(item.read(_OldTurn)) for item in source.items()]
        )


def _invocation(turn: _OldTurn) -> Invocation:
    uses = [
        ToolUse.model_validate(_extra(use) | {"name": use.tool_name, "args": use.tool_input})
        for use in turn.expected_tool_use or ()
    ]
    fields = {
        "user_content": Content(parts=[Part(text=turn.query)]),
        "final_response": Content(parts=[Part(text=turn.reference)]),
        "intermediate_data": Intermediate(tool_uses=uses),
    }
    return Invocation.model_validate(_extra(turn) | fields)


def _extra(record: Foreign) -> dict[str, Any]:
    return record.model_extra or {}
