"""What the loopback server does with a request."""

import socket
import threading
from base64 import b64decode
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import replace
from http.server import BaseHTTPRequestHandler
from typing import Any

from agentbench.channels.channel import Channel, Refused
from agentbench.channels.routes import address
from agentbench.intercept import upstream
from agentbench.intercept.framing import as_bytes, read_body
from agentbench.intercept.keys import DUMMY_KEY
from agentbench.intercept.messages import HttpResponse, end_to_end, request_of, served, url_of
from agentbench.intercept.relay import relay
from agentbench.intercept.scope import current_channel, own_traffic
from agentbench.wire import ModelError, Response

_NO_CASE = "agentbench refused this request: it belongs to no running case"


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Any
    # Some clients send even plain HTTP by CONNECT. Then: the origin of the requests to come, and their case.
    _origin = ""
    _has_token = False

    def handle(self) -> None:
        with suppress(OSError), own_traffic():  # either side may hang up
            super().handle()

    def log_message(self, format: str, *args: Any) -> None:
        pass  # the URLs hold tokens

    def do_POST(self) -> None:
        target = (self._origin + self.path).removeprefix(f"http://{self.server.endpoint.authority}")
        if not target.startswith("/"):
            self._relay(self._proxied_channel(), target, {})
            return
        token, slash, rest = target[1:].partition("/")
        if route := self.server.routes.get(token):
            self._relay(route.channel, route.base_url + slash + rest, route.keys)
        else:
            self._refuse(403, _NO_CASE)

    do_GET = do_HEAD = do_PUT = do_PATCH = do_DELETE = do_OPTIONS = do_POST

    def do_CONNECT(self) -> None:
        channel = self._proxied_channel()
        try:
            host, port = address(f"https://{self.path}")
        except ValueError:
            self._refuse(400, "CONNECT needs a host and a port.")
            return
        if self.path == self.server.endpoint.authority or (channel and port == 80):
            self._origin = url_of("http", host, port, "")
            self._accept_tunnel()
            self.close_connection = False
        elif channel is None:
            self._refuse(403, _NO_CASE)
        elif channel.hosts.allows(host, port):  # not every client understands a port in NO_PROXY
            self._tunnel(host, port)
        else:
            self._refuse(403, str(channel.refuse(f"a child process's connection to {self.path}")))

    def _proxied_channel(self) -> Channel | None:
        with suppress(ValueError):
            credentials = b64decode(self.headers.get("proxy-authorization", "").partition(" ")[2])
            self._has_token |= credentials.decode().partition(":")[2] == self.server.endpoint.token
        return current_channel() if self._has_token else None

    def _relay(self, channel: Channel | None, url: str, keys: dict[str, str]) -> None:
        if channel is None:
            self._refuse(403, _NO_CASE)
            return
        try:
            address(url)
            content = read_body(self.headers, self.rfile)
        except (ValueError, ModelError) as error:
            channel.refuse(f"a child process's unreadable request ({error})")
            self._refuse(400, str(error))
            return
        request = request_of(self.command, url, self.headers.items(), content)

        def send() -> HttpResponse:
            return upstream.send(replace(request, headers=_with_keys(request.headers, keys)), content)

        try:
            answer = relay(request, send, channel) or _passed(send)
        except ConnectionError as error:
            self._refuse(403 if isinstance(error, Refused) else 502, str(error))
        else:
            self._write(answer)

    def _write(self, answer: HttpResponse) -> None:
        with closing(answer):
            for piece in as_bytes(answer, self.command):
                self.wfile.write(piece)

    def _refuse(self, status: int, message: str) -> None:
        answer = served(Response(status, {"error": {"message": message}}), self.command)
        answer.headers.append(("connection", "close"))
        self.close_connection = True
        self._write(answer)

    def _accept_tunnel(self) -> None:
        self.wfile.write(b"HTTP/1.1 200 Connection established\r\n\r\n")

    def _tunnel(self, host: str, port: int) -> None:
        self.close_connection = True
        with socket.create_connection((host, port)) as remote:
            self._accept_tunnel()
            sending = threading.Thread(
                target=_pipe, args=(self.connection, remote), name="agentbench-tunnel", daemon=True
            )
            sending.start()
            _pipe(remote, self.connection)
            sending.join()


def _with_keys(headers: dict[str, str], keys: dict[str, str]) -> dict[str, str]:
    return {name: value.replace(DUMMY_KEY, keys.get(name) or DUMMY_KEY) for name, value in headers.items()}


def _passed(send: Callable[[], HttpResponse]) -> HttpResponse:
    with own_traffic():
        real = send()
    return replace(real, headers=end_to_end(real.headers, "content-encoding"))


def _pipe(source: socket.socket, sink: socket.socket) -> None:
    with suppress(OSError):
        while data := source.recv(1 << 16):
            sink.sendall(data)
    with suppress(OSError):
        sink.shutdown(socket.SHUT_WR)
