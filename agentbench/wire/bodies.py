"""Converts bodies to and from bytes."""

import json
from typing import Any

compact_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


def decode_body(content: bytes) -> Any:
    """Parse a JSON object or array. Other content becomes text or stays bytes, and no content is None."""
    try:
        return parse_text(content.decode()) if content else None
    except UnicodeDecodeError:
        return content


def encode_body(body: Any) -> bytes:
    """Reverse `decode_body`."""
    if body is None or isinstance(body, bytes):
        return body or b""
    # Half a surrogate pair has no UTF-8 form, and its backslash form is its JSON escape.
    return (body if isinstance(body, str) else compact_json(body)).encode(errors="backslashreplace")


def parse_text(text: str) -> Any:
    """Parse a JSON object or array, and return any other text as it is."""
    try:
        return json.loads(text) if text.lstrip().startswith(("{", "[")) else text
    except (ValueError, RecursionError):
        return text
