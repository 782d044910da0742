"""A model on loopback that speaks every format, whole or streamed.

with ModelServer(lambda body: Reply("Hello.")) as server:
    server.faults += [Status(429, {"retry-after": "0"}), Cut(events=2), Silence()]
    ...  # point a client at server.url, then read server.requests
"""

import socket
import threading
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from agentbench import wire
from agentbench.wire import Reply, Request, Response, embeddings


@dataclass
class Seen:
    """A request that the server got."""

    method: str
    path: str  # with its query
    headers: dict[str, str]  # names in lower case
    body: Any


@dataclass
class Status:
    """An HTTP error, which clients may retry."""

    status: int
    headers: dict[str, str] = field(default_factory=dict)
    message: str = "A scripted fault."


@dataclass
class Cut:
    """The answer stops after so many events, or halfway through a body. `clean` keeps the HTTP valid."""

    events: int = 1
    clean: bool = False
    answer: Reply | Response | None = None  # by default, what `respond` gives
    stalls: bool = False  # the connection stays open until the server stops


@dataclass
class Silence:
    """No answer. The server hangs up after so many seconds, or else when it stops."""

    seconds: float | None = None


class ModelServer:
    """Answers each request with the next of `faults`, or else with `respond(body)`.

    Either may give a Reply, its text, a Response or a fault; None in `faults` lets a request through.
    `/embeddings` is answered as the fake model does. `respond` runs in the connection's thread.
    """

    def __init__(self, respond=lambda body: "Hello.", faults=()):
        self.respond = respond
        self.faults = deque(faults)
        self.requests: list[Seen] = []
        self.connections = 0
        self._stopping = threading.Event()
        self._server = _Server(self)
        self._thread = threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True)
        self.port = self._server.server_port
        self.origin = f"http://127.0.0.1:{self.port}"
        self.url = f"{self.origin}/v1"

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, exc_type, *_):
        self._stopping.set()
        self._server.shutdown()
        for connection in list(self._server.open):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
        self._server.server_close()
        if self._server.errors and exc_type is None:
            raise self._server.errors[0]

    def _answer(self, seen):
        self.requests.append(seen)
        with suppress(IndexError):
            if (fault := self.faults.popleft()) is not None:
                return fault
        if seen.path.partition("?")[0].endswith("/embeddings"):
            return embeddings.write(seen.body)
        return self.respond(seen.body)


class _Server(ThreadingHTTPServer):
    request_queue_size = 1024

    def __init__(self, model):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.model, self.open, self.errors = model, set(), []

    def server_bind(self):  # without the look-up of the host's name
        self.socket.bind(self.server_address)
        self.server_port = self.socket.getsockname()[1]

    def process_request(self, request, client_address):
        self.model.connections += 1
        self.open.add(request)
        super().process_request(request, client_address)

    def close_request(self, request):
        self.open.discard(request)
        super().close_request(request)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        try:
            super().handle()
        except ConnectionError:
            pass  # the client went away
        except Exception as error:
            self.server.errors.append(error)  # a bug in the test's `respond`, raised when the server stops

    def do_POST(self):
        model = self.server.model
        body = wire.decode_body(self.rfile.read(int(self.headers.get("content-length", 0))))
        headers = {name.lower(): value for name, value in self.headers.items()}
        form = wire.format_of(Request(self.command, self.path, body)) or wire.chat
        answer, cut = model._answer(Seen(self.command, self.path, headers, body)), None
        if isinstance(answer, Cut):
            answer, cut = answer.answer or model.respond(body), answer
        if isinstance(answer, Silence):
            model._stopping.wait(answer.seconds)
            self.close_connection = True
            return
        if isinstance(answer, Status):
            answer = Response(
                answer.status, form.write_error(answer.status, answer.message).body, answer.headers
            )
        elif not isinstance(answer, Response):
            reply = Reply(answer) if isinstance(answer, str) else answer
            answer = form.write_reply(reply, body or {}, self.path)
        self._send(answer, cut)

    do_GET = do_PUT = do_PATCH = do_DELETE = do_POST

    def _send(self, response, cut):
        content = wire.encode_body(response.body)
        if response.events is None:
            framing = {"content-type": "application/json", "content-length": str(len(content))}
            pieces = [content[: len(content) // 2] if cut else content]
        else:
            framing = {"content-type": "text/event-stream", "transfer-encoding": "chunked"}
            chunks = wire.encode_stream(response)[1][: cut and cut.events]
            chunks += [b""] if not cut or cut.clean else []
            pieces = [b"%x\r\n%b\r\n" % (len(chunk), chunk) for chunk in chunks]
        self.send_response(response.status)
        for name, value in (framing | response.headers).items():
            self.send_header(name, value)
        self.end_headers()
        for piece in pieces:
            self.wfile.write(piece)
        if cut and cut.stalls:
            self.server.model._stopping.wait()
        self.close_connection |= bool(cut)

    def log_message(self, *_):
        pass
