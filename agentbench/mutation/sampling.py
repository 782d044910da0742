"""Chooses which calls of a long conversation to mutate, since mutating all takes quadratic time."""

from typing import Any

from agentbench.checks import Expectations
from agentbench.checks.call_matching import fits
from agentbench.transcript import Call, Transcript

MANY_CALLS = 10


def chosen_calls(expectations: Expectations, transcript: Transcript) -> list[Call]:
    """Choose the last of each group of calls that share a tool, a shape and the checks that see them."""
    if len(transcript.calls) <= MANY_CALLS:
        return transcript.calls
    patterns = [
        (turn, pattern, repr((path, at[0], _shape(pattern.source))))
        for path, turn, expect in expectations.parts()
        for at, pattern in (expect.calls.patterns() if expect.calls else ())
    ]
    last: dict[object, Call] = {}
    for index, turn in enumerate(transcript.turns):
        near = [(pattern, shape) for where, pattern, shape in patterns if where in (index, None)]
        for call in turn.calls:
            seen_by = frozenset(
                shape for pattern, shape in near if call.name in pattern.name and fits(pattern, call)
            )
            last[index, call.plugin, call.name, call.agent, repr(_shape(call.args)), seen_by] = call
    return list(last.values())


def _shape(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _shape(item) for key, item in value.items()}
    return None
