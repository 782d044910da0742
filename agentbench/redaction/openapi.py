"""The credentials that an OpenAPI document publishes as the values of its parameters."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any

from agentbench.errors import UsageError
from agentbench.redaction.names import is_credential, is_opaque
from agentbench.walking import mappings_in

_VERSION = r"""(?:openapi|swagger)["']? *: *["']?\d"""
_VALUES = ("default", "enum", "const", "example", "x-example", "value")
_HOLDERS = (*_VALUES, "schema", "items", "allOf", "anyOf", "oneOf")
_BY_ANY_NAME = ("examples", "content")


def published_credentials(body: Any) -> list[str]:
    """Find the credentials in a body, which is parsed JSON or text that may be a document in YAML."""
    if isinstance(body, str):
        is_document = ("openapi" in body or "swagger" in body) and re.search(_VERSION, body)
        return _in_text(body) if is_document else []
    found = []
    for node in mappings_in(body):
        if node.get("in") in ("query", "header", "cookie") and isinstance(name := node.get("name"), str):
            values = [v for v in _values(node, body, set()) if is_credential(name, v, in_body=False)]
            # An example such as `my-api-key` is there for the model to read.
            found += [value for value in values if name == "sig" or is_opaque(value, 16)]
    return found


@lru_cache(maxsize=4)  # a document is fetched again for every case
def _in_text(text: str) -> list[str]:
    from agentbench import documents

    with suppress(UsageError):
        if isinstance(document := documents.parse(text, "").data, dict):
            return published_credentials(document)
    return []


def _values(node: Any, root: Any, followed: set[str]) -> Iterator[str]:
    if isinstance(node, str):
        yield node
    elif isinstance(node, list | dict):
        for inner in node if isinstance(node, list) else _inside(node, root, followed):
            yield from _values(inner, root, followed)


def _inside(node: dict[str, Any], root: Any, followed: set[str]) -> Iterator[Any]:
    yield from (node[key] for key in _HOLDERS if key in node)
    for named in map(node.get, _BY_ANY_NAME):
        yield list(named.values()) if isinstance(named, dict) else named
    if isinstance(reference := node.get("$ref"), str) and reference not in followed and len(followed) < 50:
        followed.add(reference)
        for step in reference.split("/")[1:]:
            root = root.get(step.replace("~1", "/").replace("~0", "~")) if isinstance(root, dict) else None
        yield root if reference.startswith("#/") else None
