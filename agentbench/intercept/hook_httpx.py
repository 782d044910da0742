"""A shortcut for the synchronous transport of httpx and httpx2, which spares the round through httpcore."""

from collections.abc import Iterator
from types import ModuleType
from typing import Any

from agentbench.intercept.messages import HttpResponse, TimedOut, as_raw, as_text, raw_request_of, url_of
from agentbench.intercept.patching import Function, is_wrapper, wrap
from agentbench.intercept.relay import relay
from agentbench.intercept.scope import own_traffic, watched


def install(httpx: ModuleType) -> None:
    class Stream(httpx.SyncByteStream):  # type: ignore[misc, name-defined]
        def __init__(self, response: HttpResponse) -> None:
            self._chunks, self.close = response.chunks, response.close

        def __iter__(self) -> Iterator[bytes]:
            try:
                yield from self._chunks
            except ConnectionError as error:
                raise httpx.ReadError(str(error)) from error

    def handle_request(handle: Function, transport: Any, request: Any) -> Any:
        url = request.url
        if not watched() or url.scheme not in ("http", "https") or _is_mocked_below(transport):
            return handle(transport, request)

        def send() -> HttpResponse:
            real = handle(transport, request)
            return HttpResponse(real.status_code, as_text(real.headers.raw), real.iter_bytes(), real.close)

        address = url_of(url.scheme, url.raw_host.decode(), url.port, url.raw_path.decode())
        try:
            response = relay(
                raw_request_of(request.method, address, request.headers.raw, request.read()), send
            )
        except TimedOut as error:
            raise httpx.ReadTimeout(str(error)) from error
        except ConnectionError as error:
            raise httpx.ConnectError(str(error)) from error
        if response is None:
            with own_traffic():
                return handle(transport, request)
        return httpx.Response(response.status, headers=as_raw(response.headers), stream=Stream(response))

    wrap(httpx.HTTPTransport, "handle_request", handle_request)


def _is_mocked_below(transport: Any) -> bool:
    """Return whether a mock such as respx, or the user's own cassette, lies between httpx and our hook."""
    return not is_wrapper(getattr(type(getattr(transport, "_pool", None)), "handle_request", None))
