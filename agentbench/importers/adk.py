"""Turns Google ADK eval sets into suites."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import BaseModel
from pydantic.alias_generators import to_snake

from agentbench.importers import rouge
from agentbench.importers.adk_formats import (
    AdkConfig,
    AdkContent,
    AdkInvocation,
    Criteria,
    EvalCase,
    ToolUse,
    eval_cases,
)
from agentbench.importers.suite_draft import SuiteDraft
from agentbench.importers.suite_values import guessed_tools
from agentbench.json_source import read_values
from agentbench.suite import AgentSpec
from agentbench.suite.literals import call_pattern, literal

_DEFAULT_CRITERIA = {"tool_trajectory_avg_score": 1.0, "response_match_score": 0.8}
_FORMS = {"IN_ORDER": "in_order", 1: "in_order", "ANY_ORDER": "includes", 2: "includes"}
# These keys cannot affect a verdict.
_IGNORED_KEYS = {
    "id",
    "invocation_id",
    "creation_timestamp",
    "role",
    "author",
    "thought_signature",
    "app_name",
    "user_id",
}


def read(file: Path, draft: SuiteDraft, agent: AgentSpec | None) -> None:
    criteria = _criteria(file.with_name("test_config.json"), draft)
    cases = [case for source in read_values(file) for case in eval_cases(source, draft.name)]
    for case in cases:
        _add(case, criteria, draft)
    if any("reply" in turn.get("expect", ()) for case in draft.cases.values() for turn in case["turns"]):
        draft.notes.append(
            "each reply must reach the ROUGE-1 threshold, where ADK stems words and averages the turns"
        )
    if agent is None:
        uses = [use for case in cases for turn in case.conversation or () for use in _tool_uses(turn)]
        draft.options["agent"] = {"tools": guessed_tools((use.name, use.args) for use in uses)}
        draft.notes.append(
            "the file has no agent, so tools are guessed from the calls: name yours with --agent"
        )


def _criteria(path: Path, draft: SuiteDraft) -> Criteria:
    if not path.is_file():
        defaults = " and ".join(f"{name} {threshold}" for name, threshold in _DEFAULT_CRITERIA.items())
        draft.notes.append(f"there is no {path.name} beside it, so ADK's default criteria hold: {defaults}")
        return Criteria.model_validate(_DEFAULT_CRITERIA)
    config = read_values(path)[0].read(AdkConfig)
    criteria = config.criteria
    for name in criteria.model_extra or ():
        draft.note(path.name, f"the criterion `{name}` was not carried over")
    parts = [
        config.model_copy(update={"criteria": None}),
        criteria.tool_trajectory_avg_score,
        criteria.response_match_score,
    ]
    if unread := sorted(set(_unread_keys(parts))):
        draft.note(path.name, f"not carried over: {', '.join(unread)}")
    if (calls := criteria.tool_trajectory_avg_score) and 0 < calls.threshold < 1:
        draft.note(path.name, f"the calls of every turn must be right, not a share of {calls.threshold}")
    return criteria


def _add(case: EvalCase, criteria: Criteria, draft: SuiteDraft) -> None:
    turns = [_turn(invocation, criteria) for invocation in case.conversation or ()]
    for number, invocation in enumerate(case.conversation or (), 1):
        for text in _unchecked(invocation, criteria):
            draft.note(case.eval_id, f"turn {number} {text}")
    if not turns:
        draft.note(case.eval_id, "left out, since it has no fixed conversation: see `simulate` for scenarios")
    elif not any("expect" in turn for turn in turns):
        draft.note(case.eval_id, "left out, since none of its checks could be carried over")
    else:
        draft.add({"name": case.eval_id, "turns": turns})
        if unread := sorted(set(_unread_keys(case))):
            draft.note(case.eval_id, f"not carried over: {', '.join(unread)}")


def _unchecked(invocation: AdkInvocation, criteria: Criteria) -> Iterator[str]:
    """Say what the criteria ask about, but the turn gives nothing to compare with."""
    if criteria.tool_trajectory_avg_score and invocation.intermediate_data is None:
        yield "names no calls, so its calls are not checked: add `calls: []` to forbid all, as ADK does"
    if criteria.response_match_score and not rouge.words(_text(invocation.final_response)):
        yield "has no reference reply, so its reply is not checked"


def _turn(invocation: AdkInvocation, criteria: Criteria) -> dict[str, Any]:
    expect: dict[str, Any] = {}
    if (calls := criteria.tool_trajectory_avg_score) and calls.threshold and invocation.intermediate_data:
        patterns = [
            use.name if calls.ignore_args else call_pattern(use.name, literal(use.args or {}))
            for use in _tool_uses(invocation)
        ]
        if calls.match_type not in _FORMS:
            expect["calls"] = patterns
        elif patterns:
            expect["calls"] = {_FORMS[calls.match_type]: patterns}
    reference = _text(invocation.final_response)
    if (reply := criteria.response_match_score) and reply.threshold and rouge.words(reference):
        expect["reply"] = {"$rouge1": {"at_least": reply.threshold, "text": reference}}
    return {"user": _text(invocation.user_content)} | ({"expect": expect} if expect else {})


def _tool_uses(invocation: AdkInvocation) -> list[ToolUse]:
    if (data := invocation.intermediate_data) is None:
        return []
    parts = [part for event in data.invocation_events if event.content for part in event.content.parts or ()]
    return data.tool_uses + [part.function_call for part in parts if part.function_call]


def _text(content: AdkContent | None) -> str:
    parts = content.parts if content and content.parts else []
    return "\n".join(part.text for part in parts if part.text and not part.thought)


def _unread_keys(record: Any) -> Iterator[str]:
    """Yield the keys, at any depth, that hold something which the import does not read."""
    if isinstance(record, list):
        for item in record:
            yield from _unread_keys(item)
    elif isinstance(record, BaseModel):
        yield from (key for key, value in (record.model_extra or {}).items() if _affects_verdict(key, value))
        for name in type(record).model_fields:
            yield from _unread_keys(getattr(record, name))


def _affects_verdict(key: str, value: Any) -> bool:
    if key in _IGNORED_KEYS or to_snake(key) in _IGNORED_KEYS:
        return False
    if to_snake(key) in ("session_input", "initial_session", "initial_state") and isinstance(value, dict):
        return any(_affects_verdict(*item) for item in value.items())
    return value not in (None, "", [], {})
