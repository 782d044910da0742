"""One attempt at a request to a model.

It is made with httpx2 and not with the openai SDK, which takes half a second to import. Of the SDK only its
HTTP client would be used, since requests and replies stay plain JSON.
"""

from collections.abc import Callable
from functools import cache
from time import perf_counter

import httpx2

from agentbench import __version__
from agentbench.providers.model import Model
from agentbench.wire import Event, EventParser, ModelError, Response, check_size, decode_body
from agentbench.wire.formats import has_token

_TIMEOUT = httpx2.Timeout(600, connect=5)  # seconds, as in the SDKs
_HEADERS = {
    "accept": "application/json",
    "content-type": "application/json",
    "user-agent": f"agentbench/{__version__}",
}
_TRANSFER_HEADERS = ("connection", "content-encoding", "content-length", "keep-alive", "transfer-encoding")

_ssl_context = cache(httpx2.create_ssl_context)  # slow to make


class Connection:
    """Makes one request at a time, since a pool of httpx2's looks at all its connections for each request.

    It follows no redirect, which would take the key along.
    """

    def __init__(self, model: Model) -> None:
        self._host = model.host
        headers = _HEADERS | model.headers()
        self._http = httpx2.AsyncClient(headers=headers, timeout=_TIMEOUT, verify=_ssl_context())

    async def post(
        self, url: str, content: bytes, on_event: Callable[[Event], None]
    ) -> Response | ModelError:
        """Return the response, or the error that cut it off. Only one over the size limit raises."""
        start, first_token, has_answered = perf_counter(), None, False

        def take(event: Event) -> None:
            nonlocal first_token
            if first_token is None and has_token(event):
                first_token = perf_counter() - start
            on_event(event)

        try:
            async with self._http.stream("POST", url, content=content) as raw:
                has_answered = True
                response = await _read(raw, take)
        except httpx2.RequestError as error:
            reason = str(error) or type(error).__name__
            if has_answered:
                return ModelError(f"The answer from {self._host} broke off: {reason}")
            hint = "Check that the server is up, and the model's base URL."
            return ModelError(f"No answer from {self._host}: {reason}", hint=hint)
        response.seconds, response.first_token_seconds = perf_counter() - start, first_token
        return response

    async def aclose(self) -> None:
        await self._http.aclose()


async def _read(raw: httpx2.Response, on_event: Callable[[Event], None]) -> Response:
    headers = {name: value for name, value in raw.headers.items() if name not in _TRANSFER_HEADERS}
    streams = "event-stream" in headers.get("content-type", "")
    content, parser = bytearray(), EventParser()
    events: list[Event] = []
    async for chunk in raw.aiter_bytes():
        # The SDKs read a stream under any content type, so some servers get away with a wrong one.
        streams = streams or (not content and chunk.startswith((b"data:", b"event:")))
        if streams and raw.is_success:
            for event in parser.feed(chunk):
                events.append(event)
                on_event(event)
        else:
            content += chunk
            check_size(len(content))
    if streams and raw.is_success:
        return Response(raw.status_code, None, headers, events)
    return Response(raw.status_code, decode_body(bytes(content)), headers)
