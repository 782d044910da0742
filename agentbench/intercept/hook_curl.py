"""Guards libcurl (curl_cffi and pycurl), by pointing each transfer at the proxy of child processes."""

from types import ModuleType
from typing import Any

from agentbench.channels.routes import parse_entry
from agentbench.intercept.endpoint import endpoint_for_child
from agentbench.intercept.patching import Function, wrap
from agentbench.intercept.scope import current_hosts, state, watched

_CURLOPT_PROXY, _CURLOPT_NOPROXY = 10004, 10177


def install_curl_cffi(module: ModuleType) -> None:
    wrap(module.Curl, "perform", _perform)
    wrap(module.AsyncCurl, "add_handle", _add_handle)


def install_pycurl(module: Any) -> None:
    """Replace pycurl's classes by subclasses, since a native class cannot be patched."""
    for name in ("Curl", "CurlMulti"):
        setattr(module, name, type(name, (getattr(module, name),), {"__module__": module.__name__}))
    for name in filter(lambda name: name.startswith("perform"), dir(module.Curl)):
        wrap(module.Curl, name, _perform)
    wrap(module.CurlMulti, "add_handle", _add_handle)


def _perform(perform: Function, curl: Any, /, *args: Any, **kwargs: Any) -> Any:
    _set_proxy(curl)
    return perform(curl, *args, **kwargs)


def _add_handle(add: Function, multi: Any, curl: Any, /, *args: Any, **kwargs: Any) -> Any:
    _set_proxy(curl)
    return add(multi, curl, *args, **kwargs)


def _set_proxy(curl: Any) -> None:
    if watched():
        # With no case the proxy may not be running, so allowed hosts are reached directly.
        direct = [] if state.channel else current_hosts().allow
        curl.setopt(_CURLOPT_PROXY, endpoint_for_child().proxy_url)
        curl.setopt(_CURLOPT_NOPROXY, ",".join(parse_entry(entry)[0].lstrip("*") for entry in direct))
        curl._agentbench_is_proxied = True
    elif vars(curl).pop("_agentbench_is_proxied", False):  # The handle has outlived its case.
        curl.setopt(_CURLOPT_PROXY, "")
