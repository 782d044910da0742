"""Fills in a service's `url`, `headers` and `request`, and escapes each value for its place."""

import string
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

from agentbench.suite import AgentSpec
from agentbench.templates import Variables, render, render_text
from agentbench.wire import Request

_USUAL_HEADERS = {"content-type": "application/json", "accept": "application/json, text/event-stream"}


def fill_request(spec: AgentSpec, variables: Variables, body: Any, headers: Mapping[str, str]) -> Request:
    """Build a request with this body, or else with the suite's `request`. Raises TemplateError."""
    url = render_text(spec.url or "", variables, _in_url)
    own = {name.lower(): _header(render_text(value, variables)) for name, value in spec.headers.items()}
    body = render(spec.request, variables) if body is None else body
    return Request("POST", quote(url, safe=string.punctuation), body, {**_USUAL_HEADERS, **headers, **own})


def _in_url(value: str, before: str) -> str:
    """Escape a value, unless it is the start of the address or its host."""
    if not before:
        return value.strip()
    if value in (".", ".."):  # As a part of the path, it would lead elsewhere.
        return value.replace(".", "%2E")
    return quote(value, safe=":[]" if before.endswith("://") else "", errors="replace")


def _header(value: str) -> str:
    """Percent-encode what a header cannot hold: line breaks, other control characters, and all but ASCII."""
    return quote(value.strip(), safe=string.punctuation + " ", errors="replace")
