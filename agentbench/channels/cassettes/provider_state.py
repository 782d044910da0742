"""Tells whether a recording depends on something that the provider holds, and may have dropped since."""

from typing import Any

from agentbench.channels.endpoints import is_for_embeddings
from agentbench.channels.exchanges import Interaction
from agentbench.walking import mappings_in
from agentbench.wire import Request, format_of
from agentbench.wire.histories import has_stored_history

_HELD = ("container", "container_id", "background", "thread", "cachedContent", "previous_interaction_id")


def has_provider_state(interaction: Interaction) -> bool:
    response = interaction.response
    answer = [response.body, *(event.data for event in response.events or ())]
    return interaction.kind == "model" and (asks_for_state(interaction.request) or _names_state(answer))


def asks_for_state(request: Request) -> bool:
    """Say whether a request makes or names something that the provider holds."""
    if not (wire := format_of(request)):  # It may make or read a file, a thread or a conversation.
        return not is_for_embeddings(request)
    body = request.body
    return has_stored_history(body) or any(map(body.get, _HELD)) or _names_state(body.get(wire.HISTORY_KEY))


def _names_state(value: Any) -> bool:
    parts = list(mappings_in(value))
    # Reasoning that comes without its encrypted content can be sent back only by its id.
    reasoning = [part for part in parts if part.get("type") == "reasoning" and "id" in part]
    whole = {str(part["id"]) for part in reasoning if part.get("encrypted_content")}
    return any(str(part["id"]) not in whole for part in reasoning) or any(
        part.get("type") == "item_reference" or any(map(part.get, _HELD)) for part in parts
    )
