"""Tells from a URL which format a request is in, without importing any format."""

import re
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote

# Each format's module in this package, with the end of the path at which every provider serves it.
FORMATS = {
    "chat": r"/chat/completions",
    "responses": r"/responses",
    "anthropic": r"/messages",
    "ollama": r"/api/chat",
    "gemini": r"(/models|(?=/tunedModels/|/endpoints/))/(?P<model>(tunedModels/|endpoints/)?[^/]+)"
    r":(?P<action>(g|streamG)enerateContent)",
    "bedrock": r"/model/(?P<model>.+)/(?P<action>converse(-stream)?)",
}


class Endpoint(NamedTuple):
    """What a URL asks for. All fields are empty if it belongs to no format."""

    format: str = ""
    path: str = ""  # the part that is the same at every provider
    model: str = ""  # Gemini and Bedrock have this and the action in the URL.
    action: str = ""


@lru_cache(maxsize=256)
def endpoint_of(url: str) -> Endpoint:
    path = unquote(url.partition("#")[0].partition("?")[0]).rstrip("/")
    for name, pattern in FORMATS.items():
        if found := re.search(pattern + "$", path):
            return Endpoint(name, found[0], **found.groupdict())
    return Endpoint()
