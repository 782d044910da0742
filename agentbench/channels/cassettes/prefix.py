"""Plays a stale cassette up to its first changed request, while the case is recorded again."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from agentbench.channels.cassettes.codec import Cassette
from agentbench.channels.cassettes.matching import Matcher, comparable
from agentbench.channels.cassettes.media import detached
from agentbench.channels.cassettes.provider_state import asks_for_state, has_provider_state
from agentbench.channels.exchanges import Interaction, Kind
from agentbench.redaction import PLACEHOLDER, Redactor
from agentbench.values import equal
from agentbench.wire import Request, Response


def can_continue(played: Sequence[Interaction], changed: Request | None) -> bool:
    """Say whether a live request may follow these recordings, without a value that is dead by now."""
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

    A request may differ in `volatile` text only if its answer does not repeat the old text.
    """

    def __init__(
        self, cassette: Cassette, indices: Sequence[int], volatile: Sequence[str], redactor: Redactor
    ) -> None:
        interactions = [each for index, each in enumerate(cassette.interactions) if index in indices]
        self._media = cassette.metadata.get("media")
        self._waiting = [(comparable(each.request, each.kind), each) for each in interactions]
        self._matcher = Matcher(volatile, redactor)

    def play(self, request: Request, kind: Kind) -> Response | None:
        if self._media:
            request = replace(request, body=detached(request.body, {}, only=self._media))
        sent = comparable(request, kind) if self._waiting else None
        for index, (recorded, old) in enumerate(self._waiting):
            if equal(recorded, sent) or (
                self._matcher.equal(recorded, sent) and not _may_quote(old, recorded, sent)
            ):
                del self._waiting[index]
                return replace(old.response, rank=None)  # It arrives at once now.
        self._waiting.clear()
        return None


def _may_quote(old: Interaction, recorded: Any, sent: Any) -> bool:
    """Say whether the answer has a word that only the recorded request had, such as an old id."""
    changes = Matcher((), Redactor({})).differences(recorded, sent)
    gone = {word for _, then, now in changes for word in _words(then) - _words(now)}
    if not (reply := old.reply()):
        return True
    said = repr((reply.text, reply.reasoning, [call.arguments for call in reply.calls])).casefold()
    return any(word in said for word in gone)


def _words(value: Any) -> set[str]:
    return set(re.findall(r"[^\W_]+", str(value).casefold()))
