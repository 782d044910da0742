"""Turns interception on, for one case or for a whole process."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache, partial
from importlib import import_module
from types import ModuleType

from agentbench.channels import Channel, Hosts
from agentbench.intercept.endpoint import serve_children
from agentbench.intercept.imports import on_import, patch_missed_modules
from agentbench.intercept.patching import restore_hooks
from agentbench.intercept.scope import own, state

# For each module to patch, this names the function of this package that does it.
_INSTALLERS = {
    "socket": "guard:install",
    "asyncio.base_events": "guard:install_asyncio",
    "threading": "hook_branches:install_threading",
    "queue": "hook_branches:install_queue",
    "concurrent.futures": "hook_branches:install_futures",
    "concurrent.futures.thread": "hook_branches:install_pool",
    "asyncio": "hook_branches:install_asyncio",
    "subprocess": "children:install_popen",
    "multiprocessing.process": "children:install_process",
    "os": "children:install_os",
    "openai": "children:install_sdk",
    "anthropic": "children:install_sdk",
    "http.client": "hook_http_client:install",
    "urllib3": "hook_urllib3:install",
    "httpx": "hook_httpx:install_httpx",
    "httpx2": "hook_httpx:install_httpx",
    "httpcore": "hook_httpx:install_httpcore",
    "httpcore2": "hook_httpx:install_httpcore",
    "aiohttp": "hook_aiohttp:install",
    "botocore.auth": "clock:install_botocore",
    "botocore.credentials": "hook_credentials:install_botocore",
    "google.auth.transport.requests": "hook_credentials:install_google",
    "google.auth.transport._http_client": "hook_credentials:install_google",
    "google.genai": "hook_credentials:install_genai",
    "uvloop": "hook_uvloop:install",
    "curl_cffi": "hook_curl:install_curl_cffi",
    "pycurl": "hook_curl:install_pycurl",
    "grpc._channel": "hook_grpc:install",
    "grpc.aio._channel": "hook_grpc:install",
    "opentelemetry.exporter.otlp.proto.grpc.exporter": "hook_grpc:install_otlp",
}
_open_channels: list[Channel] = []  # Blocks in different tasks may end in any order.


@contextmanager
def routing(channel: Channel) -> Iterator[None]:
    """Send the traffic of every thread and task through `channel`, and refuse their other connections.

    The hooks outlast the block, but do nothing there unless `guard_process` was called.
    """
    _install_hooks()
    _open_channels.append(channel)
    state.channel, token = channel, own.set(False)
    try:
        serve_children()
        yield
    finally:
        _open_channels.remove(channel)
        state.channel = _open_channels[-1] if _open_channels else None
        with suppress(ValueError):  # The block was left open in a task that has ended.
            own.reset(token)


def guard_process(hosts: Hosts) -> None:
    """From now on, refuse all but `hosts.allow` while no case is running. This cannot be undone."""
    _install_hooks()
    state.hosts = Hosts(allow=hosts.allow)


def _install_hooks() -> None:
    """Install the hooks. A process that runs cases itself reports to no parent, even if it was forked."""
    state.parent = None
    _register_installers()
    patch_missed_modules()
    restore_hooks()


@cache
def _register_installers() -> None:
    for name, installer in _INSTALLERS.items():
        on_import(name, partial(_run_installer, installer))


def _run_installer(installer: str, module: ModuleType) -> None:
    file, function = installer.split(":")
    getattr(import_module(f"{__package__}.{file}"), function)(module)
