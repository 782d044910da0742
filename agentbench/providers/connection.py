"""One attempt at a request, through the openai SDK but past its typed transforms and response models."""

from collections.abc import Callable
from importlib import import_module
from inspect import signature
from ssl import SSLContext
from time import perf_counter
from typing import TYPE_CHECKING, Any

import openai

from agentbench.providers.model import Model
from agentbench.wire import Event, EventParser, ModelError, Response, check_size, decode_body
from agentbench.wire.formats import has_token

if TYPE_CHECKING:
    import httpx2 as httpx
else:  # openai 1 and 2 are built on httpx, and openai 3 on httpx2
    httpx = import_module(openai.DefaultAsyncHttpxClient.__base__.__module__.partition(".")[0])

# Older versions of the SDK take bytes as `body`, and newer ones warn of that.
_CONTENT = "content" if "content" in signature(openai.AsyncOpenAI.post).parameters else "body"
_OF_THE_REQUEST = ("accept-encoding", "connection", "content-length", "host")
_TRANSFER_HEADERS = ("connection", "content-encoding", "content-length", "keep-alive", "transfer-encoding")


class ConnectionPool:
    """A pool of connections to one model."""

    def __init__(self, model: Model, sibling: "ConnectionPool | None" = None) -> None:
        self._host = model.host
        self._tls: SSLContext = sibling._tls if sibling else httpx.create_ssl_context()  # slow to make
        http = openai.DefaultAsyncHttpxClient(
            verify=self._tls,
            follow_redirects=False,  # httpx would carry `api-key` and `x-api-key` along to another origin
            limits=httpx.Limits(max_connections=None, max_keepalive_connections=None),  # the caller's job
            event_hooks={"request": [self._set_headers], "response": [_stop_at_error]},
        )
        self._sdk = openai.AsyncOpenAI(
            api_key="unused", base_url=model.base_url, max_retries=0, http_client=http
        )
        usual = {"accept": "application/json", "content-type": "application/json"}
        self._headers = {**usual, "user-agent": self._sdk.user_agent, **model.headers()}

    async def post(
        self, url: str, content: bytes, on_event: Callable[[Event], None]
    ) -> Response | ModelError:
        """Return the response, or the error that cut it off. Only one over the size limit raises."""
        arguments: dict[str, Any] = {_CONTENT: content}
        start, first_token = perf_counter(), None

        def take(event: Event) -> None:
            nonlocal first_token
            if first_token is None and has_token(event):
                first_token = perf_counter() - start
            on_event(event)

        try:
            raw = await self._sdk.post(url, cast_to=httpx.Response, stream=True, **arguments)
            try:
                response = await _read(raw, take)
            finally:
                await raw.aclose()
        except (_StatusError, openai.APIConnectionError) as error:
            cause = error.__cause__ or error  # older versions of the SDK wrap what our hook raises
            if isinstance(cause, ModelError):
                raise cause from None
            if not isinstance(cause, _StatusError):
                hint = "Check that the server is up, and the model's base URL."
                return ModelError(f"No answer from {self._host}: {_reason(cause)}", hint=hint)
            response = cause.response
        except httpx.RequestError as error:
            return ModelError(f"The answer from {self._host} broke off: {_reason(error)}")
        response.seconds, response.first_token_seconds = perf_counter() - start, first_token
        return response

    async def aclose(self) -> None:
        await self._sdk.close()

    async def _set_headers(self, request: httpx.Request) -> None:
        """Replace the SDK's headers, which it fills from the process's variables for any host."""
        transfer = {name: value for name, value in request.headers.items() if name in _OF_THE_REQUEST}
        request.headers = httpx.Headers(transfer | self._headers)


class _StatusError(openai.OpenAIError):
    def __init__(self, response: Response) -> None:
        self.response = response


async def _stop_at_error(raw: httpx.Response) -> None:
    """The SDK would read an error's body with no limit on its size."""
    if not raw.is_success:
        raise _StatusError(await _read(raw, lambda _: None))


async def _read(raw: httpx.Response, on_event: Callable[[Event], None]) -> Response:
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


def _reason(error: BaseException) -> str:
    return str(error) or type(error).__name__
