"""Stores images, instructions, tools and histories once in a journal, however many results name them."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from agentbench.results import Result, encode

MAX_IMAGE_BYTES = 50_000_000  # of a run, since its report has to open in a browser

_KEYS = ("images", "shared")
_DIGEST = re.compile(rb'"([0-9a-f]{16})"')


class SharedValues:
    """Remembers the digests of the values that have been written."""

    def __init__(self) -> None:
        self._written: set[str] = set()
        self._image_bytes = 0

    def keep_new(self, result: Result) -> None:
        """Leave each value in the first result that has it, and images only as far as there is room."""
        for digest, value in result.pop("shared", {}).items():
            if digest not in self._written:
                self._written.add(digest)
                result.setdefault("shared", {})[digest] = value
        for digest, url in result.pop("images", {}).items():
            if digest not in self._written and self._image_bytes + len(url) <= MAX_IMAGE_BYTES:
                self._written.add(digest)
                self._image_bytes += len(url)
                result.setdefault("images", {})[digest] = url


def with_values_of(removed: Iterable[Any], lines: Iterable[bytes]) -> Iterator[bytes]:
    """Yield the lines, and move each value of the removed results into the first line that names it."""
    lost = {
        digest: (key, value)
        for each in removed
        for key in _KEYS
        for digest, value in each.get(key, {}).items()
    }

    def named_in(text: bytes) -> Iterator[tuple[str, str, Any]]:
        for digest in map(bytes.decode, _DIGEST.findall(text)):
            if found := lost.pop(digest, None):
                yield digest, *found
                yield from named_in(encode(found[1]))  # A history names its images.

    for line in lines:
        if lost and (values := list(named_in(line))):
            result = json.loads(line)
            for digest, key, value in values:
                result.setdefault(key, {})[digest] = value
            yield encode(result) + b"\n"
        else:
            yield line
