"""Every HTTP library, through a real channel, against a server of the test's own."""

import asyncio
import gzip
import io
import json
import shutil
import ssl
import subprocess
import urllib.error
import urllib.request
from unittest import mock

import aiohttp
import httpx
import httpx2
import pytest
import requests
import urllib3
from support.intercept import CLIENTS, case, new_channel
from support.loopback import Cut, ModelServer

from agentbench.channels import Exchange, Hosts
from agentbench.errors import CaseError
from agentbench.intercept import child_environment
from agentbench.intercept.gateway import Gateway
from agentbench.wire import Event, Response

NATURAL_ERRORS = {
    "httpx": httpx.ConnectError,
    "httpx2": httpx2.ConnectError,
    "requests": requests.ConnectionError,
    "urllib3": urllib3.exceptions.MaxRetryError,
    "urllib": urllib.error.URLError,
    "http.client": ConnectionError,
    "aiohttp": aiohttp.ClientConnectorError,
}
WEATHER = {"city": "Zürich", "degrees": 21}


@pytest.fixture(params=CLIENTS)
def library(request):
    return request.param


@pytest.fixture
def fetch(library):
    return CLIENTS[library]


@pytest.fixture
def server():
    with ModelServer(lambda body: Response(200, WEATHER)) as server:
        yield server


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_a_rule_answers_without_any_connection(fetch, server, scheme):
    url = f"{scheme}://127.0.0.1:{server.port}/weather?city=Z%C3%BCrich"
    with case(rules={url: Response(201, WEATHER)}) as channel:
        status, content = fetch("POST", url, b"x=1")
    assert (status, json.loads(content)) == (201, WEATHER)
    assert (server.connections, channel.fault) == (0, None)


@pytest.mark.parametrize(
    ("method", "answer", "content"),
    [
        ("GET", Response(204), b""),
        ("HEAD", Response(200, "text"), b""),
        ("GET", Response(404, b"\xff\x00"), b"\xff\x00"),
        ("GET", Response(200, "x" * 3_000_000), b"x" * 3_000_000),
        ("GET", Response(200, "ok", {"content-length": "99", "content-encoding": "gzip"}), b"ok"),
        ("GET", Response(200, events=[Event("a"), Event("b")]), b"data: a\n\ndata: b\n\n"),
    ],
    ids=["empty", "head", "binary", "large", "stale-framing", "events"],
)
def test_every_kind_of_body_is_served(fetch, server, method, answer, content):
    with case(rules={"/it": answer}):
        assert fetch(method, f"{server.origin}/it") == (answer.status, content)


def test_a_refusal_is_the_librarys_own_error_and_is_latched(library, fetch, server):
    with case() as channel, pytest.raises(NATURAL_ERRORS[library.removesuffix("-async")], match="refused"):
        fetch("GET", f"{server.origin}/weather")
    assert channel.fault.kind == "refused"
    assert f"GET {server.origin}/weather" in channel.fault.message
    assert server.connections == 0


def test_a_forwarded_request_is_unchanged_and_recorded(fetch, server):
    with case(record=["127.0.0.1"]) as channel:
        status, content = fetch("POST", f"{server.origin}/w?a=1", b'{"q":  1}', {"X-Mine": "yes"})
    assert (status, json.loads(content)) == (200, WEATHER)
    [seen], [kept] = server.requests, channel.interactions
    assert (seen.path, seen.headers["x-mine"], seen.headers["content-length"]) == ("/w?a=1", "yes", "9")
    assert (kept.request.url, kept.request.body) == (f"{server.origin}/w?a=1", {"q": 1})
    assert (kept.request.headers["x-mine"], kept.response.body) == ("yes", WEATHER)


def test_gzip_is_recorded_as_what_it_holds(fetch, server):
    server.faults.append(Response(200, gzip.compress(b'{"a":1}'), {"content-encoding": "gzip"}))
    with case(record=["127.0.0.1"]) as channel:
        assert fetch("GET", f"{server.origin}/") == (200, b'{"a":1}')
    response = channel.interactions[0].response
    assert response.body == {"a": 1}
    assert "content-encoding" not in response.headers


def test_a_forwarded_stream_is_recorded_as_events(fetch, server):
    events = [Event({"n": 1}, "tick"), Event("[DONE]"), Event("more")]
    server.faults.append(Response(200, events=events))
    with case(record=["127.0.0.1"]) as channel:
        assert fetch("GET", f"{server.origin}/")[1].endswith(b"data: more\n\n")
    assert channel.interactions[0].response.events == events


@pytest.mark.parametrize("answer", [Response(200, WEATHER), Response(200, events=[Event("a"), Event("b")])])
def test_a_cut_answer_is_never_recorded(fetch, server, answer):
    server.faults += [Cut(answer=answer)] * 4  # urllib3 tries again
    with case(record=["127.0.0.1"]) as channel, pytest.raises(Exception) as raised:
        fetch("GET", f"{server.origin}/")
    assert not isinstance(raised.value, AttributeError | TypeError | CaseError)
    assert channel.interactions == []
    with pytest.raises(CaseError, match="no whole answer"):
        channel.check()


@pytest.mark.parametrize("library", [name for name in CLIENTS if name != "http.client"])  # it follows none
def test_each_hop_of_a_redirect_goes_through_the_channel(fetch, server):
    with ModelServer() as other:
        server.faults.append(Response(302, headers={"location": "/next"}))
        server.faults.append(Response(302, headers={"location": f"{other.origin}/out"}))
        with case(record=[f"127.0.0.1:{server.port}"]) as channel, pytest.raises(Exception, match="refused"):
            fetch("GET", f"{server.origin}/first")
    assert [kept.request.url for kept in channel.interactions] == [
        f"{server.origin}/first",
        f"{server.origin}/next",
    ]
    assert other.connections == 0


def test_an_allowed_host_is_real_and_unrecorded(fetch, server):
    with case(allow=[f"localhost:{server.port}"]) as channel:
        status, content = fetch("PUT", f"{server.origin}/", b"data")
    assert (status, json.loads(content), server.requests[0].body) == (200, WEATHER, "data")
    assert (channel.interactions, channel.fault) == ([], None)


def test_an_allowed_host_does_not_cover_model_requests(fetch, server):
    body = json.dumps({"model": "m", "messages": []}).encode()
    with case(says=["Faked."], allow=["127.0.0.1"]):
        assert b"Faked." in fetch("POST", f"{server.url}/chat/completions", body)[1]
    assert server.connections == 0


def test_code_without_a_case_is_left_alone(fetch, server):
    with case():
        pass
    assert fetch("GET", f"{server.origin}/")[0] == 200


def upload_httpx(url):
    httpx2.post(url, content=iter([b"ab", b"cd"]), trust_env=False)


def upload_urllib3(url):
    with urllib3.PoolManager() as pool:
        pool.request("POST", url, body=io.BytesIO(b"abcd"))


def upload_urllib(url):
    CLIENTS["urllib"]("POST", url, iter([b"ab", b"cd"]))


def upload_aiohttp(url):
    async def pieces():
        yield b"ab"
        yield b"cd"

    CLIENTS["aiohttp"]("POST", url, pieces())


@pytest.mark.parametrize("upload", [upload_httpx, upload_urllib3, upload_urllib, upload_aiohttp])
def test_a_streamed_upload_is_both_recorded_and_sent(upload):
    received = new_channel()
    received.begin = mock.Mock(side_effect=lambda request: Exchange(request, response=Response(200)))
    with Gateway({}).admit(received) as env, case(record=["127.0.0.1"]) as channel:  # it reads chunked bodies
        upload(f"{env['OPENAI_BASE_URL']}/upload")
    assert channel.interactions[0].request.body == received.begin.call_args.args[0].body == "abcd"


def test_a_session_keeps_its_cookies(server):
    server.faults.append(Response(200, headers={"set-cookie": "id=7"}))
    with case(record=["127.0.0.1"]), requests.Session() as session:
        session.trust_env = False
        session.get(server.origin)
        session.get(server.origin)
    assert server.requests[1].headers["cookie"] == "id=7"


def test_a_response_past_the_limit_is_an_error(fetch, server, monkeypatch):
    monkeypatch.setattr("agentbench.wire.failures.MAX_BODY_BYTES", 10)
    with case(record=["127.0.0.1"]) as channel, pytest.raises(Exception, match="limit"):
        fetch("GET", f"{server.origin}/")
    with pytest.raises(CaseError, match="limit"):
        channel.check()


def secure_httpx(url, certificate, proxy):
    return httpx2.get(url, verify=ssl.create_default_context(cafile=certificate), proxy=proxy).json()


def secure_httpx_async(url, certificate, proxy):
    async def ask():
        context = ssl.create_default_context(cafile=certificate)
        async with httpx.AsyncClient(verify=context, proxy=proxy) as client:
            return (await client.get(url)).json()

    return asyncio.run(ask())


def secure_requests(url, certificate, proxy):
    with requests.Session() as session:
        session.trust_env = False
        return session.get(url, verify=certificate, proxies={"https": proxy}).json()


def secure_urllib(url, certificate, proxy):
    secure = urllib.request.HTTPSHandler(context=ssl.create_default_context(cafile=certificate))
    with urllib.request.build_opener(secure, urllib.request.ProxyHandler({"https": proxy})).open(url) as file:
        return json.load(file)


def secure_aiohttp(url, certificate, proxy):
    async def ask():
        context = ssl.create_default_context(cafile=certificate)
        async with aiohttp.request("GET", url, ssl=context, proxy=proxy) as response:
            answer = await response.json()
        # aiohttp does not wait for a TLS connection through a proxy to close.
        async with asyncio.timeout(20):
            while len(asyncio.get_running_loop()._selector.get_map()) > 1:
                await asyncio.sleep(0.005)
        return answer

    return asyncio.run(ask())


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    if not shutil.which("openssl"):
        pytest.skip("needs openssl")
    path = str(tmp_path_factory.mktemp("tls") / "own.pem")
    command = "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=own"
    options = ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", path, "-out", path]
    subprocess.run([*command.split(), *options], check=True, capture_output=True)
    return path


@pytest.mark.parametrize(
    "ask", [secure_httpx, secure_httpx_async, secure_requests, secure_urllib, secure_aiohttp]
)
def test_the_agents_tls_and_proxy_settings_serve_a_forward_and_nothing_else(ask, certificate, monkeypatch):
    monkeypatch.setenv("no_proxy", "")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate)
    server = ModelServer(lambda body: Response(200, WEATHER))
    server._server.socket = context.wrap_socket(server._server.socket, server_side=True)
    url = f"https://127.0.0.1:{server.port}/weather"
    proxy = child_environment({}, Hosts())["HTTPS_PROXY"]
    monkeypatch.setattr("agentbench.intercept.handler.current_hosts", lambda: Hosts(allow=["127.0.0.1"]))
    with server:
        with case(rules={url: Response(200, {"served": True})}):
            assert ask(url, certificate, proxy) == {"served": True}
        assert server.connections == 0
        with case(record=["127.0.0.1"]) as channel:
            assert ask(url, certificate, proxy) == WEATHER
    assert [kept.request.url for kept in channel.interactions] == [url]


@pytest.mark.parametrize("library", [httpx, httpx2])
def test_clients_share_a_tls_context_only_if_they_trust_the_same(library, certificate, monkeypatch):
    def context(transport=library.HTTPTransport, **options):
        return transport(**options)._pool._ssl_context

    with case():
        usual = context()
        assert context() is context(library.AsyncHTTPTransport) is usual
        assert context(verify=False).verify_mode == ssl.CERT_NONE
        assert library.create_ssl_context() is not usual
        monkeypatch.setenv("SSL_CERT_FILE", certificate)
        assert context().cert_store_stats()["x509"] == 1
        assert context(trust_env=False) is not context()
    assert context() is not context()
