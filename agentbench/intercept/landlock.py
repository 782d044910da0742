"""Has Linux refuse the TCP connections that our hooks cannot see, such as those of native code."""

import os
import struct
import sys
from collections.abc import Iterable, Sequence
from urllib.parse import urlsplit

from agentbench.channels import Hosts
from agentbench.channels.routes import address, parse_entry
from agentbench.intercept.endpoint import share_port

# These are from <linux/landlock.h> and <linux/prctl.h>.
_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_ASK_VERSION, _RULE_NET_PORT, _CONNECT_TCP, _ALL_THREADS = 1, 2, 2, 8
_VERSION_WITH_TCP, _VERSION_WITH_ALL_THREADS = 4, 8
_SET_NO_NEW_PRIVS = 38

_OTLP_VARIABLES = [f"OTEL_EXPORTER_OTLP_{kind}ENDPOINT" for kind in ("", "TRACES_", "METRICS_", "LOGS_")]
_PROXY_VARIABLES = ["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "http_proxy", "https_proxy", "all_proxy"]

_is_confined = False


def confine(hosts: Sequence[Hosts], service_ports: Iterable[int] = ()) -> None:
    """Limit this process and its descendants to the TCP ports that an offline run needs, permanently.

    It does nothing without Landlock, or if an allowed host has no port, since Landlock goes by port alone.
    """
    global _is_confined
    allowed = [parse_entry(entry) for each in hosts for entry in each.allow if not _is_path(entry)]
    if _is_confined or sys.platform != "linux" or any(port is None for _, port in allowed):
        return
    _is_confined = True
    ports = {port for _, port in allowed if port} | {*service_ports} | _ports_in(_OTLP_VARIABLES)
    _restrict(ports | _ports_in(_PROXY_VARIABLES if allowed else ()))


def _is_path(entry: str) -> bool:
    return "/" in entry and "://" not in entry


def _ports_in(variables: Iterable[str]) -> set[int]:
    ports = set()
    for url in filter(None, map(os.environ.get, variables)):
        try:
            ports.add(address(url if urlsplit(url).netloc else f"http://{url}")[1])
        except ValueError:
            continue  # Nothing can connect to it.
    return ports


def _restrict(ports: set[int]) -> None:
    import ctypes

    libc = ctypes.CDLL(None)

    def call(function: str, *arguments: int | bytes | None) -> int:
        words = [ctypes.c_long(each) if isinstance(each, int) else each for each in arguments]
        return int(getattr(libc, function)(*words))

    version = call("syscall", _CREATE_RULESET, None, 0, _ASK_VERSION)
    handled = struct.pack("QQ", 0, _CONNECT_TCP)
    if version < _VERSION_WITH_TCP or (ruleset := call("syscall", _CREATE_RULESET, handled, 16, 0)) < 0:
        return
    for port in {*ports, share_port()}:
        call("syscall", _ADD_RULE, ruleset, _RULE_NET_PORT, struct.pack("QQ", _CONNECT_TCP, port), 0)
    call("prctl", _SET_NO_NEW_PRIVS, 1, 0, 0, 0)
    call("syscall", _RESTRICT_SELF, ruleset, _ALL_THREADS if version >= _VERSION_WITH_ALL_THREADS else 0)
    os.close(ruleset)
