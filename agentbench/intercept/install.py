"""Turning interception on."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from agentbench.intercept.guard import install_audit_hook
from agentbench.intercept.patching import ImportWatcher, mend
from agentbench.intercept.scope import exclusive_holds

_INSTALLERS = {
    "socket": "guard:install",
    "threading": "threads:install_thread",
    "concurrent.futures.thread": "threads:install_executor",
    "multiprocessing.pool": "threads:install_pool",
    "queue": "queues:install",
    "asyncio.queues": "queues:install",
    "subprocess": "children:install_popen",
    "multiprocessing.process": "children:install_process",
    "os": "children:install_system",
    "http.client": "hook_http_client:install",
    "urllib3": "hook_urllib3:install",
    "httpcore": "hook_httpcore:install",
    "httpcore2": "hook_httpcore:install",
    "aiohttp": "hook_aiohttp:install",
}
_watcher = ImportWatcher(_INSTALLERS)
_lock = threading.Lock()


@contextmanager
def intercepting(*, exclusive: bool, audit: bool = True) -> Iterator[None]:
    """Send each case's traffic through its channel, and refuse its other connections.

    With `exclusive`, code that has no case is refused too, unless it is inside `own_traffic()`.
    The hooks outlast the block, because the thread of a case that timed out may do so as well.
    They do nothing to code that has no case. Only the hook that `audit` adds to `exclusive` slows it.
    """
    with _lock:
        _watcher.watch()
        mend()
        if exclusive and audit:
            install_audit_hook()
        if exclusive:
            exclusive_holds.append(None)
    try:
        yield
    finally:
        if exclusive:
            exclusive_holds.pop()
