"""Offers an MCP server's tools as functions, and puts its failures into plain words."""

import asyncio
import json
import shlex
import sys
from collections.abc import Awaitable, Iterator, Mapping, Sequence
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar

from agentbench.errors import AgentbenchError, CaseError, UsageError
from agentbench.kernel.function import Function
from agentbench.kernel.variables import expand

if TYPE_CHECKING:
    from agentbench.kernel.mcp.server import Server

T = TypeVar("T")


class McpToolError(AgentbenchError):
    """The server says that a call failed. The text is for the model."""


class McpPlugin:
    """Runs a server inside `async with`. Iterating over it gives the server's tools.

    `env` is added to the few variables that the SDK lets a server inherit, and may hold `${VARIABLE}`.
    `timeout` is the most seconds that the server may take over any one answer.
    """

    def __init__(
        self,
        command: Sequence[str],
        *,
        cwd: Path | str | None = None,
        env: Mapping[str, str] | None = None,
        timeout: float = 120,
    ) -> None:
        if isinstance(command, str) or not command:
            raise UsageError("an MCP server's command is a list of words, such as [python, server.py]")
        self._command, self._cwd, self._env, self._timeout = command, cwd, env or {}, timeout
        self._functions: list[Function] = []
        self._server: Server | None = None
        self._failed = False

    def __iter__(self) -> Iterator[Function]:
        return iter(self._functions)

    def last_output(self) -> str:
        """Return the end of what the server wrote, apart from the protocol's messages."""
        return self._server.last_output() if self._server else ""

    async def __aenter__(self) -> Self:
        if find_spec("mcp") is None:
            hint = 'Install it from the folder of agentbench: pip install ".[mcp]"'
            raise UsageError("MCP plugins need the `mcp` extra", hint=hint)
        from agentbench.kernel.mcp.server import Server

        server = self._server = Server()
        self._failed = False
        program, *words = self._command
        program = sys.executable if program in ("python", "python3") else program
        env = {name: expand(value) for name, value in self._env.items()}
        try:
            await server.start([program, *words], self._cwd, env)
            tools = await self._answer(server, "the request for its tools", server.list_tools())
            self._functions = [self._function(server, tool) for tool in tools]
        except BaseException as error:
            await server.stop(patient=False)
            if isinstance(error, OSError | McpToolError):
                raise self._failure(f"cannot start: {error}") from None
            raise
        return self

    async def __aexit__(self, kind: type[BaseException] | None, *_: object) -> None:
        assert self._server
        ending = self._server.ending()
        await self._server.stop(patient=kind is None and not self._failed)
        if ending and kind is None and not self._failed:
            raise self._failure(ending)

    def _function(self, server: "Server", tool: dict[str, Any]) -> Function:
        name = tool["name"]

        async def invoke(**arguments: Any) -> Any:
            call = server.call_tool(name, arguments)
            return result_of(await self._answer(server, f"the call of {name}", call))

        return Function.from_schema(name, tool.get("description") or "", tool["inputSchema"], invoke)

    async def _answer(self, server: "Server", question: str, answer: Awaitable[T]) -> T:
        try:
            async with asyncio.timeout(self._timeout):
                return await answer
        except TimeoutError:
            raise self._failure(f"did not answer {question} in {self._timeout:g} s") from None
        except Exception as error:  # Each version of the SDK has its own exceptions.
            if ending := await server.exit_report():
                raise self._failure(f"{ending} before it answered {question}") from None
            raise McpToolError(str(error)) from None

    def _failure(self, what: str) -> CaseError:
        self._failed = True
        message = f"the MCP server `{shlex.join(self._command)}` {what}"
        return CaseError("setup", message, detail=self.last_output())


def result_of(answer: dict[str, Any]) -> Any:
    """Read the value in a server's answer to a call. Raise McpToolError if the answer is an error."""
    text = "\n".join(map(_as_text, answer.get("content") or []))
    if answer.get("isError"):
        raise McpToolError(text or "the tool failed, and gave no reason")
    if (structured := answer.get("structuredContent")) is None:
        return text
    if not isinstance(structured, dict) or structured.keys() != {"result"}:
        return structured
    # Python servers wrap what is not an object as {"result": …}, and then the text shows it unwrapped.
    with suppress(ValueError):
        if json.loads(text) == structured:
            return structured
    return structured["result"]


def _as_text(block: dict[str, Any]) -> str:
    block = block.get("resource") or block
    if (text := block.get("text")) is not None:
        return str(text)
    return "[{}]".format(" ".join(filter(None, (block.get("mimeType"), block.get("uri")))) or "binary data")
