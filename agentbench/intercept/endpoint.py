"""The loopback address at which a process's children reach it. Reserving it starts no server."""

import os
import socket
from base64 import b64encode
from threading import RLock
from typing import NamedTuple

from agentbench.intercept.scope import state

SHARED_PORT_VARIABLE = "AGENTBENCH_LOOPBACK_PORT"


class LoopbackEndpoint(NamedTuple):
    socket: socket.socket  # bound, and listening only once the server has started
    host: str
    port: int
    token: str  # a client of the proxy has to show it

    @property
    def authority(self) -> str:
        return f"{self.host}:{self.port}"

    @property
    def proxy_url(self) -> str:
        return f"http://agentbench:{self.token}@{self.authority}"

    @property
    def authorization(self) -> str:
        """The value of the `proxy-authorization` header that holds the token."""
        return "Basic " + b64encode(f"agentbench:{self.token}".encode()).decode()


_endpoints: dict[int, LoopbackEndpoint] = {}  # by process id, since a forked child needs its own
_with_children: set[int] = set()  # the processes that have given their endpoint to a child
_lock = RLock()
_shared_port = int(os.environ.get(SHARED_PORT_VARIABLE) or 0)


def own_endpoint() -> LoopbackEndpoint:
    pid = os.getpid()
    with _lock:
        if pid not in _endpoints:
            host = f"127.{1 + (pid >> 16)}.{pid >> 8 & 255}.{pid & 255}" if _shared_port else "127.0.0.1"
            bound = socket.socket()
            bound.bind((host, _shared_port))
            _endpoints[pid] = LoopbackEndpoint(bound, host, bound.getsockname()[1], os.urandom(16).hex())
        return _endpoints[pid]


def endpoint_for_child() -> LoopbackEndpoint:
    """Return the endpoint for a child. Its server starts now if a case is running, or with the next one."""
    if state.parent:
        return state.parent
    _with_children.add(os.getpid())
    serve_children()
    return own_endpoint()


def serve_children() -> None:
    if state.channel and os.getpid() in _with_children:
        from agentbench.intercept.server import loopback_server

        loopback_server()


def share_port() -> int:
    """Make this process's descendants use its port, each at an address of its own in 127/8. Linux only.

    Landlock goes by port, so a confined process has to know its descendants' port before they exist.
    """
    global _shared_port
    _shared_port = own_endpoint().port
    os.environ[SHARED_PORT_VARIABLE] = str(_shared_port)
    return _shared_port


def own_descriptors() -> set[int]:
    """Return the file descriptors that interception holds open. They are safe to inherit in a fork."""
    return {endpoint.socket.fileno() for endpoint in _endpoints.values()}
