"""Follows the calls that a provider runs itself. Their outcomes come in its replies."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from agentbench.channels import events
from agentbench.channels.events import ConversationEvent, Evidence
from agentbench.channels.sent_results import value_of
from agentbench.transcript import Call, Tool
from agentbench.wire import Reply, ToolCall, responses


class HostedCalls:
    """`calls` is the transcript builder's, which has a reply's calls once that reply has been reported."""

    def __init__(self, calls: Mapping[ToolCall, Call]) -> None:
        self._calls = calls
        self._open: dict[str, Call] = {}  # those without an outcome, by their ids on the wire

    def without_repeats(self, reply: Reply) -> Reply:
        """Leave out the calls that an earlier reply has asked for, and that have now been approved."""
        if not self._open:
            return reply
        return replace(reply, calls=[c for c in reply.calls if not (c.hosted and c.id in self._open)])

    def outcomes(self, reply: Reply) -> Iterator[ConversationEvent]:
        for asked in reply.calls:
            if asked.hosted and asked in self._calls:
                call = self._open[asked.id] = self._calls[asked]
                yield events.ToolsFound([Tool(call.name, call.plugin)])  # a server's tools may be unlisted
                if asked.needs_approval:
                    yield events.CallPaused(call)
        for result in reply.hosted_results:
            if result.id not in self._open:
                yield events.NotSeen(["calls"], "the provider sent the result of a call that was not seen")
                continue
            call, text = self._open.pop(result.id), result.content
            yield events.CallRan(call)
            if result.is_error:
                yield events.CallFailed(call, Evidence.ADAPTER, text)
            else:
                yield events.CallReturned(call, Evidence.ADAPTER, value_of(text), text)

    def declined_by(self, body: dict[str, Any]) -> Iterator[ConversationEvent]:
        for call_id in responses.declined(body) if self._open else ():
            if call := self._open.pop(call_id, None):
                yield events.CallDeclined(call)
