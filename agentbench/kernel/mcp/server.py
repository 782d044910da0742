"""Runs a server's process, with a session of the SDK (1.x or 2.x) on its pipes.

The SDK's own stdio client hides its process: it cannot say how a server ended, and it leaves a
server's children running.
"""

import asyncio
import math
import os
import signal
import subprocess
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, cast

import anyio
from mcp import ClientSession, types
from mcp.client.stdio import get_default_environment
from mcp.shared.message import SessionMessage
from pydantic import TypeAdapter, ValidationError

MAX_MESSAGE = 32_000_000  # bytes
MAX_PAGES = 1_000
_LAST_OUTPUT = 4_000
_GRACE = 1.0  # seconds for a server to leave: after the end of its input, and again after SIGTERM
_KILL = getattr(signal, "SIGKILL", signal.SIGTERM)
_MESSAGE: TypeAdapter[Any] = TypeAdapter(types.JSONRPCMessage)


class Server(asyncio.SubprocessProtocol):
    """Talks to an MCP server. It returns raw answers, which are the same with every version of the SDK."""

    def __init__(self) -> None:
        self._process: asyncio.SubprocessTransport | None = None
        self._watchdog: subprocess.Popen[bytes] | None = None
        self._talk: asyncio.Task[None] | None = None
        self._line, self._output = bytearray(), bytearray()
        self._fault = ""  # why no more can be read
        self._exited, self._drained, self._ready = asyncio.Event(), asyncio.Event(), asyncio.Event()
        self._heard, self._incoming = anyio.create_memory_object_stream[SessionMessage | Exception](math.inf)
        self._outgoing, self._unsent = anyio.create_memory_object_stream[SessionMessage](math.inf)
        self._session = ClientSession(self._incoming, self._outgoing)

    async def start(self, command: list[str], cwd: Path | str | None, env: Mapping[str, str]) -> None:
        process, _ = await asyncio.get_running_loop().subprocess_exec(
            lambda: self, *command, cwd=cwd, env={**get_default_environment(), **env}, start_new_session=True
        )
        # The SDK's task groups would wrap the caller's exceptions, so they get a task of their own.
        self._talk = asyncio.create_task(self._write(process))
        await self._ready.wait()

    async def list_tools(self) -> list[dict[str, Any]]:
        await self._session.initialize()
        tools: dict[str, dict[str, Any]] = {}
        params = None
        for _ in range(MAX_PAGES):
            page = (await self._session.list_tools(params=params)).model_dump(mode="json", by_alias=True)
            tools |= {tool["name"]: tool for tool in page["tools"]}
            if not page["nextCursor"]:
                return list(tools.values())
            params = types.PaginatedRequestParams(cursor=page["nextCursor"])
        raise ValueError(f"its list of tools has more than {MAX_PAGES:,} pages")

    async def call_tool(self, name: str, arguments: dict[str, Any]) -> dict[str, Any]:
        return (await self._session.call_tool(name, arguments)).model_dump(mode="json", by_alias=True)

    def last_output(self) -> str:
        return (self._output + self._line[-_LAST_OUTPUT:]).decode(errors="replace").strip()

    def ending(self) -> str:
        """Say how the server ended, if it has."""
        if self._process is None or (status := self._process.get_returncode()) is None:
            return self._fault
        return f"was ended by signal {-status}" if status < 0 else f"exited with status {status}"

    async def exit_report(self) -> str:
        """Say how the server ended, after a short wait for its exit status and its remaining output."""
        if self.ending():
            await _within(_GRACE, self._drained)
        return self.ending()

    async def stop(self, *, patient: bool) -> None:
        """End the server and its process group. If this is cancelled, they are killed at once."""
        if self._talk:
            self._talk.cancel()
        try:
            if self._process:
                _input(self._process).close()
                await _within(_GRACE if patient else 0, self._exited)
                self._signal(signal.SIGTERM)
                await _within(_GRACE, self._exited)
        finally:
            for stream in (self._heard, self._incoming, self._outgoing, self._unsent):
                stream.close()
            if self._process:
                self._signal(_KILL)
                try:
                    await _within(_GRACE, self._drained)
                finally:
                    self._process.close()
        if self._talk:
            await asyncio.gather(self._talk, return_exceptions=True)

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._process = cast("asyncio.SubprocessTransport", transport)
        if sys.platform != "win32":
            # This shell kills the server once its input ends, which happens even if we are killed.
            command = ["/bin/sh", "-c", f"read _; kill -s KILL -- -{self._process.get_pid()}"]
            self._watchdog = subprocess.Popen(
                command, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL, start_new_session=True
            )

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        if fd == 2:
            self._note(data)
        elif not self._fault:
            *ends, rest = data.split(b"\n")
            for end in ends:
                self._receive(self._line + end)
                self._line.clear()
            self._line += rest
            if len(self._line) > MAX_MESSAGE:
                self._line.clear()
                self._hang_up(f"sent a message of more than {MAX_MESSAGE // 1_000_000} MB")

    def pipe_connection_lost(self, fd: int, exc: Exception | None) -> None:
        if fd == 1:
            self._hang_up("closed its output")

    def process_exited(self) -> None:
        self._signal(_KILL)  # its children would hold the pipes open
        if self._watchdog:
            with self._watchdog:
                self._watchdog.kill()
        self._exited.set()

    def connection_lost(self, exc: Exception | None) -> None:
        self._drained.set()

    async def _write(self, process: asyncio.SubprocessTransport) -> None:
        async with self._session:
            self._ready.set()
            async for item in self._unsent:
                line = item.message.model_dump_json(by_alias=True, exclude_unset=True) + "\n"
                if not _input(process).is_closing():
                    _input(process).write(line.encode())
            await asyncio.Future()  # Stay in the session, which has yet to fail the waiting calls.

    def _receive(self, line: bytearray) -> None:
        try:
            message = _MESSAGE.validate_json(line.decode(errors="replace"))
        except ValidationError:  # a stray `print`
            self._note(line + b"\n")
        else:
            with suppress(anyio.BrokenResourceError, anyio.ClosedResourceError):
                self._heard.send_nowait(SessionMessage(message))

    def _note(self, output: bytes | bytearray) -> None:
        self._output += output
        del self._output[:-_LAST_OUTPUT]

    def _hang_up(self, fault: str) -> None:
        self._fault = self._fault or fault
        self._heard.close()

    def _signal(self, number: int) -> None:
        if self._process and not self._exited.is_set():  # After its exit, the id may be another process's.
            with suppress(ProcessLookupError, PermissionError):
                if sys.platform == "win32":
                    self._process.kill()
                else:
                    os.killpg(self._process.get_pid(), number)


def _input(process: asyncio.SubprocessTransport) -> asyncio.WriteTransport:
    return cast("asyncio.WriteTransport", process.get_pipe_transport(0))


async def _within(seconds: float, event: asyncio.Event) -> None:
    with suppress(TimeoutError):
        await asyncio.wait_for(event.wait(), seconds)
