"""Asks the judge and the simulated user, whose requests are no part of the agent's transcript."""

from collections.abc import Callable
from typing import Any

from agentbench.agents import CaseContext, ChannelService, drive
from agentbench.channels import Channel
from agentbench.errors import CaseError

Ask = Callable[[dict[str, Any]], str]


class SideModel:
    """Asks a model through a channel of its own. `who` names it in errors."""

    def __init__(self, who: str, model: str, context: CaseContext, channel: Channel) -> None:
        self._who, self._channel = who, channel
        self._service = ChannelService(self._channel, context.send, context.models(model))

    def ask(self, request: dict[str, Any]) -> str:
        self._channel.start_turn("")
        try:
            reply = drive(self._service.complete(request))
        except CaseError as error:
            kind = "outage" if error.kind in ("context", "crash") else error.kind  # it is not the agent's own
            raise CaseError(
                kind, f"{self._who}: {error.message}", hint=error.hint, detail=error.detail
            ) from None
        if not reply.text.strip() and reply.finish in ("length", "content_filter"):
            raise CaseError("outage", f"{self._who}: its answer is empty, and ended with `{reply.finish}`")
        return reply.text
