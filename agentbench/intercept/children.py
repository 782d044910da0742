"""Guards the processes that a case starts, through their environment."""

import os
import sys
import threading
from collections.abc import Mapping
from contextlib import ExitStack
from types import BuiltinFunctionType, ModuleType
from typing import Any, BinaryIO

from agentbench.channels import Hosts
from agentbench.intercept.endpoint import endpoint_for_child
from agentbench.intercept.keys import NO_TRACING, dummies_for
from agentbench.intercept.node import node_variables
from agentbench.intercept.patching import Function, wrap
from agentbench.intercept.scope import current_channel, current_hosts, state, watched

_forking = threading.local()  # `parent` is what the child that this thread forks is to report to
_POSITIONS = {"stdout": 4, "stderr": 5, "env": 10}  # among Popen's arguments


def child_environment(base: Mapping[str, str], hosts: Hosts) -> dict[str, str]:
    """Return `base` with dummy keys, and with a proxy that lets through only what the channel does."""
    endpoint = endpoint_for_child()
    # NO_PROXY writes "*.example.com" as ".example.com", and has no schemes and no sockets.
    allowed = [entry.rpartition("//")[2].lstrip("*") for entry in hosts.allow]
    direct = ",".join([endpoint.authority, *(entry for entry in allowed if entry and "/" not in entry)])
    proxies = dict.fromkeys(("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"), endpoint.proxy_url)
    proxies["NO_PROXY"] = direct
    return {
        **base,
        **dummies_for(base),
        **NO_TRACING,
        **proxies,
        **{name.lower(): value for name, value in proxies.items()},
        **node_variables(base, hosts, endpoint),
    }


def install_popen(subprocess: ModuleType) -> None:
    wrap(subprocess.Popen, "__init__", _popen)
    wrap(subprocess.Popen, "wait", _wait)


def install_os(module: ModuleType) -> None:
    wrap(module, "system", _system)
    if hasattr(module, "register_at_fork"):
        module.register_at_fork(before=_before_fork, after_in_child=_after_fork)


def install_process(process: ModuleType) -> None:
    wrap(process.BaseProcess, "start", _start_process)


def _popen(init: Function, process: Any, *args: Any, **kwargs: Any) -> None:
    if not watched():
        init(process, *args, **kwargs)
        return
    given = {name: args[at] if at < len(args) else kwargs.get(name) for name, at in _POSITIONS.items()}
    inherited = [name for name in ("stdout", "stderr") if given[name] in (None, sys.stdout, sys.stderr)]
    with ExitStack() as exits:
        given["env"] = guarded_environment(given["env"])
        if inherited and current_channel():
            given |= dict.fromkeys(inherited, exits.enter_context(_pipe_to_print(process)))
        by_position = {at: given.pop(name) for name, at in _POSITIONS.items() if at < len(args)}
        init(process, *(by_position.get(at, arg) for at, arg in enumerate(args)), **kwargs | given)


def _pipe_to_print(process: Any) -> BinaryIO:
    """What a child wrote straight to our terminal would miss both its case and the redactor."""
    (reading, writing), stream = os.pipe(), sys.stderr

    def copy() -> None:
        with os.fdopen(reading, errors="replace") as lines:
            stream.writelines(iter(lambda: lines.readline(1_000_000), ""))

    process._agentbench_copier = threading.Thread(target=copy, daemon=True)
    process._agentbench_copier.start()
    return os.fdopen(writing, "wb")


def _wait(wait: Function, process: Any, *args: Any, **kwargs: Any) -> Any:
    status = wait(process, *args, **kwargs)
    if copier := vars(process).pop("_agentbench_copier", None):
        copier.join(0.2)  # no longer, since a daemon that it left may hold the pipe
    return status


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
    _forking.parent = endpoint_for_child() if watched() else None


def _after_fork() -> None:
    """Make the child report to its parent, since its copy of the channel is one that nobody reads."""
    state.parent = _forking.parent


def _start_process(start: Function, process: Any) -> None:
    """Send the environment along with the pickled process, since `multiprocessing` takes none."""
    if watched():
        process._agentbench_environment = _Environment(guarded_environment(None))
    start(process)


class _Environment:
    """Becomes the environment of the process that unpickles it."""

    def __init__(self, variables: dict[str, str]) -> None:
        self._variables = variables

    def __reduce__(self) -> tuple[Function, tuple[dict[str, str]]]:
        return _adopt, (self._variables,)


def _adopt(variables: dict[str, str]) -> None:
    os.environ.update(variables)
