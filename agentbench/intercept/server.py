"""Runs a process's one loopback server, which has the gateway's base URLs and is its children's proxy."""

import os
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from socketserver import BaseRequestHandler, BaseServer, ThreadingTCPServer
from typing import TYPE_CHECKING, Any

from agentbench.channels.channel import Channel
from agentbench.intercept.endpoint import LoopbackEndpoint, own_endpoint

if TYPE_CHECKING:
    from agentbench.intercept.gateway import Route


def _handler(*connection: Any) -> BaseRequestHandler:
    """Import the handler on first use, since most children never connect."""
    from agentbench.intercept.handler import Handler

    return Handler(*connection)


class LoopbackServer(ThreadingTCPServer):
    def __init__(self, endpoint: LoopbackEndpoint) -> None:
        BaseServer.__init__(self, (endpoint.host, endpoint.port), _handler)  # The socket is bound already.
        self.endpoint, self.socket = endpoint, endpoint.socket
        self.routes: dict[str, Route] = {}  # by token
        self.socket.listen(socket.SOMAXCONN)

    def process_request(self, request: Any, client_address: Any) -> None:
        serve, arguments = self.process_request_thread, (request, client_address)
        threading.Thread(target=serve, args=arguments, name="agentbench-request", daemon=True).start()

    @contextmanager
    def serving(self, route: "Route", suffix: str = "") -> Iterator[str]:
        """Yield a base URL that nobody can guess, and that works until the block ends."""
        token = os.urandom(16).hex() + suffix
        self.routes[token] = route
        try:
            yield f"http://{self.endpoint.authority}/{token}"
        finally:
            del self.routes[token]

    def reroute(self, old: Channel, new: Channel) -> None:
        """Point one channel's base URLs at another, for a process that outlives its case."""
        for token, route in list(self.routes.items()):
            if route.channel is old:
                self.routes[token] = replace(route, channel=new)


_servers: dict[int, LoopbackServer] = {}  # by process id, since a forked child lacks the serving thread
_lock = threading.Lock()


def loopback_server() -> LoopbackServer:
    """Return this process's server, which starts on first use."""
    with _lock:
        if os.getpid() not in _servers:
            server = _servers[os.getpid()] = LoopbackServer(own_endpoint())
            serve = server.serve_forever
            threading.Thread(target=serve, args=(None,), name="agentbench-gateway", daemon=True).start()
        return _servers[os.getpid()]
