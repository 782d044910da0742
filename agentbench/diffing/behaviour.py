"""Reads from a cassette what its agent did and said, without ids, times or usage."""

import json
from typing import NamedTuple

from agentbench.channels import Interaction
from agentbench.channels.cassettes import Cassette
from agentbench.wire import Reply, arguments_of

_canonical = json.JSONEncoder(ensure_ascii=False, sort_keys=True, default=repr).encode


class Action(NamedTuple):
    """A call that the model asked for."""

    turn: int  # It counts from 1. Each reply without a call ends a turn.
    name: str
    args: str  # This is JSON with sorted keys.


class Behaviour(NamedTuple):
    """What the model called and said in one trial."""

    calls: tuple[Action, ...]
    texts: tuple[str, ...]


def behaviour_of(cassette: Cassette) -> Behaviour:
    calls: list[Action] = []
    texts, turn = [], 1
    replies = list(filter(None, map(_reply, cassette.interactions)))
    for reply in replies:
        # The order of parallel calls has no meaning.
        calls += sorted(
            Action(turn, call.name, _canonical(arguments_of(call.arguments))) for call in reply.calls
        )
        texts += [reply.text] * bool(reply.text) + [f"(stop: {reply.stop})"] * bool(reply.stop)
        turn += all(call.hosted for call in reply.calls)
    if not replies:  # Without a model's replies, as for a remote service, any change may be one of calls.
        calls = [_exchange(interaction) for interaction in cassette.interactions]
    return Behaviour(tuple(calls), tuple(texts))


def _reply(interaction: Interaction) -> Reply | None:
    if not interaction.wire:
        return None
    return interaction.reply() or Reply(f"(no reply: HTTP {interaction.response.status})")


def _exchange(interaction: Interaction) -> Action:
    request, response = interaction.request, interaction.response
    answer = response.body if response.events is None else [event.data for event in response.events]
    return Action(1, f"{request.method} {request.url}", _canonical({"sent": request.body, "answer": answer}))
