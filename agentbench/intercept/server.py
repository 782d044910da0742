"""The one loopback server of a process: the gateway's base URLs, and the proxy of child processes."""

import os
import secrets
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import Context
from dataclasses import dataclass, field
from socketserver import ThreadingTCPServer
from weakref import WeakKeyDictionary, WeakValueDictionary

from agentbench.channels.channel import Channel


@dataclass(frozen=True, slots=True)
class Route:
    """What one base URL of the gateway stands for."""

    channel: Channel
    base_url: str
    keys: dict[str, str] = field(repr=False)  # the real key for each header; it goes to `base_url` alone


class LoopbackServer(ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = socket.SOMAXCONN

    def __init__(self) -> None:
        from agentbench.intercept.handler import Handler

        super().__init__(("127.0.0.1", 0), Handler)
        self.authority = f"127.0.0.1:{self.server_address[1]}"
        self.routes: dict[str, Route] = {}  # by token
        self.proxied: WeakValueDictionary[str, Channel] = WeakValueDictionary()  # by token
        self._proxy_tokens: WeakKeyDictionary[Channel, str] = WeakKeyDictionary()

    @contextmanager
    def serving(self, route: Route) -> Iterator[str]:
        """A base URL that nobody can guess, and that works until the block ends."""
        token = secrets.token_hex(16)
        self.routes[token] = route
        try:
            yield f"http://{self.authority}/{token}"
        finally:
            del self.routes[token]

    def proxy_url(self, channel: Channel | None) -> str:
        """The proxy's URL, whose password tells us the case."""
        if channel is None:
            return f"http://{self.authority}"
        token = self._proxy_tokens.setdefault(channel, secrets.token_hex(16))
        self.proxied[token] = channel
        return f"http://agentbench:{token}@{self.authority}"


_servers: dict[int, LoopbackServer] = {}  # by process id, since a forked child lacks the serving thread
_lock = threading.Lock()


def loopback_server() -> LoopbackServer:
    with _lock:
        if os.getpid() not in _servers:
            server = _servers[os.getpid()] = LoopbackServer()
            thread = threading.Thread(
                target=server.serve_forever, args=(None,), name="agentbench-gateway", daemon=True
            )
            Context().run(thread.start)  # it must not belong to the case that first needed it
        return _servers[os.getpid()]
