"""MCP plugins, against a real server. A server that misbehaves from its start is a line of Python."""

import asyncio
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

from agentbench import Kernel
from agentbench.errors import CaseError, UsageError
from agentbench.kernel.mcp import McpPlugin, McpToolError

pytest.importorskip("mcp", reason="needs the mcp extra")
pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs process groups")

SERVER = ["python", str(Path(__file__).with_name("mcp_server.py"))]

# Speaks the protocol by hand: a tool on each of three pages, a stray print, and a child left behind.
PAGED = """
import json, os, subprocess, sys
print("Starting up", flush=True)
child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(60)"])
open("pids", "w").write(f"{os.getpid()} {child.pid}")
for message in map(json.loads, sys.stdin):
    page = int(message.get("params", {}).get("cursor", 0))
    if message["method"] == "initialize":
        version, info = message["params"]["protocolVersion"], {"name": "paged", "version": "1"}
        answer = {"result": {"protocolVersion": version, "capabilities": {"tools": {}}, "serverInfo": info}}
    elif message["method"] == "tools/list":
        more = {"nextCursor": str(page + 1)} if page < 2 else {}
        answer = {"result": {"tools": [{"name": f"t{page}", "inputSchema": {"type": "object"}}], **more}}
    else:
        answer = {"error": {"code": -32602, "message": "Not today."}}
    if "id" in message:
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"], **answer}), flush=True)
    if message.get("params", {}).get("name") == "t2":
        sys.exit(4)
"""


@pytest.fixture(autouse=True)
def short_grace(monkeypatch):
    monkeypatch.setattr("agentbench.kernel.mcp.server._GRACE", 0.3)


def kernel_with(plugin):
    kernel = Kernel()
    kernel.add_plugin(plugin, "server")
    return kernel


def is_running(pid):
    try:
        os.kill(pid, 0)
        # In a container, an orphan may stay a zombie.
        return sys.platform != "linux" or ") Z " not in Path(f"/proc/{pid}/stat").read_text()
    except OSError:
        return False


def are_gone(folder):
    """Whether the processes in the file `pids` have ended."""
    for _ in range(100):
        if not any(is_running(int(pid)) for pid in (folder / "pids").read_text().split()):
            return True
        time.sleep(0.05)
    return False


def test_a_real_server_from_start_to_death(monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", "secret")

    async def main():
        async with McpPlugin(SERVER, env={"GIVEN": "a ${SOME_API_KEY}"}) as plugin:
            call = kernel_with(plugin).invoke
            add = next(iter(plugin))
            assert (add.name, add.description, add.parameters["required"]) == (
                "add",
                "Adds two numbers.",
                ["a", "b"],
            )
            assert await asyncio.gather(call("add", a=1, b=2), call("add", a=3, b=4)) == [3, 7]
            assert await call("tables.book", people=None) == {"result": "booked for None"}
            assert await call("photo") == "The terrace:\n[image/png]"
            assert [await call("variable", name=name) for name in ("GIVEN", "SOME_API_KEY")] == [
                "a secret",
                "unset",
            ]
            with pytest.raises(McpToolError, match="No table is that large"):
                await call("tables.book", people=7)
            assert await call("chatter") == "done"
            for name in ("die", "photo"):
                with pytest.raises(
                    CaseError, match=f"status 3 before it answered the call of {name}"
                ) as error:
                    await call(name)
                assert error.value.kind == "setup"
                assert error.value.detail.endswith("the end of the noise\nthe disk is on fire")
                assert len(error.value.detail) < 5_000

    asyncio.run(main())


def test_cancellation_ends_a_stubborn_server_and_its_child(tmp_path):
    plugin = McpPlugin(SERVER, cwd=tmp_path)

    async def use():
        async with plugin:
            await kernel_with(plugin).invoke("hang")

    async def main():
        task = asyncio.create_task(use())
        while "hanging" not in plugin.last_output():
            assert not task.done()
            await asyncio.sleep(0.02)
        for _ in range(2):  # the second strikes while the server is being stopped
            task.cancel()
            await asyncio.sleep(0.05)
        with pytest.raises(asyncio.CancelledError):
            await task

    asyncio.run(main())
    assert are_gone(tmp_path)


def test_pages_stray_output_and_a_child_left_behind(tmp_path):
    async def main():
        async with McpPlugin(["python", "-c", PAGED], cwd=tmp_path) as plugin:
            assert [function.name for function in plugin] == ["t0", "t1", "t2"]
            assert plugin.last_output() == "Starting up"
            with pytest.raises(McpToolError, match="Not today"):
                await kernel_with(plugin).invoke("t0")
            raise KeyError("the caller's own, which must come out as it is")

    with pytest.raises(KeyError):
        asyncio.run(main())
    assert are_gone(tmp_path)


def test_a_server_does_not_outlive_a_client_that_is_killed(tmp_path):
    client = """
import asyncio, os, sys
from agentbench.kernel.mcp import McpPlugin
async def main():
    async with McpPlugin(["python", "-c", sys.argv[1]]):
        os.kill(os.getpid(), 9)
asyncio.run(main())
"""
    assert subprocess.run([sys.executable, "-c", client, PAGED], cwd=tmp_path).returncode == -9
    assert are_gone(tmp_path)


def test_a_death_between_calls_is_not_missed(tmp_path):
    async def main():
        async with McpPlugin(["python", "-c", PAGED], cwd=tmp_path) as plugin:
            with pytest.raises(McpToolError):
                await kernel_with(plugin).invoke("t2")
            assert await asyncio.to_thread(are_gone, tmp_path)
            await asyncio.sleep(0.05)

    with pytest.raises(CaseError, match="exited with status 4"):
        asyncio.run(main())


@pytest.mark.parametrize(
    ("command", "timeout", "message", "output"),
    [
        (["./no-such-server"], 60, "cannot start: .*no-such-server", ""),
        (["python", "-c", "import no_such_module"], 60, "exited with status 1", "No module named"),
        (["sh", "-c", "echo waiting >&2; sleep 60"], 0.5, "did not answer .* in 0.5 s", "waiting"),
        (["python", "-c", "print('x' * 33_000_000, end=''); input(); input()"], 60, "more than 32 MB", ""),
    ],
)
def test_a_server_that_never_gets_going(command, timeout, message, output):
    with pytest.raises(CaseError, match=message) as error:
        asyncio.run(McpPlugin(command, timeout=timeout).__aenter__())
    assert error.value.kind == "setup"
    assert output in error.value.detail


def test_bad_usage(monkeypatch):
    with pytest.raises(UsageError, match="list of words"):
        McpPlugin("python server.py")
    monkeypatch.setitem(sys.modules, "mcp", None)
    with pytest.raises(UsageError, match="`mcp` extra") as error:
        asyncio.run(McpPlugin(SERVER).__aenter__())
    assert 'pip install ".[mcp]"' in error.value.hint
