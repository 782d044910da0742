"""Reads the `intended` key, which lists the mutations that a case allows on purpose."""

from typing import Annotated, Any, NamedTuple

from agentbench.errors import did_you_mean
from agentbench.specs import Flaw, FlawsError, ParsedBy, one_or_more
from agentbench.values import as_list

CALL_MUTATIONS = ("dropped", "repeated", "reordered", "early", "replaced", "added")
ARGUMENT_MUTATIONS = ("missing_argument", "other_type", "other_value", "swapped")
REPLY_MUTATIONS = ("empty_reply", "other_number")
MUTATIONS = (*CALL_MUTATIONS, *ARGUMENT_MUTATIONS, *REPLY_MUTATIONS)


class IntendedMutation(NamedTuple):
    mutation: str
    targets: tuple[str, ...] = ()  # Each is a `tool` or a `tool.argument`. Without any, all are meant.


def _intended_mutation(source: Any) -> IntendedMutation:
    name, targets = source, []
    if isinstance(source, dict) and len(source) == 1:
        [(name, value)] = source.items()
        targets = as_list(value) or [None]
    if not isinstance(name, str) or not all(isinstance(target, str) and target for target in targets):
        raise ValueError("an item of `intended` is `mutation`, `mutation: tool` or `mutation: tool.argument`")
    if name not in MUTATIONS:
        raise FlawsError([Flaw((), f"unknown mutation `{name}`", did_you_mean(name, MUTATIONS))])
    if targets and name in REPLY_MUTATIONS:
        raise ValueError(f"`{name}` changes the reply, so it takes no tool")
    return IntendedMutation(name, tuple(targets))


_TARGETED = {
    "type": "object",
    "properties": dict.fromkeys(CALL_MUTATIONS + ARGUMENT_MUTATIONS, one_or_more({"type": "string"})),
    "additionalProperties": False,
    "minProperties": 1,
    "maxProperties": 1,
}
_SCHEMA = {
    "anyOf": [{"enum": list(MUTATIONS)}, _TARGETED],
    "description": "A mutation that may pass: anywhere, for a `tool`, or for a `tool.argument`.",
}

Intended = list[Annotated[IntendedMutation, ParsedBy(_intended_mutation, _SCHEMA)]]
