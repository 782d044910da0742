"""Plays a stale cassette up to its first changed request, while the case is recorded again."""

from collections.abc import Sequence
from dataclasses import replace

from agentbench.channels.cassettes.matching import comparable
from agentbench.channels.cassettes.media import detached
from agentbench.channels.cassettes.provider_state import asks_for_state, has_provider_state
from agentbench.channels.cassettes.records import Cassette, Interaction, Kind
from agentbench.redaction import PLACEHOLDER
from agentbench.values import equal
from agentbench.wire import Request, Response


def can_continue(played: Sequence[Interaction], changed: Request | None) -> bool:
    """Tell whether a live request may follow these recordings, without a value that is dead by now."""
    return not (changed and asks_for_state(changed)) and all(
        each.kind == "model"
        and each.response.status < 300
        and not each.response.is_cancelled
        and not has_provider_state(each)
        and not PLACEHOLDER.search(repr((each.request.body, each.response)))
        for each in played
    )


class Prefix:
    """Answers only requests that equal a recorded one, and none after the first that does not.

    `volatile` does not count here, since an old answer may hold the old value of such a text.
    """

    def __init__(self, cassette: Cassette, indices: Sequence[int]) -> None:
        interactions = [each for index, each in enumerate(cassette.interactions) if index in indices]
        self._media = cassette.metadata.get("media")
        self._waiting = [(comparable(each.request, each.kind), each.response) for each in interactions]

    def play(self, request: Request, kind: Kind) -> Response | None:
        if self._media:
            request = replace(request, body=detached(request.body, {}, only=self._media))
        sent = comparable(request, kind) if self._waiting else None
        for index, (recorded, response) in enumerate(self._waiting):
            if equal(recorded, sent):
                del self._waiting[index]
                return response
        self._waiting.clear()
        return None
