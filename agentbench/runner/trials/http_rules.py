"""Turns a case's `http:` answers into rules for its channel."""

import json
from functools import partial
from urllib.parse import parse_qsl, unquote, urlsplit

from agentbench.channels import HttpRule
from agentbench.checks import matches
from agentbench.suite import HttpSpec
from agentbench.wire import Request, Response


def http_rule(spec: HttpSpec) -> HttpRule:
    headers, body = {name.lower(): value for name, value in spec.headers.items()}, spec.text
    if "json" in spec.written_keys:
        headers.setdefault("content-type", "application/json")
        body = json.dumps(spec.json)
    return HttpRule(partial(_fits, spec), Response(spec.status, body, headers))


def _fits(spec: HttpSpec, request: Request) -> bool:
    if (spec.method or request.method).upper() != request.method:
        return False
    if not isinstance(spec.url, str):
        return matches(spec.url, request.url)
    wanted, sent = _parts(spec.url), _parts(request.url)
    return wanted == sent if "?" in spec.url else wanted[:-1] == sent[:-1]


def _parts(url: str) -> tuple[object, ...]:
    """Split a URL so that its escaping and the order of its parameters do not count. The query is last."""
    parts = urlsplit(url)
    query = sorted(parse_qsl(parts.query, keep_blank_values=True), key=lambda pair: pair[0])
    return parts.scheme, parts.netloc.lower(), unquote(parts.path) or "/", query
