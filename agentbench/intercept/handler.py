"""Handles the requests to the loopback server."""

import socket
import threading
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import replace
from http.server import BaseHTTPRequestHandler
from typing import Any
from urllib.parse import unquote, urlsplit

from agentbench.channels.channel import Channel
from agentbench.channels.exchanges import Refused
from agentbench.channels.routes import address
from agentbench.intercept import upstream
from agentbench.intercept.framing import as_bytes, read_body
from agentbench.intercept.gateway import Route
from agentbench.intercept.messages import REFUSED_HEADER, HttpResponse, end_to_end, request_of, served, url_of
from agentbench.intercept.refusals import connection_refusal, refusal
from agentbench.intercept.relay import relay
from agentbench.intercept.scope import current_channel, current_hosts, own_traffic
from agentbench.wire import ModelError, Response

_NO_CASE = "agentbench refused this request: it belongs to no running case"


class Handler(BaseHTTPRequestHandler):
    """Serves the gateway's base URLs, and acts as a proxy for whoever has the endpoint's token."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Any
    _origin = ""  # where this connection's requests go, after a CONNECT or a DIVERT
    _has_token: bool = False

    def handle(self) -> None:
        with suppress(OSError), own_traffic():  # Either side may hang up.
            super().handle()

    def log_message(self, format: str, *args: Any) -> None:
        pass  # The URLs hold tokens.

    def do_POST(self) -> None:
        target = (self._origin + self.path).removeprefix(f"http://{self.server.endpoint.authority}")
        if not target.startswith("/"):
            if self._admit():
                self._relay(current_channel(), target, None)
            return
        token, slash, rest = target[1:].partition("/")
        if route := self.server.routes.get(token):
            headers = {name.lower(): value for name, value in self.headers.items()}
            self._relay(route.channel, route.url(slash + rest, headers), route)
        else:
            self._refuse(403, _NO_CASE)

    do_GET = do_HEAD = do_PUT = do_PATCH = do_DELETE = do_OPTIONS = do_POST

    def do_CONNECT(self) -> None:
        if self.path != self.server.endpoint.authority and not self._admit():
            return
        if not (target := self._host_and_port()):
            return
        if self.path == self.server.endpoint.authority or target[1] == 80:  # Some send plain HTTP this way.
            self._origin, self.close_connection = url_of("http", *target, ""), False
            self._accept_tunnel()
        elif current_hosts().allows(*target):  # Not every client understands a port in NO_PROXY.
            with socket.create_connection(target) as remote:
                self._accept_tunnel()
                self._tunnel(remote)
        else:
            self._refuse_connection(*target)

    def do_DIVERT(self) -> None:
        """Take note of the origin that Node meant to send this connection's requests to. Send no reply."""
        if self._admit() and (target := self._host_and_port()):
            self._origin = url_of("http", *target, "")

    def do_REFUSED(self) -> None:
        """Take note of a connection that Node has refused."""
        if self._admit() and (target := self._host_and_port()):
            self._refuse_connection(*target)

    def do_REPORT(self) -> None:
        """Take note of what a forked child has refused."""
        if self._admit():
            self._refuse(403, str(refusal(unquote(self.path))))

    def _admit(self) -> bool:
        """Return whether this connection has shown the token, and refuse the request if it has not."""
        if self.headers.get("proxy-authorization") == self.server.endpoint.authorization:
            self._has_token = True
        if not self._has_token:  # Some clients, such as git, show it only when they are asked.
            self._refuse(407, _NO_CASE, ("proxy-authenticate", 'Basic realm="agentbench"'))
        return self._has_token

    def _host_and_port(self) -> tuple[str, int] | None:
        try:
            return address(f"https://{self.path}")
        except ValueError:
            self._refuse(400, f"{self.command} needs a host and a port.")
            return None

    def _relay(self, channel: Channel | None, url: str, route: Route | None) -> None:
        try:
            target = address(url)
            content = read_body(self.headers, self.rfile)
        except (ValueError, ModelError) as error:
            (channel.refuse if channel else refusal)(f"a child process's unreadable request ({error})")
            self._refuse(400, str(error))
            return
        request = request_of(self.command, url, self.headers.items(), content)

        def send() -> HttpResponse:
            return upstream.send(route.authorize(request, content) if route else request, content)

        try:
            response = relay(request, send, channel)
            if response is None and "upgrade" in request.headers and url.startswith("http:"):
                self._upgrade(url, target)
                return
            response = response or _passed(send)
        except ConnectionError as error:
            self._refuse(403 if isinstance(error, Refused) else 502, str(error))
        else:
            self._write(response)

    def _write(self, response: HttpResponse) -> None:
        with closing(response):
            for piece in as_bytes(response, self.command):
                self.wfile.write(piece)

    def _refuse_connection(self, host: str, port: int) -> None:
        self._refuse(403, str(connection_refusal(host, port, "a child process's or libcurl's")))

    def _refuse(self, status: int, message: str, *headers: tuple[str, str]) -> None:
        response = served(Response(status, {"error": {"message": message}}), self.command)
        response.headers += [("connection", "close"), (REFUSED_HEADER, message), *headers]
        self.close_connection = True
        self._write(response)

    def _accept_tunnel(self) -> None:
        self.wfile.write(b"HTTP/1.1 200 Connection established\r\n\r\n")

    def _upgrade(self, url: str, target: tuple[str, int]) -> None:
        """Pass a WebSocket on to an allowed host."""
        path = urlsplit(url)._replace(scheme="", netloc="").geturl()
        del self.headers["proxy-authorization"]
        lines = [f"GET {path} HTTP/1.1", *map(": ".join, self.headers.items()), "", ""]
        with socket.create_connection(target) as remote:
            remote.sendall("\r\n".join(lines).encode("latin-1"))
            self._tunnel(remote)

    def _tunnel(self, remote: socket.socket) -> None:
        self.close_connection = True
        ends = self.connection, remote
        sending = threading.Thread(target=_pipe, args=ends, name="agentbench-tunnel", daemon=True)
        sending.start()
        _pipe(remote, self.connection)
        sending.join()


def _passed(send: Callable[[], HttpResponse]) -> HttpResponse:
    real = send()
    return replace(real, headers=end_to_end(real.headers, "content-encoding"))


def _pipe(source: socket.socket, sink: socket.socket) -> None:
    with suppress(OSError):
        while data := source.recv(1 << 16):
            sink.sendall(data)
    with suppress(OSError):
        sink.shutdown(socket.SHUT_WR)
