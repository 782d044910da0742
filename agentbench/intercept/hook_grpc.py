"""Guards the calls of gRPC's Python client, whose native code opens its own sockets."""

import re
from types import ModuleType
from typing import Any

from agentbench.channels.routes import parse_entry
from agentbench.intercept import guard
from agentbench.intercept.patching import Function, wrap
from agentbench.intercept.scope import current_hosts, watched

_TARGET = "_agentbench_target"  # on a channel, and on each method that is made from it


def install(channels: ModuleType) -> None:
    """Patch `grpc._channel` or `grpc.aio._channel`."""
    wrap(channels.Channel, "__init__", _new_channel)
    for name in ("unary_unary", "unary_stream", "stream_unary", "stream_stream"):
        wrap(channels.Channel, name, _new_method)
    for name, kind in vars(channels).items():
        for way in ("__call__", "with_call", "future"):
            if name.endswith("MultiCallable") and way in vars(kind):
                wrap(kind, way, _call)


def install_otlp(exporter: ModuleType) -> None:
    wrap(exporter.OTLPExporterMixin, "_export", _export)


def _new_channel(init: Function, channel: Any, target: str, *args: Any, **kwargs: Any) -> None:
    setattr(channel, _TARGET, target)
    init(channel, target, *args, **kwargs)


def _new_method(make: Function, channel: Any, /, *args: Any, **kwargs: Any) -> Any:
    method = make(channel, *args, **kwargs)
    setattr(method, _TARGET, getattr(channel, _TARGET, None))
    return method


def _call(call: Function, method: Any, /, *args: Any, **kwargs: Any) -> Any:
    # A synchronous method knows its target, even if its channel is older than these hooks.
    if watched() and (target := getattr(method, _TARGET, None) or getattr(method, "_target", b"").decode()):
        if target.startswith("unix:"):
            guard.check_unix_socket(re.sub("^unix:(//)?", "", target))
        else:
            guard.check_connection(*_address(target))
    return call(method, *args, **kwargs)


def _export(export: Function, exporter: Any, /, *args: Any, **kwargs: Any) -> Any:
    """Drop OpenTelemetry's export, and report success so that it is not retried."""
    if watched() and not current_hosts().allows(*_address(exporter._endpoint)):
        return exporter._result.SUCCESS
    return export(exporter, *args, **kwargs)


def _address(target: str) -> tuple[str, int]:
    """Read a target such as `host:port`, `dns:///host` or `ipv4:address:port,address:port`."""
    host, port = parse_entry(re.sub(r"^(dns|ipv4|ipv6):", "", target).rpartition("/")[2].partition(",")[0])
    return host, port or 443
