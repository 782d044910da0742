"""Removes secrets and unlisted headers from interactions before they are written."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from copy import deepcopy
from dataclasses import replace
from hashlib import blake2b
from typing import Any

from agentbench.channels.exchanges import Interaction, Kind
from agentbench.redaction import PLACEHOLDER, Redactor
from agentbench.wire import Event, Request, Response, parse_arguments

# These choose what a server answers, and hold no secret.
_REQUEST_HEADERS = (
    r"accept|accept-language|content-type|prefer|range|if-match|if-none-match|soapaction|x-amz-target"
    r"|x-http-method-override|(.*-)?api-version|(accept|notion|stripe|x-ms)-version"
)
# These carry credentials, tracing or transport, or differ with each request or version of a library.
_IGNORED_HEADERS = (
    r"host|connection|keep-alive|te|expect|date|user-agent|accept-(encoding|charset)|content-(length|md5)"
    r"|transfer-encoding|baggage|b3|(proxy|x-b3|x-amz|amz-sdk|x-stainless|x-datadog|x-goog-api|x-ms-client)-.*"
    r"|.*(auth|key|token|secret|passw|cookie|session|signature|nonce|timestamp|trace|user-?agent).*"
    r"|.*(request|correlation|idempotency)-?id|.*-date"
)
_MODEL_HEADERS = r"content-type|location|retry-after|x-should-retry|x-amzn-errortype"
_RESPONSE_HEADERS = (
    rf"{_MODEL_HEADERS}|allow|content-(disposition|language|range)|etag|last-modified|link"
    r"|operation-location|x-(total(-count|-pages)?|(next-|per-)?page|next-cursor|ratelimit-(limit|remaining))"
)
_POSITIONS = ("index", "output_index", "content_index")


def scrub(interactions: list[Interaction], redactor: Redactor) -> list[Interaction]:
    """Return copies without secrets, and without the headers that a cassette does not keep."""
    # Fields go first, in all interactions: a secret may be seen before the field that gives it away.
    named, has_http = [], any(interaction.kind == "http" for interaction in interactions)
    for interaction in interactions:
        request, response, kind = interaction.request, interaction.response, interaction.kind
        named.append((scrub_request(request, kind, redactor), _scrub_fields(response, kind, redactor), kind))
        if has_http:
            exempt_arguments(interaction, redactor)
    return [
        Interaction(_redact_request(request, redactor), _redact_response(response, redactor), kind)
        for request, response, kind in named
    ]


def scrub_request(request: Request, kind: Kind, redactor: Redactor) -> Request:
    """Redact credential-named fields. A model's body and a stub's arguments are left as they are."""
    if kind == "stub":
        return request
    request = without_boundary(request)
    headers = kept_headers(redactor.headers(request.headers), kind)
    body = redactor.fields(request.body) if kind == "http" else request.body
    return Request(request.method, redactor.url(request.url), body, headers)


def exempt_arguments(interaction: Interaction, redactor: Redactor) -> None:
    """Tell the redactor that a model's arguments are no secrets, whatever field a tool sends them in."""
    for call in reply.calls if (reply := interaction.reply()) else ():
        with suppress(ValueError):
            redactor.spare(parse_arguments(call.arguments))


def kept_headers(headers: dict[str, str], kind: Kind) -> dict[str, str]:
    """Keep the listed headers. A tool's others become digests, since they may matter or be secret."""
    if kind != "http":
        return _listed(headers, "content-type")
    listed = _listed(headers, _REQUEST_HEADERS)
    others = sorted(headers.keys() - listed.keys() - _listed(headers, _IGNORED_HEADERS).keys())
    return listed | {name: _digest(headers[name]) for name in others}


def _digest(value: str) -> str:
    if found := PLACEHOLDER.search(value) or re.fullmatch(r"<digest:\w+>", value):
        return found[0]
    return f"<digest:{blake2b(ascii(value).encode(), digest_size=4).hexdigest()}>"


def without_boundary(request: Request) -> Request:
    """Give a multipart body a fixed boundary in place of its random one."""
    content_type, body = request.headers.get("content-type", ""), request.body
    found = re.match(r'(?i)(multipart/.*boundary=)"?([^";]+)"?', content_type)
    if not found or not isinstance(body, str | bytes):
        return request
    old, new = f"--{found[2]}", "--agentbench-boundary"
    body = body.replace(old, new) if isinstance(body, str) else body.replace(old.encode(), new.encode())
    return replace(request, body=body, headers=request.headers | {"content-type": found[1] + new[2:]})


def _listed(headers: dict[str, str], names: str) -> dict[str, str]:
    return {name: value for name, value in sorted(headers.items()) if re.fullmatch(names, name)}


def _scrub_fields(response: Response, kind: Kind, redactor: Redactor) -> Response:
    if kind != "http":
        return replace(response, headers=redactor.headers(_listed(response.headers, _MODEL_HEADERS)))
    headers = _listed(redactor.headers(response.headers), _RESPONSE_HEADERS)
    events = response.events and [Event(redactor.fields(event.data), event.name) for event in response.events]
    return replace(response, body=redactor.fields(response.body), headers=headers, events=events)


def _redact_request(request: Request, redactor: Redactor) -> Request:
    return Request(request.method, *redactor.data([request.url, request.body, request.headers]))


def _redact_response(response: Response, redactor: Redactor) -> Response:
    body, events, headers = response.body, response.events, redactor.data(response.headers)
    if events:
        chunks = _redact_chunks([event.data for event in events], redactor)
        events = [Event(chunk, event.name) for chunk, event in zip(chunks, events, strict=True)]
    elif isinstance(body, str) and re.search("ndjson|jsonl", headers.get("content-type", "")):
        body = _redact_lines(body, redactor)
    else:
        [body] = _redact_chunks([body], redactor)
    return replace(response, body=body, headers=headers, events=events)


def _redact_lines(body: str, redactor: Redactor) -> str:
    try:
        chunks = [json.loads(line) for line in body.split("\n") if line.strip()]
    except ValueError:
        return redactor.text(body)
    redacted = _redact_chunks(chunks, redactor)
    return body if redacted == chunks else "".join(json.dumps(chunk) + "\n" for chunk in redacted)


def _redact_chunks(chunks: list[Any], redactor: Redactor) -> list[Any]:
    """Redact a stream's chunks. Their texts at one place count as one, since a secret may span them."""
    redacted = deepcopy(chunks)
    places: defaultdict[Any, list[tuple[Any, Any]]] = defaultdict(list)
    for path, positions, holder, key in _texts(redacted, (), ()):
        places[path, positions].append((holder, key))  # parallel calls may be interleaved
        places[path, None].append((holder, key))  # some servers number their deltas badly, or not at all
    for _, slots in sorted(places.items(), key=lambda place: place[0][1] is None):
        pieces = redactor.pieces([holder[key] for holder, key in slots])
        for (holder, key), piece in zip(slots, pieces, strict=True):
            holder[key] = piece
    redacted = redactor.data(redacted)
    return chunks if repr(redacted) == repr(chunks) else _without_logprobs(redacted)


def _texts(value: Any, path: tuple[Any, ...], positions: tuple[str, ...]) -> Iterator[tuple[Any, ...]]:
    is_mapping = isinstance(value, dict)
    if is_mapping:
        positions += tuple(str(value[key]) for key in _POSITIONS if key in value)
    for key, item in value.items() if is_mapping else enumerate(value):
        inner = (*path, key) if is_mapping else path
        if isinstance(item, str):
            yield inner, positions, value, key
        elif isinstance(item, dict | list):
            yield from _texts(item, inner, positions)


def _without_logprobs(value: Any) -> Any:
    """Remove `logprobs`, which repeat the reply token by token, and so would repeat a secret."""
    if isinstance(value, dict):
        return {key: None if key == "logprobs" else _without_logprobs(item) for key, item in value.items()}
    return [_without_logprobs(item) for item in value] if isinstance(value, list) else value
