"""A real MCP server for the tests, on either major version of the SDK."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

from pydantic import BaseModel

try:
    from mcp.server.mcpserver import Image, MCPServer
    from mcp.server.mcpserver.exceptions import ToolError
except ImportError:
    from mcp.server.fastmcp import FastMCP as MCPServer
    from mcp.server.fastmcp import Image
    from mcp.server.fastmcp.exceptions import ToolError

server = MCPServer("tests", log_level="CRITICAL")


class Booking(BaseModel):
    result: str


@server.tool()
def add(a: int, b: int) -> int:
    """Adds two numbers."""
    return a + b


@server.tool(name="tables.book")
def book(people: int | None) -> Booking:
    if people and people > 6:
        raise ToolError("No table is that large.")
    return Booking(result=f"booked for {people}")


@server.tool()
def photo():
    return ["The terrace:", Image(data=b"\x89PNG", format="png")]


@server.tool()
def variable(name: str) -> str:
    return os.environ.get(name, "unset")


@server.tool()
def chatter() -> str:
    sys.stderr.write("noise\n" * 200_000 + "the end of the noise\n")
    return "done"


@server.tool()
def die() -> None:
    print("the disk is on fire", file=sys.stderr, flush=True)
    os._exit(3)


@server.tool()
def hang() -> None:
    """Starts a child, and never answers. Both ignore SIGTERM."""
    child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(60)"], stdin=subprocess.DEVNULL)
    Path("pids").write_text(f"{os.getpid()} {child.pid}")
    print("hanging", file=sys.stderr, flush=True)
    time.sleep(60)


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # and so do its children
    server.run()
