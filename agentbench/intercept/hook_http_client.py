"""Intercepts http.client and urllib. A request is written to memory, and sent only if it may leave."""

import http.client
import io
from collections.abc import Iterator
from socket import AF_INET, AF_INET6
from types import ModuleType, SimpleNamespace
from typing import Any

from agentbench.intercept.framing import ResponseFile, read_body
from agentbench.intercept.guard import check_connection
from agentbench.intercept.messages import HttpResponse, request_of, url_of
from agentbench.intercept.patching import Function, wrap
from agentbench.intercept.relay import relay
from agentbench.intercept.scope import own_traffic, watched
from agentbench.intercept.upstream import decompressed
from agentbench.wire import Request

_ANSWER = "_agentbench_answer"  # kept on a connection from `request` until `getresponse`


def install(client: ModuleType) -> None:
    wrap(client.HTTPConnection, "request", _request)
    wrap(client.HTTPConnection, "getresponse", _getresponse)
    wrap(client.HTTPConnection, "send", _send)


def _send(send: Function, connection: Any, data: Any) -> None:
    """Check the lower-level calls, which are not relayed and could reuse an open connection."""
    if watched() and getattr(connection.sock, "family", None) in (AF_INET, AF_INET6):
        check_connection(*_destination(connection))
    send(connection, data)


def _destination(connection: Any) -> tuple[str, int]:
    return connection._tunnel_host or connection.host, connection._tunnel_port or connection.port


def _request(request: Function, connection: Any, *args: Any, **kwargs: Any) -> None:
    vars(connection).pop(_ANSWER, None)  # one that was never fetched
    if not watched():
        request(connection, *args, **kwargs)
        return
    written = io.BytesIO()
    connection.send = written.write
    try:
        request(connection, *args, **kwargs)
    finally:
        del connection.send

    def send() -> HttpResponse:
        connection.send(written.getvalue())
        real = connection.getresponse()
        headers = real.getheaders()
        return HttpResponse(real.status, headers, decompressed(headers, body_chunks(real)), real.close)

    try:
        answer = relay(_parse(connection, io.BytesIO(written.getvalue())), send)
    except BaseException:
        connection.close()
        raise
    if answer is None:
        with own_traffic():
            connection.send(written.getvalue())
    else:
        connection._HTTPConnection__state = "Idle"  # ready for the next request, though none may have left
        setattr(connection, _ANSWER, answer)


def _getresponse(getresponse: Function, connection: Any) -> Any:
    if answer := vars(connection).pop(_ANSWER, None):
        return as_response(answer, connection._method)
    return getresponse(connection)


def as_response(answer: HttpResponse, method: str) -> "http.client.HTTPResponse":
    socket: Any = SimpleNamespace(makefile=lambda mode: io.BufferedReader(ResponseFile(answer, method)))
    response = http.client.HTTPResponse(socket, method=method)
    response.begin()
    return response


def _parse(connection: Any, written: io.BytesIO) -> Request:
    method, url, _ = written.readline().decode().split(" ")
    headers = http.client.parse_headers(written)
    if url.startswith("/"):  # a proxy is sent the whole URL
        scheme = "https" if connection.default_port == 443 else "http"
        url = url_of(scheme, *_destination(connection), url)
    return request_of(method, url, headers.items(), read_body(headers, written))


def body_chunks(real: "http.client.HTTPResponse") -> Iterator[bytes]:
    yield from iter(real.read1, b"")
    if real.length:  # `read1` takes a cut body for a whole one
        raise http.client.IncompleteRead(b"", real.length)
