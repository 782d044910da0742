"""Reads a provider's responses, and gives the events for their replies and for what could not be seen."""

from collections.abc import Iterator, Mapping

from agentbench.channels import endpoints, events, fake_server
from agentbench.channels.events import ConversationEvent, NotSeen
from agentbench.channels.exchanges import Exchange
from agentbench.channels.hosted_calls import HostedCalls
from agentbench.transcript import Call, Part
from agentbench.wire import Reply, Request, Response, ToolCall, chat
from agentbench.wire.responses_reading import background_id, is_pending, read_usage

_ALL: tuple[Part, ...] = ("calls", "usage", "text")
REJECTED = NotSeen(_ALL, "the server rejected a reply of the model, and did not pass it on")
UNFETCHED = NotSeen(_ALL, "the agent did not fetch a response that ran in the background")


class Replies:
    """Follows the replies of one conversation. `calls` is its transcript builder's."""

    def __init__(self, calls: Mapping[ToolCall, Call]) -> None:
        self.hosted = HostedCalls(calls)
        self._pending: dict[str, Exchange] = {}  # those that the provider answers in the background, by id

    def read(self, exchange: Exchange, response: Response) -> tuple[Exchange, Reply] | None:
        """Return the reply in a response, if it has one, and the exchange that asked for it.

        That is an earlier exchange if the reply was made in the background. Raises ModelError for a failure.
        """
        request = exchange.outgoing
        if not exchange.wire and response.status < 400:
            if endpoints.is_compaction(request) and isinstance(response.body, dict):
                return exchange, read_usage(response.body)
            fetched = endpoints.response_id(request) or ""
            if fetched not in self._pending or is_pending(response):
                return None
            exchange = self._pending.pop(fetched)
        elif is_pending(response) and (pending_id := background_id(request.body, response)):
            self._pending[pending_id] = exchange
            return None
        return exchange, (exchange.wire or chat).read_reply(response)

    def events_of(
        self, request: events.ModelRequest, reply: Reply, cost: float | None, seconds: float
    ) -> Iterator[ConversationEvent]:
        """Each event has to be reported before the next is taken, since the later ones name the calls."""
        if reply.tools:
            yield events.ToolsFound(reply.tools)
        stop = reply.stop or "done"
        yield events.ReplyReceived(request, self.hosted.without_repeats(reply), cost, stop, seconds)
        yield from self.hosted.outcomes(reply)
        for part in reply.unread:
            yield NotSeen(_ALL, f"the model's reply has {part}, which agentbench cannot read")
        if reply.has_unlisted_calls:
            yield NotSeen(
                ["calls"], "the model's reply cites a search that the provider does not list as a call"
            )

    @property
    def are_pending(self) -> bool:
        return bool(self._pending)


def unread(request: Request) -> NotSeen:
    reason = f"a model request to {endpoints.path_of(request)} could not be read"
    return NotSeen(_ALL, reason, "Check the reply or the state, or use an API that is read.")


def cancelled(request: Request, partial: Response) -> NotSeen:
    """The tokens are unknown. So is the rest, if the agent got a part or the provider runs tools."""
    may_have_acted = partial.events or fake_server.may_host_tools(request.body)
    return NotSeen(_ALL if may_have_acted else ["usage"], "the agent cancelled a model request")


def timed_out(request: Request) -> NotSeen:
    """The provider may have answered all the same, and run its own tools."""
    parts: tuple[Part, ...] = ("calls", "usage") if fake_server.may_host_tools(request.body) else ("usage",)
    return NotSeen(parts, "a model request timed out")
