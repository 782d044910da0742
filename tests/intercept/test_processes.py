"""Child processes: their environment, their proxy, and the gateway."""

import asyncio
import http.client
import json
import multiprocessing
import os
import shutil
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from urllib.parse import urlsplit

import anthropic
import httpx2
import openai
import pytest
from support.intercept import case, new_channel
from support.loopback import ModelServer, Silence

from agentbench.channels import Hosts
from agentbench.errors import CaseError
from agentbench.intercept import (
    DUMMY_KEY,
    child_environment,
    dummy_keys,
    own_traffic,
)
from agentbench.intercept.gateway import Gateway
from agentbench.wire import MAX_BODY_BYTES, Response

ASK = {"model": "m", "messages": [{"role": "user", "content": "Hi"}]}
SHOW_KEY = [sys.executable, "-S", "-c", "import os; print(os.environ['OPENAI_API_KEY'])"]
FETCH = "import sys, urllib.request; print(urllib.request.urlopen(sys.argv[1]).read().decode())"


@pytest.fixture
def server():
    with ModelServer(lambda body: "From the server." if body else Response(200, "real")) as server:
        yield server


def through_python(url):
    return subprocess.run(
        [sys.executable, "-S", "-c", FETCH, url], capture_output=True, text=True
    ).stdout.strip()


def through_curl(url, *options):
    if not shutil.which("curl"):
        pytest.skip("needs curl")
    return subprocess.run(["curl", "-qsf", *options, url], capture_output=True, text=True).stdout


def through_tunnel(url):
    return through_curl(url, "--proxytunnel")


def through_challenge(url):
    """Send the proxy's password only when it is asked for, as git does."""
    return through_curl(url, "--proxy-anyauth")


def test_a_childs_environment_has_no_providers_key():
    base = {
        "OPENAI_API_KEY": "real-1",
        "GROQ_API_KEY": "real-2",
        "https_proxy": "real-3",
        "no_proxy": "*",
        "A": "b",
    }
    env = child_environment(base, Hosts(allow=["db.test:5432", "*.eu.test", "/run/own.sock"]))
    assert "real-" not in str(env)
    assert (env["A"], env["ANTHROPIC_API_KEY"], "HF_TOKEN" in env) == ("b", DUMMY_KEY, False)
    assert env["no_proxy"].split(",")[1:] == ["db.test:5432", ".eu.test"]


def start_async():
    async def main():
        process = await asyncio.create_subprocess_exec(*SHOW_KEY, stdout=subprocess.PIPE)
        return (await process.communicate())[0]

    return asyncio.run(main())


def start_positionally():
    arguments = (-1, None, None, subprocess.PIPE, None, None, True, False, None, dict(os.environ))
    return subprocess.Popen(SHOW_KEY, *arguments).communicate()[0]


@pytest.mark.parametrize(
    "start",
    [
        lambda: subprocess.check_output(SHOW_KEY),
        lambda: subprocess.check_output(SHOW_KEY, env=dict(os.environ)),
        start_positionally,
        start_async,
    ],
)
def test_only_a_cases_children_get_that_environment(start, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "real")
    with case():
        assert start().decode().strip() == DUMMY_KEY
    assert start().decode().strip() == "real"


def test_a_spawned_worker_gets_it_too(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "real")
    with case(), ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        assert pool.submit(os.getenv, "OPENAI_API_KEY").result() == DUMMY_KEY


@pytest.mark.skipif(os.name == "nt", reason="needs a POSIX shell")
def test_os_system_gets_it_too():
    command = f'test "$OPENAI_API_KEY" = {DUMMY_KEY} && exit 3'
    with case():
        assert os.waitstatus_to_exitcode(os.system(command)) == 3


@pytest.mark.parametrize("scheme", ["http", "https"])
@pytest.mark.parametrize("fetch", [through_python, through_curl])
def test_a_childs_request_is_refused_and_latched(fetch, scheme, server):
    with case() as channel:
        assert fetch(f"{scheme}://127.0.0.1:{server.port}/") == ""
    assert (channel.fault.kind, str(server.port) in channel.fault.message) == ("refused", True)
    assert server.connections == 0


@pytest.mark.parametrize("fetch", [through_python, through_curl])
def test_a_childs_plain_http_is_served_and_recorded(fetch, server):
    with case(rules={"/fixed": Response(200, "served")}, record=["127.0.0.1"]) as channel:
        assert (fetch(f"{server.origin}/fixed"), fetch(f"{server.origin}/other")) == ("served", "real")
    assert [kept.request.url for kept in channel.interactions] == [f"{server.origin}/other"]


@pytest.mark.parametrize("fetch", [through_python, through_curl, through_tunnel, through_challenge])
def test_a_child_reaches_an_allowed_host(fetch, server):
    with case(allow=[f"127.0.0.1:{server.port}"]) as channel:
        assert fetch(f"{server.origin}/") == "real"
    assert (channel.fault, channel.interactions) == (None, [])


def test_the_proxy_refuses_a_child_of_no_case(server):
    with case():
        proxy = child_environment({}, Hosts())["HTTP_PROXY"]
    with httpx2.Client(proxy=proxy) as http:
        assert http.get(server.origin).status_code == 403
    assert server.connections == 0


def test_dummy_keys_fill_only_gaps_and_leave_no_trace(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "")
    monkeypatch.setenv("ANTHROPIC_API_KEY", "real")
    monkeypatch.setenv("LANGSMITH_TRACING", "true")
    before = dict(os.environ)
    with dummy_keys(), openai.OpenAI() as sdk:
        assert (sdk.api_key, os.environ["ANTHROPIC_API_KEY"]) == (DUMMY_KEY, "real")
        assert (os.environ["LANGSMITH_TRACING"], os.environ["OPENAI_AGENTS_DISABLE_TRACING"]) == (
            "false",
            "1",
        )
    assert dict(os.environ) == before


def direct(**options):
    return {"http_client": httpx2.Client(trust_env=False), "max_retries": 0, **options}


def ask_openai(env):
    options = direct(base_url=env["OPENAI_BASE_URL"], api_key=env["OPENAI_API_KEY"])
    with openai.OpenAI(**options) as sdk, sdk.chat.completions.stream(**ASK) as stream:
        return stream.get_final_completion().choices[0].message.content


def ask_anthropic(env):
    options = direct(base_url=env["ANTHROPIC_BASE_URL"], api_key=env["ANTHROPIC_API_KEY"])
    with anthropic.Anthropic(**options) as sdk:
        return sdk.messages.create(**ASK, max_tokens=9).content[0].text


def ask_azure(env):
    options = direct(azure_endpoint=env["AZURE_OPENAI_ENDPOINT"], api_key=env["AZURE_OPENAI_API_KEY"])
    with openai.AzureOpenAI(api_version="1", **options) as sdk:
        return sdk.chat.completions.create(**ASK).choices[0].message.content


@pytest.mark.parametrize(
    ("ask", "url"),
    [
        (ask_openai, "https://api.openai.com/v1/chat/completions"),
        (ask_anthropic, "https://api.anthropic.com/v1/messages"),
    ],
)
def test_the_channel_sees_the_url_that_the_agent_would_have_used(ask, url):
    channel, urls = new_channel(says=["From the fake."]), []
    begin = channel.begin
    channel.begin = lambda request: urls.append(request.url) or begin(request)
    with Gateway({}).admit(channel) as env:
        assert ask(env) == "From the fake."
    assert urls == [url]


@pytest.mark.parametrize(
    ("ask", "path", "header", "key"),
    [
        (ask_openai, "/v1/chat/completions", "authorization", "Bearer real-openai"),
        (ask_anthropic, "/v1/messages", "authorization", "Bearer real-anthropic"),
        (ask_azure, "/openai/deployments/m/chat/completions?api-version=1", "api-key", "real-azure"),
    ],
)
def test_its_own_model_gets_its_own_real_key_and_no_other(ask, path, header, key, server):
    real = {"OPENAI_API_KEY": "real-openai", "OPENAI_BASE_URL": server.url}
    real |= {"ANTHROPIC_API_KEY": "real-anthropic", "ANTHROPIC_BASE_URL": server.origin}
    real |= {"AZURE_OPENAI_API_KEY": "real-azure", "AZURE_OPENAI_ENDPOINT": f"{server.origin}/"}
    channel = new_channel("own")
    with case(), Gateway(real).admit(channel) as env, own_traffic():
        assert ask(env) == "From the server."
    channel.check_finished()
    [seen] = server.requests
    assert (seen.path, seen.headers[header], seen.headers["host"]) == (path, key, f"127.0.0.1:{server.port}")
    assert {v.split()[-1] for v in seen.headers.values() if "real-" in v} == {key.split()[-1]}
    assert "real-" not in f"{env} {channel.interactions}"


def test_the_proxy_never_adds_a_real_key(server):
    with case("own") as channel, Gateway({"OPENAI_API_KEY": "real"}).admit(channel) as env, own_traffic():
        headers = {"authorization": DUMMY_KEY}
        httpx2.post(f"{server.url}/chat/completions", json=ASK, headers=headers, proxy=env["HTTP_PROXY"])
    assert server.requests[0].headers["authorization"] == DUMMY_KEY


def test_only_a_live_token_is_served():
    channel = new_channel(says=["Unheard."])
    with Gateway({}).admit(channel) as env:
        wrong = env | {"OPENAI_BASE_URL": env["OPENAI_BASE_URL"] + "0"}
        with pytest.raises(openai.PermissionDeniedError):
            ask_openai(wrong)
    with pytest.raises(openai.PermissionDeniedError):
        ask_openai(env)
    assert channel.builder.turn.messages == []


@pytest.mark.parametrize("options", [(), ("--proxytunnel",), ("-H", "transfer-encoding: chunked")])
def test_a_client_may_come_to_the_gateway_by_way_of_the_proxy(options):
    with case(says=["From the fake."]) as channel, Gateway({}).admit(channel) as env:
        url = f"{env['OPENAI_BASE_URL']}/chat/completions"
        assert "From the fake." in through_curl(url, "--noproxy", "", "-d", json.dumps(ASK), *options)


@pytest.mark.parametrize("length", ["many", "-1", str(MAX_BODY_BYTES + 1)])
def test_an_unreadable_request_is_turned_away(length):
    channel = new_channel()
    with Gateway({}).admit(channel) as env:
        url = urlsplit(env["OPENAI_BASE_URL"])
        with closing(http.client.HTTPConnection(url.netloc)) as connection:
            connection.request("POST", f"{url.path}/chat/completions", headers={"content-length": length})
            with connection.getresponse() as response:
                assert response.status == 400
    assert "unreadable" in channel.fault.message


def test_a_provider_that_hangs_up_is_a_502_and_an_outage(server):
    server.faults.append(Silence(0))
    channel = new_channel("own")
    gateway = Gateway({"OPENAI_BASE_URL": server.url})
    with gateway.admit(channel) as env, pytest.raises(openai.InternalServerError, match="502"):
        ask_openai(env)
    with pytest.raises(CaseError, match="no whole answer"):
        channel.check()
