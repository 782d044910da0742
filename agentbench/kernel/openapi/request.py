"""Builds the HTTP request for a call."""

import json
import re
from collections.abc import Mapping
from hashlib import sha256
from typing import Any
from urllib.parse import quote, unquote

from agentbench.kernel.openapi import styles
from agentbench.kernel.openapi.arguments import BodyField, Keys, assemble, has_fallback
from agentbench.kernel.openapi.client import ApiRequest, RequestError
from agentbench.kernel.openapi.operations import Operation
from agentbench.kernel.openapi.parameters import FORM, MULTIPART, PLACEHOLDER, Body, Parameter, Style, is_json
from agentbench.kernel.openapi.urls import Query

Given = list[tuple[Parameter, Any]]


def build_request(operation: Operation, server: str, fixed: Query, values: Mapping[str, Any]) -> ApiRequest:
    given: dict[str, Given] = {"path": [], "query": [], "header": [], "cookie": []}
    fields: dict[Keys, Any] = {}
    for name, argument in operation.arguments.items():
        if isinstance(argument, BodyField):
            fields |= {argument.keys: values[name]} if name in values else {}
        elif name in values or has_fallback(argument):
            given[argument.place].append((argument, values.get(name, argument.schema.get("default"))))
    # The tool's schema lets a further argument through only where the body takes further keys.
    fields = {(name,): value for name, value in values.items() if name not in operation.arguments} | fields

    url = server.rstrip("/") + _path(operation.path, given["path"])
    # The keys of an object become names in the query, and must not stand in for the fixed ones.
    pairs = [f"{name}={text}" for name, text in _pairs(given["query"]) if unquote(name) not in fixed]
    if query := "&".join([*fixed.values(), *pairs]):
        url += f"?{query}"
    headers = {p.name: styles.in_header(value, p.style) for p, value in given["header"] if value is not None}
    if cookies := _pairs(given["cookie"]):
        headers["Cookie"] = "; ".join(map("=".join, cookies))
    content = None
    if (body := operation.body) and (fields or body.required):
        headers["Content-Type"], content = _encode(body, assemble(body, fields))
    return ApiRequest(operation.method, url, headers, content)


def _path(template: str, given: Given) -> str:
    texts = {p.name: styles.in_path(p.name, value, p.style) for p, value in given if value is not None}
    segments = []
    for segment in template.split("/"):
        parts = PLACEHOLDER.split(segment)  # literal text and names, in turn
        text = "".join(
            texts.get(part, "") if index % 2 else quote(part, safe="%:@!$&'()*+,;=")
            for index, part in enumerate(parts)
        )
        if len(parts) > 1 and text in ("", ".", ".."):  # even escaped, these would lead to another path
            raise RequestError(f"`{parts[1]}` is part of the URL's path, so it cannot be {text or 'empty'}")
        segments.append(text)
    return "/".join(segments)


def _pairs(given: Given) -> list[tuple[str, str]]:
    return [pair for p, value in given for pair in styles.in_query(p.name, value, p.style)]


def _encode(body: Body, content: Any) -> tuple[str, bytes]:
    if is_json(body.media_type):
        return body.media_type, json.dumps(content, ensure_ascii=False, allow_nan=False).encode()
    if body.media_type == FORM:
        pairs = (pair for name, value in content.items() for pair in _form_field(body, name, value))
        return FORM, "&".join(map("=".join, pairs)).encode()
    if body.media_type == MULTIPART:
        return _multipart(body, content)
    media_type = body.media_type.partition(";")[0].replace("*", "plain")
    return f"{media_type}; charset=utf-8", content.encode()


def _form_field(body: Body, name: str, value: Any) -> list[tuple[str, str]]:
    return styles.in_query(
        name, value, body.styles.get(name, Style("json" if isinstance(value, dict) else "form"))
    )


def _multipart(body: Body, content: dict[str, Any]) -> tuple[str, bytes]:
    parts = [
        'Content-Disposition: form-data; name="{}"\r\n\r\n{}\r\n'.format(
            re.sub(r'["\r\n\\]', lambda found: quote(found[0]), unquote(key)), unquote(text)
        )
        for name, value in content.items()
        for key, text in _form_field(body, name, value)
    ]
    # A random boundary would never replay. No content can hold its own hash.
    boundary = sha256("".join(parts).encode()).hexdigest()[:32]
    text = "".join(f"--{boundary}\r\n{part}" for part in parts) + f"--{boundary}--\r\n"
    return f"{MULTIPART}; boundary={boundary}", text.encode()
