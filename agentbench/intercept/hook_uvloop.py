"""Guards uvloop, which connects, looks names up and starts processes without Python's own modules."""

from types import ModuleType
from typing import Any

from agentbench.intercept import guard, hook_branches
from agentbench.intercept.children import guarded_environment
from agentbench.intercept.patching import Function, wrap
from agentbench.intercept.scope import watched


def install(uvloop: ModuleType) -> None:
    wrap(uvloop.Loop, "create_task", hook_branches.create_task)
    wrap(uvloop.Loop, "create_connection", _create_connection)
    wrap(uvloop.Loop, "create_unix_connection", _create_unix_connection)
    wrap(uvloop.Loop, "create_datagram_endpoint", _create_datagram_endpoint)
    wrap(uvloop.Loop, "sock_connect", _sock_connect)
    wrap(uvloop.Loop, "getaddrinfo", _getaddrinfo)
    wrap(uvloop.Loop, "subprocess_exec", _subprocess)
    wrap(uvloop.Loop, "subprocess_shell", _subprocess)


async def _create_connection(
    create: Function, loop: Any, protocol_factory: Any, host: Any = None, port: Any = None, **options: Any
) -> Any:
    if host is not None or port is not None:
        guard.check_connection(host or "localhost", port)
    return await create(loop, protocol_factory, host, port, **options)


async def _create_unix_connection(
    create: Function, loop: Any, protocol_factory: Any, path: Any = None, **options: Any
) -> Any:
    if path is not None:
        guard.check_unix_socket(path)
    return await create(loop, protocol_factory, path, **options)


async def _create_datagram_endpoint(
    create: Function,
    loop: Any,
    protocol_factory: Any,
    local_addr: Any = None,
    remote_addr: Any = None,
    **options: Any,
) -> Any:
    if isinstance(remote_addr, tuple):
        guard.check_connection(*remote_addr[:2])
    return await create(loop, protocol_factory, local_addr, remote_addr, **options)


async def _sock_connect(connect: Function, loop: Any, sock: Any, address: Any) -> Any:
    guard.check_address(sock, address)
    return await connect(loop, sock, address)


async def _getaddrinfo(getaddrinfo: Function, loop: Any, host: Any, port: Any, **options: Any) -> Any:
    guard.check_look_up(host, port)
    return guard.remember_addresses(host, await getaddrinfo(loop, host, port, **options))


async def _subprocess(start: Function, /, *args: Any, **options: Any) -> Any:
    if watched():
        options["env"] = guarded_environment(options.get("env"))
    return await start(*args, **options)
