"""The backstop: sockets that a case opens by any way that we do not relay."""

import ipaddress
import os
import socket
import sys
from collections.abc import Callable
from contextlib import suppress
from types import ModuleType
from typing import Any
from urllib.parse import urlsplit

from agentbench.channels.channel import current
from agentbench.channels.entrances.patching import Function, wrap
from agentbench.channels.entrances.scope import refusal, watched
from agentbench.channels.routes import Hosts

_names_at: dict[str, set[str]] = {}  # an address → the names that were seen to resolve to it


def install(module: ModuleType) -> None:
    sys.addaudithook(_audit)
    wrap(module, "getaddrinfo", _getaddrinfo)
    for method in ("connect", "connect_ex", "sendto"):
        wrap(module.socket, method, _before_look_up)


def check_connection(host: str, port: int) -> None:
    """Raise unless this code may connect there."""
    if not watched():
        return
    channel = current.get()
    if channel is None or not _allows(channel.hosts, host, port):
        raise refusal(f"a connection to {f'[{host}]' if ':' in host else host}:{port}")


def _allows(hosts: Hosts, host: str, port: int) -> bool:
    def by_any_name() -> bool:
        return any(hosts.allows(name, port) for name in (host, *_names_at.get(host, ())))

    if _address(host) and not by_any_name():  # it may have been looked up where we did not see
        for entry in hosts.allow:
            name = urlsplit(f"//{entry.rpartition('//')[2]}").hostname
            if name and "*" not in name and hosts.allows(name, port):
                with suppress(OSError):
                    socket.getaddrinfo(name, port)
    return by_any_name()


def _audit(event: str, args: tuple[Any, ...]) -> None:
    # Called for every audited operation of the process, for good, so it must cost next to nothing.
    if event in _CHECKS and watched():
        _CHECKS[event](*args)


def _check_address(sock: Any, address: Any) -> None:
    if address is None or _is_plumbing():  # None: a connected socket
        return
    if sock.family in (socket.AF_INET, socket.AF_INET6):
        check_connection(_text(address[0]), address[1])
        return
    path = os.fsdecode(bytes(address)) if isinstance(address, bytes | bytearray) else str(address)
    channel = current.get()
    if channel is None or path not in channel.hosts.allow:
        raise refusal(f"a connection to the socket {path}")


def _check_look_up(host: Any, port: Any = None, *_: Any) -> None:
    """A name that is looked up goes to a name server. An address or this machine's name tells nothing."""
    name = _text(host or "")
    if not _address(name) and not _is_this_machine(name):
        _check_name(name, port)


def _check_reverse_look_up(host: Any) -> None:
    name = _text(host[0] if isinstance(host, tuple) else host)
    if not _is_this_machine(name):
        _check_name(name, None)


def _check_name(name: str, port: Any) -> None:
    channel = current.get()
    number = int(port) if str(port).isdigit() and int(port) else None
    if channel is None or not channel.hosts.allows(name, number):
        raise refusal(f"a connection to {name}:{number}" if number else f"a look-up of {name}")


def _check_http_send(connection: Any, data: object) -> None:
    """http.client's lower-level calls may find a connection that is open already."""
    if connection.sock.family in (socket.AF_INET, socket.AF_INET6):
        check_connection(
            connection._tunnel_host or connection.host, connection._tunnel_port or connection.port
        )


_CHECKS: dict[str, Callable[..., None]] = {
    "socket.connect": _check_address,
    "socket.sendto": _check_address,
    "socket.sendmsg": _check_address,
    "socket.getaddrinfo": _check_look_up,
    "socket.gethostbyname": _check_look_up,
    "socket.gethostbyaddr": _check_reverse_look_up,
    "socket.getnameinfo": _check_reverse_look_up,
    "http.client.send": _check_http_send,
}


def _before_look_up(method: Function, sock: socket.socket, *args: Any) -> Any:
    """Given a name, these methods look it up before they are audited, and never are if it is unknown."""
    if (
        watched()
        and args
        and isinstance(args[-1], tuple)
        and sock.family in (socket.AF_INET, socket.AF_INET6)
    ):
        _check_look_up(*args[-1])
    return method(sock, *args)


def _getaddrinfo(getaddrinfo: Function, host: Any, *args: Any, **kwargs: Any) -> Any:
    found = getaddrinfo(host, *args, **kwargs)
    if host and watched():
        for *_, address in found:
            _names_at.setdefault(address[0], set()).add(_text(host))
    return found


def _is_plumbing() -> bool:
    """Whether the interpreter is connecting to itself: for `multiprocessing`, or a socket pair on Windows."""
    frame: Any = sys._getframe(1)
    while frame and frame.f_globals.get("__package__") == __package__:
        frame = frame.f_back
    module = frame.f_globals.get("__name__", "") if frame else ""
    if module == "socket":
        return bool(frame.f_code.co_name.endswith("socketpair"))
    return bool(module.startswith("multiprocessing.") and frame.f_locals.get("family") != "AF_INET")


def _is_this_machine(name: str) -> bool:
    if address := _address(name):
        return address.is_loopback or address.is_unspecified
    return name.lower() in ("", "localhost", socket.gethostname().lower())


def _address(name: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    with suppress(ValueError):
        return ipaddress.ip_address(name)
    return None


def _text(host: Any) -> str:
    return host.decode(errors="replace") if isinstance(host, bytes | bytearray) else str(host)
