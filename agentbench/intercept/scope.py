"""Knows which channel the process's traffic goes to, and which traffic is the harness's own."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING, ClassVar

from agentbench.channels import Channel, Hosts

if TYPE_CHECKING:
    from agentbench.intercept.endpoint import LoopbackEndpoint


class _ProcessState:
    channel: Channel | None = None
    hosts: Hosts | None = None  # what may be reached with no channel; None leaves that traffic alone
    parent: "LoopbackEndpoint | None" = None  # in a forked child, where its case runs
    is_live: bool = False  # whether SDKs may fetch their cloud credentials
    # For each open `own_traffic(threads=True)`, the background threads that it does not cover.
    open_to_threads: ClassVar[list[set[threading.Thread]]] = []


state = _ProcessState()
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
    Daemon threads that were running before, such as exporters, may not. Nor may any thread if the block
    itself runs in one that has no context, since its neighbours are then other tools.
    A generator must not yield inside the block, or its consumer would be unguarded too.
    """
    with ExitStack() as exits:
        if threads and not _is_bare_thread():
            background = {thread for thread in threading.enumerate() if thread.daemon}
            state.open_to_threads.append(background)
            exits.callback(state.open_to_threads.remove, background)
        exits.callback(own.reset, own.set(True))
        yield


def watched() -> bool:
    """Return whether the calling code's traffic is to be intercepted."""
    if (state.channel is None and state.hosts is None) or own.get():
        return False
    if state.open_to_threads and _is_bare_thread():
        return all(threading.current_thread() in background for background in state.open_to_threads)
    return True


def _is_bare_thread() -> bool:
    return own.get() is None and threading.current_thread() is not threading.main_thread()
