"""Data as elements of the page, which the browser decodes only when it needs them."""

import base64
import json
import zlib

_encode = json.JSONEncoder(
    ensure_ascii=False, allow_nan=False, check_circular=False, separators=(",", ":")
).encode


def encode(value: object) -> bytes:
    """One line of JSON that any browser can parse."""
    try:
        text = _encode(value)
    except ValueError:  # NaN or Infinity
        text = _encode(json.loads(json.dumps(value), parse_constant=str))
    return text.encode(errors="backslashreplace")  # gives a lone surrogate its JSON escape


def block(name: str, data: bytes, *, packed: bool) -> bytes:
    """An element that holds lines of JSON: as text that grep can search, or packed."""
    if packed:  # a browser reads a template faster than a script
        return b'<template id="%b">%b</template>\n' % (name.encode(), base64.b64encode(zlib.compress(data)))
    text = data.replace(b"<", b"\\u003c")
    return b'<script type="application/json" id="%b">\n%b\n</script>\n' % (name.encode(), text)
