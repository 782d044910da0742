"""Checks the keys of an agent that has a `url`."""

import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from agentbench.specs import Flaw
from agentbench.templates import TemplateError, check_syntax, words_in

if TYPE_CHECKING:
    from agentbench.suite.agent_spec import AgentSpec

TEMPLATE_KEYS = ("url", "start", "request", "headers")  # These are filled in only when a case runs.

# `{{ port }}` is one of these. They lie above the ports that Linux hands out, so little else uses them.
SERVICE_PORTS = range(61_300, 61_428)

_LOOPBACK = r"http://(?:127\.0\.0\.1|localhost|\[::1\])"
_STARTED_URL = _LOOPBACK + r":(?:\{\{\s*port\s*\}\}|(?P<port>[1-9][0-9]{0,4}))(?:[/?].*)?"
_HEADER_NAME = r"[\w!#$%&'*+.^`|~-]+"


def ports_of(url: str) -> Sequence[int]:
    """Return the ports that a started service with this address may get. An unfit address has none."""
    if not (found := re.fullmatch(_STARTED_URL, url)):
        return []
    if not found["port"]:
        return SERVICE_PORTS
    return [port] if (port := int(found["port"])) < 2**16 else []


def service_flaws(spec: "AgentSpec") -> Iterator[Flaw]:
    for key in TEMPLATE_KEYS:
        try:
            check_syntax(getattr(spec, key))
        except TemplateError as error:
            yield Flaw((key,), error.message, error.hint)
            return
    yield from _address_flaws(spec, spec.url or "")
    for name in spec.headers:
        if not re.fullmatch(_HEADER_NAME, name, re.ASCII):
            yield Flaw(("headers", name), f"`{name}` cannot be the name of a header")
    if spec.protocol != "json":
        for key in sorted(spec.written_keys & {"request", "reply", "calls"}):
            yield Flaw((key,), f"`{key}` does not go with the protocol `{spec.protocol}`")
    elif words_in([spec.request, spec.url]).isdisjoint({"user", "content", "messages"}):
        hint = 'Write the JSON to post, such as `request: {message: "{{ user }}"}`, or name a `protocol`.'
        yield Flaw(("request",), "`request` must say where the user's message goes", hint)


def _address_flaws(spec: "AgentSpec", url: str) -> Iterator[Flaw]:
    if spec.start:
        if not ports_of(url):
            hint = "The service gets its port as `{{ port }}` in `start`, and in `PORT`. A number works too."
            yield Flaw(("url",), "with `start`, `url` must begin with http://127.0.0.1:{{ port }}/", hint)
    elif "port" in words_in(url):
        yield Flaw(("url",), "`{{ port }}` needs `start`", "Give the command that runs the service.")
    elif not url.startswith(("http://", "https://", "{{")):
        yield Flaw(("url",), "`url` must begin with http:// or https://")
    elif spec.restart:
        yield Flaw(("restart",), "`restart` needs `start`")
