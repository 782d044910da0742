"""Whose code is running: a case's, the harness's own, or nobody's."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from agentbench.channels.channel import Refused, current, fail_running

own: ContextVar[bool] = ContextVar("agentbench_own_traffic", default=False)
exclusive_holds: list[None] = []  # one item for each open `intercepting(exclusive=True)`


@contextmanager
def own_traffic() -> Iterator[None]:
    """Let the harness itself connect, here and in the threads and tasks that start here.

    The block has no current channel. A case that starts inside it is guarded like any other.
    A generator must not yield inside the block, or its consumer would be unguarded too.
    """
    channel_token, own_token = current.set(None), own.set(True)
    try:
        yield
    finally:
        own.reset(own_token)
        current.reset(channel_token)


def watched() -> bool:
    """Whether this code's traffic is ours to decide on."""
    return current.get() is not None or (bool(exclusive_holds) and not own.get())


def refusal(what: str) -> Refused:
    """The error for a connection that may not be made, latched on the case if there is one."""
    if channel := current.get():
        return channel.refuse(what)
    fail_running(f"the offline guard refused {what}")
    return Refused(f"agentbench refused {what}: it belongs to no case")
