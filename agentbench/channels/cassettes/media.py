"""Keeps large images and files out of cassettes. Each is stored once for the project, under its digest.

A request holds `<media:DIGEST>` in place of the base64. A replay compares digests, so it needs no such file.
"""

import re
from base64 import b64decode, b64encode
from collections.abc import Container
from hashlib import sha256
from pathlib import Path
from typing import Any

from agentbench.walking import map_texts

MEDIA_FOLDER = "cassettes/_media"  # No model's folder can have this name.

_SMALLEST = 4096  # characters; anything shorter stays in the cassette
_MARK = re.compile(r"<media:([0-9a-f]{64})(:url)?>")
_URL_ALPHABET = b"-_"  # Google's SDK writes base64 with these.


def digests_in(text: str) -> set[str]:
    return {digest for digest, _ in _MARK.findall(text)} if "<media:" in text else set()


def detached(body: Any, files: dict[str, bytes], only: Container[str] | None = None) -> Any:
    """Return the body with marks for its large base64, or `only` some. Their content is put in `files`."""

    def detach(text: str) -> str:
        if len(text) < _SMALLEST:
            return text
        start = text.find(",") + 1 if text.startswith("data:") else 0
        encoded = text[start:]
        alphabet = _URL_ALPHABET if "-" in encoded or "_" in encoded else None
        try:
            content = b64decode(encoded, alphabet, validate=True)
        except ValueError:
            return text
        digest = sha256(content).hexdigest()
        if b64encode(content, alphabet).decode() != encoded or (only is not None and digest not in only):
            return text
        files[digest] = content
        return f"{text[:start]}<media:{digest}{':url' if alphabet else ''}>"

    return map_texts(body, detach)


def attached(body: Any, folder: Path) -> Any:
    """Reverse `detached`, for the files that are in this folder."""

    def content(mark: re.Match[str]) -> str:
        file, alphabet = folder / mark[1], _URL_ALPHABET if mark[2] else None
        return b64encode(file.read_bytes(), alphabet).decode() if file.is_file() else mark[0]

    return map_texts(body, lambda text: _MARK.sub(content, text))
