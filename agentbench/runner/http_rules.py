"""A case's `http:` answers, as the channel takes them."""

import json
from functools import partial

from agentbench.channels import HttpRule
from agentbench.checks import matches
from agentbench.suite import HttpSpec
from agentbench.wire import Request, Response


def http_rule(spec: HttpSpec) -> HttpRule:
    headers, body = {name.lower(): value for name, value in spec.headers.items()}, spec.text
    if "json_body" in spec.model_fields_set:
        headers.setdefault("content-type", "application/json")
        body = json.dumps(spec.json_body)
    return HttpRule(partial(_fits, spec), Response(spec.status, body, headers))


def _fits(spec: HttpSpec, request: Request) -> bool:
    """A plain URL without a query fits whatever query is sent."""
    url = request.url.partition("?")[0] if isinstance(spec.url, str) and "?" not in spec.url else request.url
    return (spec.method or request.method).upper() == request.method and matches(spec.url, url)
