"""Which channel the process's traffic goes to, and which traffic is the harness's own."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from agentbench.channels import Channel, Hosts


@dataclass(slots=True)
class ProcessState:
    channel: Channel | None = None
    hosts: Hosts | None = None  # what may be reached with no channel; None leaves that traffic alone
    open_to_threads: int = 0  # how many `own_traffic(threads=True)` blocks are open


state = ProcessState()
# This is False in a case's own context, and None in a thread that was given no context.
own: ContextVar[bool | None] = ContextVar("agentbench_own_traffic", default=None)


def current_channel() -> Channel | None:
    """Return the channel of the case that this process is running, if there is one."""
    return state.channel


def current_hosts() -> Hosts:
    return state.channel.hosts if state.channel else state.hosts or Hosts()


@contextmanager
def own_traffic(*, threads: bool = False) -> Iterator[None]:
    """Let the harness itself connect, here and in the tasks that start here.

    With `threads`, threads that have no context may connect too, since the block may hand work to a pool.
    That does not hold if the block itself runs in such a thread, where its neighbours are other tools.
    A generator must not yield inside the block, or its consumer would be unguarded too.
    """
    opens = threads and not _is_bare_thread()
    token = own.set(True)
    state.open_to_threads += opens
    try:
        yield
    finally:
        state.open_to_threads -= opens
        own.reset(token)


def watched() -> bool:
    """Return whether the calling code's traffic is ours to decide on."""
    if (state.channel is None and state.hosts is None) or own.get():
        return False
    return not (state.open_to_threads and _is_bare_thread())


def _is_bare_thread() -> bool:
    return own.get() is None and threading.current_thread() is not threading.main_thread()
