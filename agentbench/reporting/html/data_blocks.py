"""Data as elements of the page, which the browser decodes only when it needs them."""

import base64
import zlib

from agentbench import results


def encode(value: object) -> bytes:
    """One line of JSON that any browser can parse, and in which grep finds any language."""
    return results.encode(value, ascii=False)


def block(name: str, data: bytes, *, packed: bool) -> bytes:
    """An element that holds lines of JSON: as text that grep can search, or packed."""
    if packed:  # a browser reads a template faster than a script
        return b'<template id="%b">%b</template>\n' % (name.encode(), base64.b64encode(zlib.compress(data)))
    text = data.replace(b"<", b"\\u003c")
    return b'<script type="application/json" id="%b">\n%b\n</script>\n' % (name.encode(), text)
