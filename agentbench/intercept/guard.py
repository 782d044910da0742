"""Refuses the connections and look-ups that a case makes through Python's sockets."""

import ipaddress
import os
import socket
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from types import ModuleType
from typing import Any

from agentbench.channels.routes import Hosts, parse_entry
from agentbench.intercept.patching import Function, wrap
from agentbench.intercept.refusals import connection_refusal, refusal
from agentbench.intercept.scope import current_hosts, own, watched

_names_at: dict[str, set[str]] = {}  # an address → the names that were seen to resolve to it


def install(module: ModuleType) -> None:
    wrap(module, "getaddrinfo", _getaddrinfo)
    for name in ("gethostbyname", "gethostbyname_ex"):
        wrap(module, name, partial(_checked, check_look_up))
    for name in ("gethostbyaddr", "getnameinfo"):
        wrap(module, name, partial(_checked, _check_reverse_look_up))
    for name in ("connect", "connect_ex", "sendto"):
        wrap(module.socket, name, partial(_checked, lambda sock, *args: check_address(sock, *args[-1:])))
    if hasattr(module.socket, "sendmsg"):
        wrap(module.socket, "sendmsg", partial(_checked, lambda sock, *args: check_address(sock, *args[3:])))


def install_asyncio(base_events: ModuleType) -> None:
    wrap(base_events.BaseEventLoop, "getaddrinfo", _loop_getaddrinfo)


async def _loop_getaddrinfo(getaddrinfo: Function, loop: Any, host: Any, port: Any, **options: Any) -> Any:
    """Take the context along into asyncio's look-up thread, if the traffic is the harness's own."""
    if not own.get():
        return await getaddrinfo(loop, host, port, **options)
    import asyncio

    return await asyncio.to_thread(socket.getaddrinfo, host, port, **options)


def check_connection(host: Any, port: Any) -> None:
    """Raise Refused unless the calling code may connect there."""
    number = int(port) if str(port).isdigit() else port
    if watched() and not _allows(current_hosts(), _text(host), number):
        raise connection_refusal(_text(host), number)


def _allows(hosts: Hosts, host: str, port: int) -> bool:
    def by_any_name() -> bool:
        return any(hosts.allows(name, port) for name in (host, *_names_at.get(host, ())))

    if _address(host) and not by_any_name():  # it may have been looked up where we did not see
        for entry in hosts.allow:
            name = parse_entry(entry)[0]
            if name and "*" not in name and hosts.allows(name, port):
                with suppress(OSError):
                    socket.getaddrinfo(name, port)
    return by_any_name()


def _checked(check: Callable[..., None], function: Function, /, *args: Any) -> Any:
    check(*args)
    return function(*args)


def check_address(sock: Any, address: Any = None) -> None:
    if address is None or not watched() or _is_python_itself():  # A connected socket has no address.
        return
    if sock.family in (socket.AF_INET, socket.AF_INET6):
        check_connection(*address[:2])
    else:
        check_unix_socket(address)


def check_unix_socket(address: Any) -> None:
    path = os.fsdecode(bytes(address)) if isinstance(address, bytes | bytearray) else str(address)
    if watched() and path not in current_hosts().allow:
        raise refusal(f"a connection to the socket {path}")


def check_look_up(host: Any, port: Any = None) -> None:
    """Raise Refused for a look-up that would tell a name server of a host that is not allowed."""
    name = _text(host or "")
    if watched() and not _address(name) and not _is_this_machine(name):
        _check_name(name, port)


def _check_reverse_look_up(host: Any) -> None:
    name = _text(host[0] if isinstance(host, tuple) else host)
    if watched() and not _is_this_machine(name):
        _check_name(name, None)


def _check_name(name: str, port: Any) -> None:
    number = int(port) if str(port).isdigit() and int(port) else None
    if not current_hosts().allows(name, number):
        raise connection_refusal(name, number) if number else refusal(f"a look-up of {name}")


def _getaddrinfo(getaddrinfo: Function, host: Any, port: Any, *args: Any, **kwargs: Any) -> Any:
    check_look_up(host, port)
    return remember_addresses(host, getaddrinfo(host, port, *args, **kwargs))


def remember_addresses(host: Any, found: Any) -> Any:
    """Note what `getaddrinfo` found for a name, so that allowing the name allows its addresses."""
    for *_, address in found if watched() else ():
        _names_at.setdefault(address[0], set()).add(_text(host))
    return found


def _is_python_itself() -> bool:
    """Return whether Python is connecting to itself, for `multiprocessing` or a socket pair on Windows."""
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
