"""Reads the files of Google's Agent Development Kit, in today's format and the two before it."""

import re
from collections.abc import Iterator
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, ConfigDict, Field
from pydantic.alias_generators import to_camel

from agentbench.importers.foreign_records import ForeignRecord, Name
from agentbench.json_source import JsonSource


class _AdkRecord(ForeignRecord):
    model_config = ConfigDict(alias_generator=to_camel, validate_by_name=True)


class ToolUse(_AdkRecord):
    name: Name
    args: dict[str, Any] | None = None


class AdkPart(_AdkRecord):
    text: str | None = None
    thought: bool | None = None
    function_call: ToolUse | None = None


class AdkContent(_AdkRecord):
    parts: list[AdkPart] | None = None


class AdkEvent(_AdkRecord):
    content: AdkContent | None = None


class IntermediateData(_AdkRecord):
    tool_uses: list[ToolUse] = Field(default_factory=list)
    invocation_events: list[AdkEvent] = Field(default_factory=list)


class AdkInvocation(_AdkRecord):
    user_content: AdkContent
    final_response: AdkContent | None = None
    intermediate_data: IntermediateData | None = None


class EvalCase(_AdkRecord):
    eval_id: Name
    conversation: list[AdkInvocation] | None = None


class _EvalSet(_AdkRecord):
    eval_cases: list[EvalCase]


class _OldToolUse(ForeignRecord):
    tool_name: Name
    tool_input: dict[str, Any] | None = None


class _OldTurn(ForeignRecord):
    query: str
    expected_tool_use: list[_OldToolUse] | None = None
    reference: str | None = None


class _OldCase(ForeignRecord):
    name: Name
    data: list[_OldTurn]


def _constant(value: Any) -> Any:
    """Spell `in order` or `in-order` as `IN_ORDER`, as ADK does."""
    return re.sub("[- ]", "_", value.strip().upper()) if isinstance(value, str) else value


_MatchType = Annotated[Literal["EXACT", "IN_ORDER", "ANY_ORDER", 0, 1, 2], BeforeValidator(_constant)]


class AdkCriterion(_AdkRecord):
    threshold: float = Field(ge=0, le=1)
    match_type: _MatchType = "EXACT"
    ignore_args: bool = False


def _long_form(value: Any) -> Any:
    return value if isinstance(value, dict) else {"threshold": value}


_Criterion = Annotated[AdkCriterion, BeforeValidator(_long_form)]


class Criteria(ForeignRecord):
    tool_trajectory_avg_score: _Criterion | None = None
    response_match_score: _Criterion | None = None


class AdkConfig(_AdkRecord):
    """Holds the content of `test_config.json`."""

    criteria: Criteria


def eval_cases(source: JsonSource, name: str) -> Iterator[EvalCase]:
    """Yield the cases of a file. The oldest format holds one unnamed conversation, which gets `name`."""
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


def _invocation(turn: _OldTurn) -> AdkInvocation:
    uses = [
        ToolUse.model_validate(_extra(use) | {"name": use.tool_name, "args": use.tool_input})
        for use in turn.expected_tool_use or ()
    ]
    fields = {
        "user_content": AdkContent(parts=[AdkPart(text=turn.query)]),
        "final_response": AdkContent(parts=[AdkPart(text=turn.reference)]),
        "intermediate_data": None if turn.expected_tool_use is None else IntermediateData(tool_uses=uses),
    }
    return AdkInvocation.model_validate(_extra(turn) | fields)


def _extra(record: ForeignRecord) -> dict[str, Any]:
    return record.model_extra or {}
