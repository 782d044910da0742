"""Embeds data in elements of the page, which the browser decodes only when it needs them."""

import base64
import zlib

from agentbench import results


def encode(value: object) -> bytes:
    """Write one line of JSON. Text outside ASCII is not escaped, so that grep can find it."""
    return results.encode(value, ascii=False)


def block(name: str, data: bytes, *, packed: bool) -> bytes:
    """Write an element that holds lines of JSON, either as plain text or compressed."""
    if packed:  # A browser reads a template faster than a script.
        return b'<template id="%b">%b</template>\n' % (name.encode(), base64.b64encode(zlib.compress(data)))
    text = data.replace(b"<", b"\\u003c")
    return b'<script type="application/json" id="%b">\n%b\n</script>\n' % (name.encode(), text)
