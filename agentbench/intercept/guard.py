"""The backstop: sockets that a case opens by any way that we do not relay."""

import ipaddress
import os
import socket
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from types import ModuleType
from typing import Any
from urllib.parse import urlsplit

from agentbench.channels.channel import current
from agentbench.channels.routes import Hosts
from agentbench.intercept.patching import Function, wrap
from agentbench.intercept.scope import refusal, watched

_names_at: dict[str, set[str]] = {}  # an address → the names that were seen to resolve to it


def install(module: ModuleType) -> None:
    wrap(module, "getaddrinfo", _getaddrinfo)
    for name in ("gethostbyname", "gethostbyname_ex"):
        wrap(module, name, partial(_checked, _check_look_up))
    for name in ("gethostbyaddr", "getnameinfo"):
        wrap(module, name, partial(_checked, _check_reverse_look_up))
    for name in ("connect", "connect_ex", "sendto"):
        wrap(module.socket, name, partial(_checked, lambda sock, *args: _check_address(sock, *args[-1:])))
    if hasattr(module.socket, "sendmsg"):
        wrap(module.socket, "sendmsg", partial(_checked, lambda sock, *args: _check_address(sock, *args[3:])))


@cache
def install_audit_hook() -> None:
    """Catch what goes round the wrappers too.

    The hook cannot be removed, and it slows every audited operation, even `id()`: `deepcopy` takes twice as
    long. So it is only for a process that is all ours. Nor is it enough alone, since `connect` looks a name
    up before it is audited, and is never audited if the name is unknown.
    """
    sys.addaudithook(_audit)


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


def _checked(check: Callable[..., None], function: Function, /, *args: Any) -> Any:
    if watched():
        check(*args)
    return function(*args)


def _audit(event: str, args: tuple[Any, ...]) -> None:
    if event in _CHECKS and watched():
        _CHECKS[event](*args)


def _check_address(sock: Any, address: Any = None) -> None:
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


_CHECKS: dict[str, Callable[..., None]] = {
    "socket.connect": _check_address,
    "socket.sendto": _check_address,
    "socket.sendmsg": _check_address,
    "socket.getaddrinfo": _check_look_up,
    "socket.gethostbyname": _check_look_up,
    "socket.gethostbyaddr": _check_reverse_look_up,
    "socket.getnameinfo": _check_reverse_look_up,
}


def _getaddrinfo(getaddrinfo: Function, host: Any, port: Any, *args: Any, **kwargs: Any) -> Any:
    if not watched():
        return getaddrinfo(host, port, *args, **kwargs)
    _check_look_up(host, port)
    found = getaddrinfo(host, port, *args, **kwargs)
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
