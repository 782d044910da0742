"""One attempt at a request, through the openai SDK but past its typed transforms and response models."""

from collections.abc import Callable
from ssl import SSLContext
from time import perf_counter
from typing import Any

import httpx2
import openai

from agentbench.providers.model import Model
from agentbench.wire import Event, EventParser, ModelError, Response, check_size, decode_body

_TRANSFER_HEADERS = ("connection", "content-encoding", "content-length", "keep-alive", "transfer-encoding")


class ConnectionPool:
    """A pool of connections to one model."""

    def __init__(self, model: Model, sibling: "ConnectionPool | None" = None) -> None:
        self._host = model.host
        self._tls: SSLContext = sibling._tls if sibling else httpx2.create_ssl_context()  # slow to make
        http = openai.DefaultAsyncHttpxClient(
            verify=self._tls,
            follow_redirects=False,  # httpx2 would carry `api-key` and `x-api-key` along to another origin
            limits=httpx2.Limits(max_connections=None, max_keepalive_connections=None),  # the caller's job
            event_hooks={"response": [_stop_at_error]},
        )
        self._sdk = openai.AsyncOpenAI(
            api_key="unused", base_url=model.base_url, max_retries=0, http_client=http
        )
        # The SDK fills headers from the process's variables, whichever host it talks to.
        unwanted = {name.lower(): openai.omit for name in ("authorization", *self._sdk.default_headers)}
        usual = {"accept": "application/json", "content-type": "application/json"}
        headers: dict[str, Any] = {**unwanted, **usual, "user-agent": self._sdk.user_agent, **model.headers()}
        self._options: openai.RequestOptions = {"headers": headers}

    async def post(
        self, url: str, content: bytes, on_event: Callable[[Event], None]
    ) -> Response | ModelError:
        """Return the response, or the error that cut it off. Only one over the size limit raises."""
        start = perf_counter()
        try:
            raw = await self._sdk.post(
                url, cast_to=httpx2.Response, content=content, options=self._options, stream=True
            )
            try:
                response = await _read(raw, on_event)
            finally:
                await raw.aclose()
        except _StatusError as error:
            response = error.response
        except openai.APIConnectionError as error:
            hint = "Check that the server is up, and the model's base URL."
            return ModelError(f"No answer from {self._host}: {_reason(error.__cause__ or error)}", hint=hint)
        except httpx2.RequestError as error:
            return ModelError(f"The answer from {self._host} broke off: {_reason(error)}")
        response.seconds = perf_counter() - start
        return response

    async def aclose(self) -> None:
        await self._sdk.close()


class _StatusError(openai.OpenAIError):
    def __init__(self, response: Response) -> None:
        self.response = response


async def _stop_at_error(raw: httpx2.Response) -> None:
    """The SDK would read an error's body with no limit on its size."""
    if not raw.is_success:
        raise _StatusError(await _read(raw, lambda _: None))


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


def _reason(error: BaseException) -> str:
    return str(error) or type(error).__name__
