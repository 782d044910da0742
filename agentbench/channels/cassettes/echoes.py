"""Stores once the instructions that each answer of the Responses API repeats from its request."""

from dataclasses import replace
from typing import Any

from agentbench.channels.exchanges import Interaction
from agentbench.wire import Event

_KEY = "instructions"
_AS_SENT = {"$request": _KEY}


def without_echo(interaction: Interaction) -> Interaction:
    return _swapped(interaction, sent, _AS_SENT) if (sent := _sent(interaction)) else interaction


def with_echo(interaction: Interaction) -> Interaction:
    return _swapped(interaction, _AS_SENT, sent) if (sent := _sent(interaction)) else interaction


def _sent(interaction: Interaction) -> Any:
    body = interaction.request.body
    return body.get(_KEY) if interaction.kind == "model" and isinstance(body, dict) else None


def _swapped(interaction: Interaction, old: Any, new: Any) -> Interaction:
    def swap(data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        if "response" in data:  # An event holds the answer under this key.
            return data | {"response": swap(data["response"])}
        return data | {_KEY: new} if data.get(_KEY) == old else data

    answer = interaction.response
    events = answer.events and [Event(swap(event.data), event.name) for event in answer.events]
    return replace(interaction, response=replace(answer, body=swap(answer.body), events=events))
