"""Guards the processes that a case starts, through their environment."""

import os
import re
import sys
import threading
from collections.abc import Mapping
from types import BuiltinFunctionType, ModuleType
from typing import Any

from agentbench import refs
from agentbench.channels import Hosts, events
from agentbench.intercept.endpoint import endpoint_for_child
from agentbench.intercept.keys import LIBRARY_SETTINGS, dummies_for
from agentbench.intercept.node import node_variables
from agentbench.intercept.patching import Function, wrap
from agentbench.intercept.scope import current_hosts, own_traffic, state, watched

_forking = threading.local()  # `parent` is what the child that this thread forks is to report to
_started: set[int] = set()  # the processes that the user's code has started, and that may still run
_PYTHON = r"python|\.py\b"  # in a command
_ENV = 10  # its position among Popen's arguments


def child_environment(base: Mapping[str, str], hosts: Hosts) -> dict[str, str]:
    """Return `base` with dummy keys, and with a proxy that lets through only what the channel does."""
    endpoint = endpoint_for_child()
    # NO_PROXY writes "*.example.com" as ".example.com", and has no schemes and no sockets.
    # In a case, allowed hosts go through the proxy too, which keeps model requests from reaching them.
    allowed = [] if state.channel else [entry.rpartition("//")[2].lstrip("*") for entry in hosts.allow]
    direct = ",".join([endpoint.authority, *(entry for entry in allowed if entry and "/" not in entry)])
    proxies = dict.fromkeys(("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"), endpoint.proxy_url)
    proxies["NO_PROXY"] = direct
    return {
        **base,
        **dummies_for(base),
        **LIBRARY_SETTINGS,
        **proxies,
        **{name.lower(): value for name, value in proxies.items()},
        **node_variables(base, hosts, endpoint),
    }


def install_popen(subprocess: ModuleType) -> None:
    wrap(subprocess.Popen, "__init__", _popen)


def install_os(module: ModuleType) -> None:
    wrap(module, "system", _system)
    if hasattr(module, "register_at_fork"):
        module.register_at_fork(before=_before_fork, after_in_child=_after_fork)


def install_process(process: ModuleType) -> None:
    wrap(process.BaseProcess, "start", _start_process)


def install_sdk(_sdk: ModuleType) -> None:
    """Read the platform's name now. The SDK's first request would start `uname` for it, in each worker."""
    import platform

    with own_traffic():
        platform.platform()


def _popen(init: Function, process: Any, *args: Any, **kwargs: Any) -> None:
    if watched() and len(args) > _ENV:
        args = (*args[:_ENV], guarded_environment(args[_ENV]), *args[_ENV + 1 :])
    elif watched():
        kwargs["env"] = guarded_environment(kwargs.get("env"))
    if re.search(_PYTHON, str(args[0] if args else kwargs.get("args"))):
        _report_python()
    init(process, *args, **kwargs)
    if watched() and not refs.is_ours(sys._getframe(2).f_code.co_filename):
        _started.add(process.pid)


def running_children() -> set[int]:
    """Return the ids of the user's child processes that have not ended."""
    _started.difference_update([pid for pid in _started.copy() if not _is_running(pid)])
    process = sys.modules.get("multiprocessing.process")
    return _started | {child.pid for child in (process.active_children() if process else ())}


def _is_running(pid: int) -> bool:
    """Return whether the child still runs, and leave its exit code for its owner to collect."""
    try:
        return hasattr(os, "waitid") and not os.waitid(os.P_PID, pid, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return False


def _report_python() -> None:
    if state.channel and watched():
        state.channel.report(events.PythonStarted())


def guarded_environment(env: Mapping[Any, Any] | None) -> dict[str, str]:
    base = os.environ if env is None else {os.fsdecode(name): os.fsdecode(env[name]) for name in env}
    return child_environment(base, current_hosts())


def _system(system: Function, command: Any) -> Any:
    if not watched() or not isinstance(system, BuiltinFunctionType):  # a mock must stay one
        return system(command)
    import subprocess

    code = subprocess.call(command, shell=True)
    if os.name == "nt":
        return code
    return code << 8 if code >= 0 else -code  # a wait status


def _before_fork() -> None:
    _report_python()
    _forking.parent = endpoint_for_child() if watched() else None


def _after_fork() -> None:
    """Make the child report to its parent, since its copy of the channel is one that nobody reads."""
    state.parent = _forking.parent


def _start_process(start: Function, process: Any) -> None:
    """Send the environment along with the pickled process, since `multiprocessing` takes none."""
    if watched():
        process._agentbench_environment = _Environment(guarded_environment(None))
    _report_python()
    start(process)


class _Environment:
    """Sets these variables in the process that unpickles it."""

    def __init__(self, variables: dict[str, str]) -> None:
        self._variables = variables

    def __reduce__(self) -> tuple[Function, tuple[dict[str, str]]]:
        return _adopt, (self._variables,)


def _adopt(variables: dict[str, str]) -> None:
    os.environ.update(variables)
