"""The backstop. Every attempt is aimed at a socket of the test's own, which must see nothing."""

import asyncio
import http.client
import multiprocessing.connection
import os
import select
import socket
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from unittest import mock

import aiohttp
import httpx
import httpx2
import pytest
import requests
import vcr
from support.intercept import CLIENTS, case, inside, new_channel
from support.loopback import ModelServer

from agentbench.channels import Refused
from agentbench.intercept import current_channel, own_traffic
from agentbench.wire import Response

needs_unix = pytest.mark.skipif(not hasattr(socket, "AF_UNIX"), reason="needs Unix sockets")


@pytest.fixture
def listener():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield listener


@pytest.fixture
def port(listener):
    return listener.getsockname()[1]


@pytest.fixture
def server():
    with ModelServer(lambda body: Response(200, "real")) as server:
        yield server


@pytest.fixture
def socket_path():
    with tempfile.TemporaryDirectory() as folder:  # tmp_path may be too long for a socket
        yield f"{folder}/own.sock"


def was_reached(listener):
    return bool(select.select([listener], [], [], 0)[0])


def create_connection(host, port):
    socket.create_connection((host, port)).close()


def connect(host, port):
    with socket.socket() as sock:
        sock.connect((host, port))


def connect_ex(host, port):
    with socket.socket() as sock:
        sock.connect_ex((host, port))


def open_connection(host, port):
    async def main():
        _, writer = await asyncio.open_connection(host, port)
        writer.close()
        await writer.wait_closed()

    asyncio.run(main())


WAYS = [create_connection, connect, connect_ex, open_connection]


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
@pytest.mark.parametrize("way", WAYS)
def test_a_connection_is_refused_and_latched_though_swallowed(way, host, listener, port):
    with case(allow=[f"localhost:{port + 1}"]) as channel, suppress(OSError):
        way(host, port)
    assert (channel.fault.kind, f":{port}" in channel.fault.message) == ("refused", True)
    assert not was_reached(listener)


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
@pytest.mark.parametrize("way", WAYS)
def test_an_allowed_host_is_reached(way, host, listener, port):
    with case(allow=[f"localhost:{port}"]) as channel:
        way(host, port)
    assert (channel.fault, was_reached(listener)) == (None, True)


@pytest.fixture
def names(monkeypatch):
    """A resolver of the test's own, for which every name under .test is this machine."""
    real, asked = socket._socket.getaddrinfo, []

    def getaddrinfo(host, port, *rest):
        if str(host).endswith(".test"):
            asked.append(host)
            host = "127.0.0.1"
        return real(host, port, *rest)

    monkeypatch.setattr(socket._socket, "getaddrinfo", getaddrinfo)
    monkeypatch.setattr("agentbench.intercept.guard._names_at", {})
    return asked


@pytest.mark.parametrize(
    ("allowed", "host"), [("db.test", "db.test"), ("*.eu.test", "db.eu.test"), ("db.test", "127.0.0.1")]
)
@pytest.mark.parametrize("way", [create_connection, open_connection])
def test_an_allowed_name_covers_its_addresses(way, allowed, host, names, listener, port):
    with case(allow=[f"{allowed}:{port}"]) as channel:
        way(host, port)
    assert (channel.fault, was_reached(listener)) == (None, True)


@pytest.mark.parametrize("way", [create_connection, open_connection])
def test_any_other_name_is_not_even_looked_up(way, names, port):
    with case(allow=["db.test"]) as channel, pytest.raises(Refused):
        way("secret.test", port)
    assert (names, f"secret.test:{port}" in channel.fault.message) == ([], True)


def test_a_datagram_is_refused():
    with socket.socket(type=socket.SOCK_DGRAM) as inbox, socket.socket(type=socket.SOCK_DGRAM) as sock:
        inbox.bind(("127.0.0.1", 0))
        with case(), pytest.raises(Refused):
            sock.sendto(b"x", inbox.getsockname())
        assert not was_reached(inbox)


@needs_unix
@pytest.mark.parametrize("allowed", [False, True])
def test_a_unix_socket_is_refused_unless_its_path_is_allowed(allowed, socket_path):
    with socket.create_server(socket_path, family=socket.AF_UNIX) as listener:
        with (
            case(allow=[socket_path] * allowed) as channel,
            socket.socket(socket.AF_UNIX) as sock,
            suppress(Refused),
        ):
            sock.connect(socket_path)
        assert (was_reached(listener), channel.fault is None) == (allowed, allowed)


@needs_unix
def test_the_interpreters_plumbing_is_left_alone(socket_path):
    with case() as channel, multiprocessing.connection.Listener(socket_path):
        multiprocessing.connection.Client(socket_path).close()
        asyncio.run(asyncio.to_thread(socket.getaddrinfo, "localhost", 0))
    assert channel.fault is None


def test_multiprocessing_is_no_way_to_a_tcp_port(listener, port):
    with case(), pytest.raises(Refused):
        multiprocessing.connection.Client(("127.0.0.1", port))
    assert not was_reached(listener)


def requests_session():
    session = requests.Session()
    session.trust_env = False
    return session


SESSIONS = [lambda: httpx.Client(trust_env=False), lambda: httpx2.Client(trust_env=False), requests_session]


@pytest.mark.parametrize("make", SESSIONS, ids=["httpx", "httpx2", "requests"])
def test_an_open_connection_is_no_way_round(make, server):
    with make() as session:
        session.get(server.origin)
        with case() as channel, pytest.raises(Exception, match="refused"):
            session.get(server.origin)
        with case(rules={"/": Response(200, "served")}):
            assert session.get(f"{server.origin}/").text == "served"
        with case(record=["127.0.0.1"]):
            assert [session.get(server.origin).text for _ in range(3)] == ["real"] * 3
    assert (channel.fault.kind, len(server.requests)) == ("refused", 4)
    assert server.connections <= 2


def test_an_open_aiohttp_connection_is_no_way_round(server):
    async def main():
        async with aiohttp.ClientSession() as session:
            await (await session.get(server.origin)).read()
            with case(), pytest.raises(aiohttp.ClientConnectorError):
                await session.get(server.origin)

    asyncio.run(main())
    assert len(server.requests) == 1


def test_an_open_http_client_connection_is_no_way_round(server):
    with closing(http.client.HTTPConnection("127.0.0.1", server.port)) as connection:
        connection.request("GET", "/")
        connection.getresponse().read()
        with case(), pytest.raises(Refused):
            connection.putrequest("GET", "/")
            connection.endheaders()
    assert len(server.requests) == 1


def test_a_websocket_cannot_be_recorded(server):
    async def main():
        async with aiohttp.ClientSession() as session:
            await session.ws_connect(server.origin)

    with case(record=["127.0.0.1"]) as channel, pytest.raises(aiohttp.ClientConnectorError):
        asyncio.run(main())
    assert ("WebSocket" in channel.fault.message, server.connections) == (True, 0)


@pytest.mark.parametrize("fetch", CLIENTS.values(), ids=CLIENTS)
def test_the_users_own_cassette_does_not_go_live(fetch, server, tmp_path):
    with (
        case() as channel,
        vcr.use_cassette(str(tmp_path / "c.yaml"), record_mode="all"),
        pytest.raises(Exception, match="refused"),
    ):
        fetch("GET", f"{server.origin}/")
    assert (channel.fault.kind, server.connections) == ("refused", 0)


def test_a_thread_that_was_running_before_the_case_belongs_to_it(listener, port):
    with ThreadPoolExecutor(1) as pool:
        pool.submit(int).result()
        with case() as channel:
            assert isinstance(pool.submit(connect, "127.0.0.1", port).exception(), Refused)
        assert (channel.fault.kind, was_reached(listener)) == ("refused", False)
        pool.submit(connect, "127.0.0.1", port).result()
    assert was_reached(listener)


@pytest.mark.parametrize("fetch", CLIENTS.values(), ids=CLIENTS)
def test_own_traffic_reaches_other_threads_only_if_it_asks_to(fetch, server):
    url = f"http://localhost:{server.port}/"
    with case(), ThreadPoolExecutor(1) as pool:
        with own_traffic():
            assert fetch("GET", url) == (200, b"real")
            assert "offline guard" in str(pool.submit(fetch, "GET", url).exception())
        with own_traffic(threads=True):
            assert pool.submit(fetch, "GET", url).result() == (200, b"real")
    assert len(server.requests) == 2


def test_own_traffic_and_cases_nest_either_way(listener, port):
    with own_traffic(), inside(new_channel()):
        with pytest.raises(Refused):
            connect("127.0.0.1", port)
        assert not was_reached(listener)
        with own_traffic():
            connect("127.0.0.1", port)
    assert was_reached(listener)


LAZINESS = """
import sys
from agentbench.channels import Channel, Routes, Script
from agentbench.intercept import routing
with routing(Channel(Routes(), Script(), None)):
    heavy = {"httpx", "httpx2", "httpcore2", "urllib3", "aiohttp", "http.client", "vcr"} & set(sys.modules)
    assert not heavy, heavy
from support.intercept import CLIENTS, case
from agentbench.wire import Response
with case(rules={"/": Response(200, "served")}):
    for name, fetch in CLIENTS.items():
        assert fetch("GET", sys.argv[1]) == (200, b"served"), name
"""


def test_libraries_are_patched_when_they_are_imported_and_no_sooner(server, pytestconfig):
    command = [sys.executable, "-W", "error", "-c", LAZINESS, f"{server.origin}/"]
    subprocess.run(command, cwd=pytestconfig.rootpath / "tests", check=True)
    assert server.connections == 0


def test_a_hook_that_was_lost_is_put_back(server, monkeypatch):
    import httpcore2

    with case():
        pool = httpcore2.ConnectionPool
        monkeypatch.setattr(pool, "handle_request", pool.handle_request.__wrapped__)
    with case(rules={"/": Response(200, "served")}):
        assert CLIENTS["httpx2"]("GET", f"{server.origin}/") == (200, b"served")


def test_the_users_mocks_work_as_ever():
    with case(), mock.patch("aiohttp.ClientSession._request") as request:
        assert isinstance(request, mock.AsyncMock)
    with mock.patch("os.system", return_value="mocked"), case():
        assert os.system("exit 0") == "mocked"


def test_blocks_that_overlap_leave_no_channel_behind():
    first, second = case(), case()
    first.__enter__()
    channel = second.__enter__()
    first.__exit__(None, None, None)
    assert current_channel() is channel
    second.__exit__(None, None, None)
    assert current_channel() is None
