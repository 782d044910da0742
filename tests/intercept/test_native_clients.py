"""Clients that go round the case's Python sockets: uvloop, libcurl, gRPC, Node, forks."""

import asyncio
import json
import multiprocessing
import shutil
import socket
import subprocess
import sys
from contextlib import closing, suppress
from urllib.request import urlopen

import pytest
from support.intercept import case
from support.loopback import ModelServer

from agentbench.channels import Refused
from agentbench.wire import Response

pytestmark = pytest.mark.filterwarnings("ignore:This process .* is multi-threaded:DeprecationWarning")


@pytest.fixture
def server():
    with ModelServer(lambda body: Response(200, "real")) as server:
        yield server


def by_curl_cffi(url):
    import curl_cffi

    with suppress(curl_cffi.CurlError):
        return curl_cffi.get(url).text


def by_async_curl_cffi(url):
    import curl_cffi

    async def get():
        async with curl_cffi.AsyncSession() as session:
            return (await session.get(url)).text

    with suppress(curl_cffi.CurlError):
        return asyncio.run(get())


def by_pycurl(url):
    import pycurl

    with closing(pycurl.Curl()) as curl, suppress(pycurl.error):
        curl.setopt(pycurl.URL, url)
        return curl.perform_rs()


def node(script):
    if not shutil.which("node"):
        pytest.skip("needs Node")
    done = subprocess.run(["node", "-e", script], capture_output=True, text=True, timeout=60)
    assert not done.stderr
    return done.stdout.strip()


def by_node_fetch(url):
    return node(f"fetch('{url}').then((r) => r.text()).then(console.log, () => null)")


def by_node_http(url):
    module = url.partition(":")[0]
    return node(f"require('{module}').get('{url}', (r) => r.pipe(process.stdout)).on('error', () => null)")


def read(url):
    with suppress(OSError), urlopen(url) as response:
        return response.read().decode()


def in_a_fork(function, *arguments):
    with multiprocessing.get_context("fork").Pool(1) as pool:
        return pool.apply(function, arguments)


def by_a_fork(url):
    return in_a_fork(read, url)


every_client = pytest.mark.parametrize(
    "get", [by_curl_cffi, by_async_curl_cffi, by_pycurl, by_node_fetch, by_node_http, by_a_fork]
)


@every_client
@pytest.mark.parametrize("scheme", ["http", "https"])
def test_a_swallowed_refusal_is_an_error_of_the_case(get, scheme, server):
    with case() as channel:
        get(f"{scheme}://127.0.0.1:{server.port}/orders")
    assert (server.connections, channel.fault.kind) == (0, "refused")
    assert str(server.port) in channel.fault.message


@every_client
def test_plain_http_gets_rules_and_allowed_hosts(get, server):
    with case(rules={"/fixed": Response(200, "served")}) as ruled:
        assert get(f"{server.origin}/fixed") == "served"
    assert server.connections == 0
    with case(allow=[f"localhost:{server.port}"]) as allowed:
        assert get(f"{server.origin}/orders") == "real"
    assert (ruled.fault, allowed.fault) == (None, None)


def test_nodes_other_connections_need_allow_hosts():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        script = f"""const socket = require('net').connect({port}, '127.0.0.1', () => process.exit());
            socket.on('error', (error) => console.log(error.code)).write('x')"""
        with case() as refused:
            assert node(script) == "ECONNREFUSED"
        with case(allow=["127.0.0.*"]) as allowed:
            assert node(script) == ""
    assert (refused.fault.kind, allowed.fault) == ("refused", None)


def test_nodes_websocket_reaches_an_allowed_host(server):
    options = json.dumps({"headers": {"connection": "upgrade", "upgrade": "websocket"}})
    with case(allow=[f"127.0.0.1:{server.port}"]):
        node(f"require('http').get('{server.origin}/live?a=1', {options}, () => process.exit())")
    assert [(seen.path, seen.headers["connection"]) for seen in server.requests] == [("/live?a=1", "upgrade")]


def connect(port):
    with suppress(OSError):
        socket.create_connection(("127.0.0.1", port)).close()


def test_a_forked_childs_socket_is_an_error_of_the_case(server):
    with case() as channel:
        in_a_fork(connect, server.port)
    assert (server.connections, f"127.0.0.1:{server.port}" in channel.fault.message) == (0, True)


def test_uvloop_reaches_only_allowed_hosts(server):
    uvloop = pytest.importorskip("uvloop")

    async def get():
        reader, writer = await asyncio.open_connection("localhost", server.port)
        writer.write(b"GET / HTTP/1.0\r\n\r\n")
        with closing(writer):
            return await reader.read()

    with case() as channel, pytest.raises(Refused):
        uvloop.run(get())
    assert (server.connections, channel.fault.kind) == (0, "refused")
    with case(allow=[f"localhost:{server.port}"]):
        assert b"real" in uvloop.run(get())


GRPC = """
import asyncio, sys, grpc
from support.intercept import case
async def call():
    async with grpc.aio.insecure_channel(f"dns:///{sys.argv[1]}") as link:
        await link.unary_unary("/shop/Order")(b"", timeout=5)
link = grpc.insecure_channel(sys.argv[1])
for attempt in lambda: link.unary_unary("/shop/Order")(b""), lambda: asyncio.run(call()):
    with case() as channel:
        try:
            attempt()
        except OSError:
            print(channel.fault.message)
"""

CONFINED = """
import atexit, socket, sys, threading, subprocess, _socket
from agentbench.channels import Hosts
from agentbench.intercept import confine, guard_process
allowed, other = map(int, sys.argv[1:])
hosts = Hosts(allow=[f"localhost:{allowed}", "/run/own.sock"])
confine([hosts]), confine([hosts]), guard_process(hosts)
subprocess.run([sys.executable, "-c", ""])
print(threading.active_count())
@atexit.register
def connect():
    for kind, port in (socket.socket, allowed), (socket.socket, other), (_socket.socket, other):
        try:
            print(kind().connect(("127.0.0.1", port)))
        except OSError as error:
            print(type(error).__name__)
"""


def python(script, pytestconfig, *arguments):
    command = [sys.executable, "-c", script, *map(str, arguments)]
    return subprocess.check_output(command, cwd=pytestconfig.rootpath / "tests", text=True).splitlines()


def test_a_grpc_call_is_refused(server, pytestconfig):
    target = f"127.0.0.1:{server.port}"
    assert python(GRPC, pytestconfig, target) == [f"the offline guard refused a connection to {target}"] * 2
    assert server.connections == 0


def has_landlock_for_tcp():
    import ctypes

    return sys.platform == "linux" and ctypes.CDLL(None).syscall(444, None, 0, 1) >= 4


def test_a_guarded_process_starts_no_thread_and_reaches_only_allowed_hosts_to_its_end(server, pytestconfig):
    with socket.create_server(("127.0.0.1", 0)) as other:
        said = python(CONFINED, pytestconfig, server.port, other.getsockname()[1])
    assert said == ["1", "None", "Refused", "PermissionError" if has_landlock_for_tcp() else "None"]
