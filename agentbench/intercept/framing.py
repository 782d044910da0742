"""HTTP/1.1 as bytes, for the gateway and for libraries that build a response only by parsing one."""

import io
from collections.abc import Iterator
from email.message import Message
from http import HTTPStatus
from typing import Any

from agentbench.intercept.messages import AsyncHttpResponse, HttpResponse, header
from agentbench.wire import check_size

_PHRASES = {status.value: status.phrase for status in HTTPStatus}


class Framing:
    """Writes a response's head, and frames its chunks if its length is not known."""

    def __init__(self, answer: HttpResponse | AsyncHttpResponse, method: str) -> None:
        self._bodiless = method == "HEAD" or answer.status in (204, 304)
        self._chunked = not self._bodiless and not header(answer.headers, "content-length")
        lines = [f"HTTP/1.1 {answer.status} {_PHRASES.get(answer.status, '')}"]
        lines += [" ".join(f"{name}: {value}".splitlines()) for name, value in answer.headers]
        lines += ["transfer-encoding: chunked"] if self._chunked else []
        self.head = "\r\n".join([*lines, "", ""]).encode("latin-1", "replace")
        self.tail = b"0\r\n\r\n" if self._chunked else b""

    def frame(self, chunk: bytes) -> bytes:
        if self._bodiless or not chunk:
            return b""
        return b"%x\r\n%b\r\n" % (len(chunk), chunk) if self._chunked else chunk


def as_bytes(answer: HttpResponse, method: str) -> Iterator[bytes]:
    framing = Framing(answer, method)
    yield framing.head
    yield from filter(None, map(framing.frame, answer.chunks))
    yield framing.tail


class ResponseFile(io.RawIOBase):
    """Lets a response be read as if from a socket."""

    def __init__(self, answer: HttpResponse, method: str) -> None:
        self._answer, self._pieces, self._rest = answer, as_bytes(answer, method), memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        rest = self._rest or memoryview(next(self._pieces, b""))
        size = min(len(buffer), len(rest))
        buffer[:size], self._rest = rest[:size], rest[size:]
        return size

    def close(self) -> None:
        if not self.closed:
            super().close()
            self._answer.close()


def read_body(headers: Message, file: io.BufferedIOBase) -> bytes:
    """Read a request's body. Raises ValueError if it is malformed, and ModelError if it is too large."""
    body = bytearray()

    def take(size: int) -> None:
        check_size(len(body) + size)
        if size < 0 or len(piece := file.read(size)) < size:
            raise ValueError("The body does not have the stated length.")
        body.extend(piece)

    if "chunked" not in headers.get("transfer-encoding", "").lower():
        take(int(headers.get("content-length", 0)))
        return bytes(body)
    while size := int(file.readline(1024).partition(b";")[0], 16):
        take(size)
        file.readline(2)
    while file.readline(1 << 16).strip():  # trailers
        pass
    return bytes(body)
