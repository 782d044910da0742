"""Describes what a call led to, coarsely. The search goes on from any call that led to something new."""

import re
from collections.abc import Sequence
from itertools import islice
from typing import Any

from agentbench.exploring.state import State, changes
from agentbench.transcript import Call
from agentbench.values import is_number
from agentbench.walking import leaves

_MOST_VALUES, _MOST_REPEATS = 12, 12
_VARYING = re.compile(r"""\S*[\d@]\S*|'[^']*'|"[^"]*"|`[^`]*`""")


def outcomes_of(call: Call, before: State, after: State, limits: Sequence[float]) -> list[str]:
    """Describe the call's result and each change of state, without ids. Numbers are placed among `limits`."""
    sent = sorted((value for _, value in leaves(call.args) if value and isinstance(value, str)), key=len)

    def rough(value: Any) -> str:
        if is_number(value):
            return "0" if value == 0 else f"above {sum(value > limit for limit in limits)}"
        text = str(value)[:200]
        for own in reversed(sent):
            text = re.sub(rf"(?<!\w){re.escape(own)}(?!\w)", "0", text) if own in text else text
        return _VARYING.sub("_", text)[:60]

    def place(path: Any) -> str:
        return ".".join(rough(str(key)) for key in path)

    if call.error is not None:
        outcomes = [rough(call.error) if call.trace else "rejected"]
    else:
        outcomes = [
            f"{place(path)}={rough(value)}" for path, value in islice(leaves(call.result), _MOST_VALUES)
        ]
    for path, old, new in islice(changes(before, after), _MOST_VALUES):
        rises = is_number(old) and is_number(new) and new > old
        outcomes.append(f"{place(path)}: {rough(old)} to {rough(new)} {rises}")
    return [f"{call.name} {outcome}" for outcome in outcomes]


def contexts_of(call: Call, earlier: Sequence[Call], change: str) -> list[str]:
    """Describe what came before a call that went through. `earlier` are those that did too.

    `change` describes how it changed the state, and is empty if it did not.
    """
    repeats = sum(other.name == call.name for other in earlier)
    contexts = [f"{min(repeats, _MOST_REPEATS if change else 1)} repeats"]
    contexts += [f"after {other.name} {_shares_a_value(call, other)}" for other in earlier[-3:]]
    if change and len(earlier) < 5:
        contexts.append(f"after {[other.name for other in earlier]}")
        contexts.append(f"{change} after {sorted({other.name for other in earlier})}")
    return [f"{call.name} {context}" for context in contexts]


def _shares_a_value(call: Call, other: Call) -> bool:
    theirs = [value for _, value in islice(leaves([other.args, other.result]), 4 * _MOST_VALUES)]
    return any(value in theirs for _, value in leaves(call.args))
