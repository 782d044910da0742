"""Decides whether two requests are equal, and finds where they differ."""

import json
import marshal
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, unquote, urlsplit

from agentbench import patterns
from agentbench.channels.cassettes.scrubbing import kept_headers, without_boundary
from agentbench.channels.exchanges import Kind
from agentbench.errors import KeyPath
from agentbench.redaction import PLACEHOLDER, Redactor, is_credential
from agentbench.values import ABSENT
from agentbench.wire import Format, format_of
from agentbench.wire.records import Request
from agentbench.wire.urls import endpoint_of

_PROVIDER_PREFIX = r"^.*(?=/embeddings$)|^.*/(v\d\w*(/openai)?|deployments/[^/]+)(?=/)|^/openai(?=/)"
_TOOL_LISTS = ("tools", "functions", "functionDeclarations", "function_declarations")
_SECRET = "\1"
_SECRET_OR_WORD = re.compile(r'\x01|[^\s/&"\x01]*')  # a known secret, or a word such as `None`, or nothing


class Difference(NamedTuple):
    path: KeyPath
    recorded: Any
    sent: Any


def identical(one: Any, other: Any) -> bool:
    """Test quickly for equal values, types and key order. False may also mean "cannot tell"."""
    try:  # `==` alone takes true for 1; version 2 of marshal does not depend on objects' identities
        return bool(one == other) and marshal.dumps(one, 2) == marshal.dumps(other, 2)
    except ValueError:
        return False


def comparable(request: Request, kind: Kind) -> dict[str, Any]:
    """Return the parts of a request that replay compares, as one JSON value."""
    if kind == "stub":
        return {"stub": request.url.removeprefix("stub://"), "arguments": _as_json(request.body)}
    request = without_boundary(request)
    method, body = request.method.upper(), _as_json(request.body)
    if kind == "model":
        wire = format_of(request)
        return {"method": method, **endpoint(request.url, wire), "body": _canonical(body, wire)}
    url = urlsplit(request.url)
    path = unquote(re.sub("(?i)%2F", "%252F", url.path)) or "/"  # an escaped slash is not a slash
    query = _parameters(url.query)
    headers = kept_headers(request.headers, kind)
    media_type = headers.pop("content-type", "").partition(";")[0].strip().lower()
    if media_type == "application/x-www-form-urlencoded" and re.fullmatch(r"[^\s=]+=\S*", str(body)):
        body = _parameters(body)
    headers = {name: value for name, value in headers.items() if value not in ("*/*", "*")}
    if body is not None:
        headers["content-type"] = media_type
    host = url.netloc.rpartition("@")[2].lower().removesuffix(":443" if url.scheme == "https" else ":80")
    return {"method": method, "host": host, "path": path, "query": query, "headers": headers, "body": body}


def _canonical(body: Any, wire: Format | None) -> Any:
    """Return a model request's body without its ids for tracking, and with its sets sorted."""
    if not isinstance(body, dict):
        return body
    kept = {
        key: value if wire and key == wire.HISTORY_KEY else _with_sorted_sets(value, key)
        for key, value in body.items()
        if key not in ("user", "safety_identifier", "requestMetadata")
    }
    if isinstance(metadata := kept.pop("metadata", None), dict):
        metadata.pop("user_id", None)
    kept |= {"metadata": metadata} if metadata else {}
    return wire.canonical(kept) if wire else kept


def _with_sorted_sets(value: Any, key: str = "") -> Any:
    """Sort the tools, and the lists whose order means nothing in JSON Schema. Both often come from a set."""
    if isinstance(value, dict):
        return {name: _with_sorted_sets(item, name) for name, item in value.items()}
    if isinstance(value, list):
        if key in ("required", "enum", "type"):
            return sorted(value, key=repr)
        items = map(_with_sorted_sets, value)
        return sorted(items, key=_tool_name) if key in _TOOL_LISTS else list(items)
    return value


def _tool_name(tool: Any) -> str:
    match tool:
        case {"name": name} | {"function": {"name": name}} | {"toolSpec": {"name": name}}:
            return str(name)
    return ""


@lru_cache(maxsize=256)
def endpoint(url: str, wire: Format | None) -> dict[str, Any]:
    """Return what a model's URL asks for, without the parts that depend on who serves it."""
    parts = urlsplit(url)
    query = {
        name: value
        for name, value in _parameters(parts.query).items()
        if name not in ("api-version", "key", "code") and not is_credential(name, str(value), in_body=False)
    }
    path = endpoint_of(url).path if wire else re.sub(_PROVIDER_PREFIX, "", unquote(parts.path))
    return {"endpoint": path, "query": query}


def _as_json(body: Any) -> Any:
    if isinstance(body, bytes):
        body = body.decode(errors="surrogateescape")
    return (body or None) if isinstance(body, str) else json.loads(json.dumps(body, default=str))


def _parameters(query: str) -> dict[str, Any]:
    """Parse a query. The values of a repeated name keep their order, since it may have a meaning."""
    values: dict[str, list[str]] = {}
    for name, value in parse_qsl(query, keep_blank_values=True, errors="surrogateescape"):
        values.setdefault(name, []).append(value)
    return {name: items[0] if len(items) == 1 else items for name, items in values.items()}


class Matcher:
    """Compares by JSON types, apart from volatile text and what was redacted in the recording."""

    def __init__(self, volatile: Sequence[str], redactor: Redactor) -> None:
        self._volatile, self._redactor = volatile, redactor
        self._masked: dict[str, str] = {}  # every request repeats the texts of the one before

    def equal(self, recorded: Any, sent: Any) -> bool:
        return next(self.differences(recorded, sent), None) is None

    def differences(self, recorded: Any, sent: Any, path: KeyPath = ()) -> Iterator[Difference]:
        """Yield each difference. Two lists of unequal length count as one."""
        if isinstance(recorded, dict) and isinstance(sent, dict):
            if not identical(recorded, sent):
                yield from self._in_mappings(recorded, sent, path)
        elif isinstance(recorded, list) and isinstance(sent, list) and len(recorded) == len(sent):
            if not identical(recorded, sent):
                for index, (old, new) in enumerate(zip(recorded, sent, strict=True)):
                    yield from self.differences(old, new, (*path, index))
        elif not self._same(recorded, sent):
            yield Difference(path, recorded, sent)

    def mask(self, text: str) -> str:
        """Replace each volatile part of the text with a mark."""
        if (masked := self._masked.get(text)) is None:
            masked = text
            for pattern in self._volatile:
                masked = patterns.replace(pattern, "\0", masked)
            self._masked[text] = masked
        return masked

    def _in_mappings(self, recorded: Any, sent: Any, path: KeyPath) -> Iterator[Difference]:
        added = {key: value for key, value in sent.items() if key not in recorded}
        for key, value in recorded.items():
            if key not in sent and PLACEHOLDER.search(key):
                twin = next((new for new in added if self._same(key, new)), None)
                yield from self.differences(value, added.pop(twin, ABSENT), (*path, key))
            else:
                yield from self.differences(value, sent.get(key, ABSENT), (*path, key))
        yield from (Difference((*path, key), ABSENT, added[key]) for key in sorted(added))

    def _same(self, recorded: Any, sent: Any) -> bool:
        if not isinstance(recorded, str):
            both_nan = recorded != recorded and sent != sent
            return (recorded == sent or both_nan) and isinstance(recorded, bool) == isinstance(sent, bool)
        if recorded == sent or PLACEHOLDER.fullmatch(recorded):
            return True
        if not isinstance(sent, str):
            return False
        parts = PLACEHOLDER.split(recorded)
        if len(parts) > 1:
            sent = PLACEHOLDER.sub(_SECRET, self._redactor.text(sent))
        if _fits(parts, sent):
            return True
        # Volatile text may lie between the placeholders, or around one.
        between, around = [*map(self.mask, parts)], PLACEHOLDER.split(self.mask(recorded))
        return _fits(between, self.mask(sent)) or _fits(around, self.mask(sent))


def _fits(parts: list[str], text: str) -> bool:
    """Say whether the text consists of these parts, with at most a secret or a word between them."""
    if len(parts) == 1:
        return parts[0] == text
    at, end = len(parts[0]), len(text) - len(parts[-1])
    if at > end or not text.startswith(parts[0]) or not text.endswith(parts[-1]):
        return False
    for part in parts[1:-1]:
        if (found := text.find(part, at, end)) < 0 or not _SECRET_OR_WORD.fullmatch(text, at, found):
            return False
        at = found + len(part)
    return bool(_SECRET_OR_WORD.fullmatch(text, at, end))
