"""Recognises files that a library may cache, so that a replay does not depend on what the cache holds."""

import json
import re
import sys
import traceback
from contextlib import suppress
from pathlib import Path
from urllib.parse import urljoin

from agentbench.channels.cassettes.store import load
from agentbench.channels.exchanges import Interaction
from agentbench.errors import CaseError
from agentbench.wire import Request

_FILE_URL = r"(?i)https?://[^/?]+/[^?]*\.(?!php$|aspx?$|jsp$|cgi$|html?$)[a-z]\w*"
_DATA_URL = r"(?i).*\.(json|xml|csv|ics|rss|atom)"  # Many APIs name their resources so.
_CACHING_LIBRARIES = ("tiktoken", "huggingface_hub", "nltk", "pooch", "torch")


def is_download(request: Request) -> bool:
    """Say whether this asks for a file by name, without a query."""
    return request.method.upper() in ("GET", "HEAD") and bool(re.fullmatch(_FILE_URL, request.url))


def downloads_among(interactions: dict[int, Interaction]) -> list[int]:
    """Return the keys of the downloads, and of the requests that those were redirected to."""
    found, targets = [], set()
    for key, each in interactions.items():
        if each.kind == "http" and (is_download(each.request) or each.request.url in targets):
            found.append(key)
            if location := each.response.headers.get("location"):
                targets.add(urljoin(each.request.url, location))
    return found


def may_be_borrowed(request: Request, *, has_cassette: bool) -> bool:
    """Say whether another case's recording may answer this download. One of a tool's data may not."""
    return (has_cassette and not re.fullmatch(_DATA_URL, request.url)) or _is_from_caching_library()


def _is_from_caching_library() -> bool:
    modules = (frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_stack(sys._getframe()))
    return any(module.partition(".")[0] in _CACHING_LIBRARIES for module in modules)


def recorded_elsewhere(request: Request, folder: Path) -> list[Interaction]:
    """Return the downloads of a cassette that has this one. Only the first case to run recorded it.

    If the cassettes disagree on its content, it is no fixed file, and none of them counts.
    """
    found: list[list[Interaction]] = []
    url = json.dumps(request.url).encode()
    for path in sorted(folder.rglob("*.json")):
        with suppress(OSError, CaseError):
            if url in path.read_bytes() and (cassette := load(path)):
                keys = downloads_among(dict(enumerate(cassette.interactions)))
                downloads = [cassette.interactions[key] for key in keys]
                if any(each.request.url == request.url for each in downloads):
                    found.append(downloads)
    asked = request.method, request.url
    answers = [e.response for group in found for e in group if (e.request.method, e.request.url) == asked]
    bodies = [answer.body for answer in answers if answer.status == 200]
    return found[0] if found and all(body == bodies[0] for body in bodies) else []
