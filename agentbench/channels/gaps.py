"""The events that say what could not be seen of a model's reply, and why."""

from agentbench.channels import endpoints
from agentbench.channels.events import NotSeen
from agentbench.channels.hosted_calls import may_host_tools
from agentbench.transcript import TranscriptPart
from agentbench.wire import Request, Response

_ALL: tuple[TranscriptPart, ...] = ("calls", "usage", "text")
REJECTED = NotSeen(_ALL, "the server rejected a reply of the model, and did not pass it on")
UNFETCHED = NotSeen(_ALL, "the agent did not fetch a response that ran in the background")
UNLISTED = NotSeen(["calls"], "the model's reply cites a search that the provider does not list as a call")


def unread_request(request: Request) -> NotSeen:
    reason = f"a model request to {endpoints.path_of(request)} could not be read"
    return NotSeen(_ALL, reason, "Check the reply or the state, or use an API that is read.")


def unread_part(part: str) -> NotSeen:
    return NotSeen(_ALL, f"the model's reply has {part}, which agentbench cannot read")


def cancelled(request: Request, partial: Response) -> NotSeen:
    """Mark the usage as unknown, and the rest too if the agent got a part or the provider runs tools."""
    may_have_acted = partial.events or may_host_tools(request.body)
    return NotSeen(_ALL if may_have_acted else ["usage"], "the agent cancelled a model request")


def timed_out(request: Request) -> NotSeen:
    """Mark the usage as unknown, and the calls too if the provider may have run tools all the same."""
    parts: tuple[TranscriptPart, ...] = ("calls", "usage") if may_host_tools(request.body) else ("usage",)
    return NotSeen(parts, "a model request timed out")
