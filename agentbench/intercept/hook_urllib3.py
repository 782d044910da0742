"""Intercepts urllib3, requests and botocore, below retries and redirects and above connections."""

from functools import partial
from types import ModuleType
from typing import Any

from agentbench.channels.exchanges import Refused
from agentbench.intercept.hook_http_client import as_response
from agentbench.intercept.messages import ForwardFailed, HttpResponse, TimedOut, request_of, url_of
from agentbench.intercept.patching import Function, wrap
from agentbench.intercept.relay import relay
from agentbench.intercept.scope import own_traffic, watched

_TUNNEL = "_agentbench_tunnel"  # on a connection: opens its proxy tunnel, once the request is known to leave


def install(urllib3: ModuleType) -> None:
    if not urllib3.__version__.startswith("1."):
        wrap(urllib3.HTTPConnectionPool, "_make_request", partial(_make_request, urllib3))
        wrap(urllib3.HTTPSConnectionPool, "_prepare_proxy", _prepare_proxy)


def _prepare_proxy(prepare: Function, pool: Any, connection: Any) -> None:
    if watched():
        setattr(connection, _TUNNEL, prepare)
    else:
        prepare(pool, connection)


def _make_request(
    urllib3: ModuleType, make: Function, pool: Any, connection: Any, method: str, url: str, **options: Any
) -> Any:
    if not watched():
        return make(pool, connection, method, url, **options)
    chunks = urllib3.util.request.body_to_chunks(options.get("body"), method, 1 << 16).chunks or ()
    body = b"".join(chunk.encode() if isinstance(chunk, str) else chunk for chunk in chunks)
    if options.get("body") is not None:
        options["body"] = body
    open_tunnel = vars(connection).pop(_TUNNEL, None)

    def make_real(**changes: Any) -> Any:
        if open_tunnel:
            open_tunnel(pool, connection)
        return make(pool, connection, method, url, **options | changes)

    def send() -> HttpResponse:
        real = make_real(response_conn=None, preload_content=False, decode_content=True)

        def close() -> None:
            if not real.isclosed():  # what is left unread would be taken for the next response
                connection.close()
            real.close()

        chunks = iter(lambda: real.read1(1 << 16), b"")
        return HttpResponse(real.status, list(real.headers.items()), chunks, close)

    address = url_of(pool.scheme, pool.host, pool.port, url) if url.startswith("/") else url
    headers = (options.get("headers") or {}).items()
    try:
        answer = relay(request_of(method, address, headers, body), send)
    except (Refused, ForwardFailed) as error:
        raise _own_error(urllib3, error, pool, connection) from error
    if answer is None:
        with own_traffic():
            return make_real()
    response = as_response(answer, method)
    return urllib3.HTTPResponse(
        response,
        headers=urllib3.HTTPHeaderDict(response.getheaders()),
        status=answer.status,
        version=11,
        reason=response.reason,
        preload_content=options.get("preload_content", True),
        decode_content=options.get("decode_content", True),
        original_response=response,
        pool=pool,
        connection=options.get("response_conn"),
        retries=options.get("retries"),
        request_method=method,
        request_url=url,
    )


def _own_error(urllib3: ModuleType, error: ConnectionError, pool: Any, connection: Any) -> Any:
    if isinstance(error, TimedOut):
        return urllib3.exceptions.ReadTimeoutError(pool, None, str(error))
    return urllib3.exceptions.NewConnectionError(connection, str(error))
