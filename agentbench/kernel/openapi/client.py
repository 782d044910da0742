"""Sends a request, and reads its answer for the model."""

import json
import re
from collections.abc import Mapping
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any

from agentbench.errors import AgentbenchError
from agentbench.kernel.openapi.parameters import is_json
from agentbench.kernel.openapi.urls import origin, public_url

if TYPE_CHECKING:
    import ssl

    import httpx2

TIMEOUT = 120  # seconds of silence: as long as a Logic App may take
MAX_REDIRECTS = 5
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")


class RequestError(AgentbenchError):
    """An operation was not sent, or did not succeed. The text is for the model."""


@dataclass(frozen=True, slots=True)
class ApiRequest:
    """A request for an operation or a document."""

    method: str
    url: str
    headers: dict[str, str]
    content: bytes | None = None


@dataclass(frozen=True, slots=True)
class ApiResponse:
    """A whole response."""

    url: str  # after redirects
    status: int
    phrase: str
    media_type: str
    text: str | None  # `None` if it is binary
    size: int

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300

    def result(self) -> Any:
        if self.text is None:
            return f"[{self.media_type or 'binary data'}, {self.size} bytes]"
        if is_json(self.media_type):
            with suppress(ValueError, RecursionError):
                return json.loads(self.text)
        return self.text or self.phrase


def send(request: ApiRequest, credentials: Mapping[str, str], limit: int) -> ApiResponse:
    """Send the request. `credentials` replace its own headers, and never follow it to another origin."""
    import httpx2

    private = _checked(credentials)
    headers = httpx2.Headers({"Accept": "application/json, */*;q=0.8"})
    headers.update(_checked(request.headers))
    headers.update(private)
    try:
        # A client for each request, so that no cookie or connection passes from one case to the next.
        with httpx2.Client(verify=_ssl_context(), timeout=TIMEOUT) as client:
            hop = client.build_request(request.method, request.url, headers=headers, content=request.content)
            for _ in range(MAX_REDIRECTS + 1):
                with closing(client.send(hop, stream=True)) as response:
                    if response.next_request is None:
                        return _read(response, limit)
                    hop = response.next_request
                if origin(str(hop.url)) == origin(request.url):
                    hop.headers.update(private)
                else:
                    for name in credentials:
                        hop.headers.pop(name, None)
    except (httpx2.HTTPError, httpx2.InvalidURL) as error:
        reason = str(error) if isinstance(error, httpx2.NetworkError) else type(error).__name__
        raise RequestError(f"no answer from {public_url(request.url)}: {reason.partition('?')[0]}") from None
    raise RequestError(f"{public_url(request.url)} redirects more than {MAX_REDIRECTS} times")


def _checked(headers: Mapping[str, str]) -> dict[bytes, bytes]:
    for name, value in headers.items():
        if _CONTROL.search(value.strip()):
            raise RequestError(f"the header `{name}` cannot hold a line break or another control character")
    return {name.encode(): value.strip().encode() for name, value in headers.items()}


def _read(response: "httpx2.Response", limit: int) -> ApiResponse:
    import httpx2

    content = bytearray()
    for chunk in response.iter_bytes():
        content += chunk
        if len(content) > limit:
            raise RequestError(f"the answer is larger than the limit of {limit // 1_000_000} MB")
    status, media_type = response.status_code, response.headers.get("content-type", "").partition(";")[0]
    text = content.decode(response.encoding or "utf-8", "replace").removeprefix("\ufeff")
    binary = "\0" in text or media_type.startswith(("image/", "audio/", "video/", "application/pdf"))
    # The standard phrase, since a recording does not keep the server's.
    phrase = f"{status} {httpx2.codes.get_reason_phrase(status)}".strip()
    return ApiResponse(str(response.url), status, phrase, media_type, None if binary else text, len(content))


@cache
def _ssl_context() -> "ssl.SSLContext":
    import httpx2

    return httpx2.create_ssl_context()
