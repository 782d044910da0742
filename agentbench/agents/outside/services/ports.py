"""Reserves a started service's port. Holding the UDP port of that number locks out other workers."""

import errno
import socket
from contextlib import ExitStack, suppress
from random import SystemRandom
from time import sleep
from urllib.parse import urlsplit

from agentbench.errors import CaseError
from agentbench.intercept import own_traffic
from agentbench.suite import AgentSpec
from agentbench.suite.service_spec import SERVICE_PORTS, ports_of


def fixed_port(spec: AgentSpec) -> int | None:
    ports = ports_of(spec.url or "")
    return ports[0] if len(ports) == 1 else None


def reserve_port(spec: AgentSpec, exits: ExitStack) -> int:
    if not (port := fixed_port(spec)):
        return _reserve_any(exits)
    _lock(port, exits)
    if is_listening(urlsplit(spec.url or "").hostname, port):  # The case would test that program instead.
        hint = "Stop it, or write `{{ port }}` for the number in `url` and `start`."
        raise CaseError("setup", f"another program is listening on port {port}", hint=hint)
    return port


def is_listening(host: str | None, port: int) -> bool:
    with suppress(OSError), own_traffic(), socket.create_connection((host, port)):
        return True
    return False


def _reserve_any(exits: ExitStack) -> int:
    for port in SystemRandom().sample(SERVICE_PORTS, len(SERVICE_PORTS)):
        with suppress(OSError), ExitStack() as held:
            held.enter_context(socket.socket(type=socket.SOCK_DGRAM)).bind(("127.0.0.1", port))
            socket.create_server(("127.0.0.1", port)).close()
            exits.push(held.pop_all())
            return port
    first, last = SERVICE_PORTS[0], SERVICE_PORTS[-1]
    raise CaseError("setup", f"no port from {first} to {last} is free for the service")


def _lock(port: int, exits: ExitStack) -> None:
    """Wait while another case has the port. The case's time-out ends the wait."""
    lock = exits.enter_context(socket.socket(type=socket.SOCK_DGRAM))
    while True:
        try:
            return lock.bind(("127.0.0.1", port))
        except OSError as error:
            if error.errno != errno.EADDRINUSE:
                raise CaseError("setup", f"port {port} cannot be used: {error.strerror}") from None
        sleep(0.02)
