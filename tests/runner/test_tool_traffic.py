"""What tools reach: `http:`, `record_hosts`, `allow_hosts`, recorded stubs, and nothing else."""

import pytest
from support.intercept import new_channel
from support.loopback import ModelServer

from agentbench.wire import Request, Response

KEY = "a1b2c3d4e5f6a7b8c9d0"
TOOLS = f"""
import json, os, pathlib, socket, urllib.request
from agentbench import kernel_function

URL = os.environ["API"]

class Api:
    @kernel_function
    def by_urllib(self):
        return json.load(urllib.request.urlopen(URL + "/temp?city=Oslo&api_key={KEY}"))

    @kernel_function
    def by_requests(self):
        import requests
        return requests.post(URL + "/temp", json={{"password": "{KEY}"}}).json()

    @kernel_function
    def by_httpx(self):
        import httpx
        return httpx.get(URL + "/temp", headers={{"x-api-key": "{KEY}"}}).json()

    @kernel_function
    async def by_aiohttp(self):
        import aiohttp
        async with aiohttp.ClientSession() as session, session.get(URL + "/temp") as response:
            return await response.json()

    @kernel_function
    def by_socket(self):
        try:
            socket.create_connection(("127.0.0.1", int(URL.rpartition(":")[2]))).close()
        except OSError:
            pass
        return {{"temp": 4}}

    @kernel_function
    def leak(self):
        import requests
        requests.get(URL + "/temp?api_key={KEY}").raise_for_status()

    @kernel_function
    def roll(self):
        with open("rolled", "a") as file:
            file.write("x")
        return self.by_urllib()
"""
LIBRARIES = ["by_urllib", "by_requests", "by_httpx", "by_aiohttp"]


@pytest.fixture
def api(project):
    with ModelServer(lambda body: Response(body={"temp": 4})) as server:
        project.env["API"] = server.origin
        project.write("suites/tools.py", TOOLS)
        yield server


def suite(project, tools, head=""):
    cases = [
        f"  - {{name: {tool}, user: hi, fake: [{{call: {tool}}}, {{say: a}}],"
        f" expect: {{calls: [{{call: {tool}, result: {{temp: 4}}}}]}}}}"
        for tool in tools
    ]
    project.write(
        "suites/s.yaml", "\n".join(["agent: {plugins: {api: 'tools.py:Api'}}", head, "cases:", *cases])
    )


@pytest.mark.parametrize("command", ["run", "record"])
def test_any_other_connection_is_refused_even_if_the_tool_swallows_that(project, api, command):
    suite(project, [*LIBRARIES, "by_socket"])
    ran = project.run(command=command)
    assert [r["error_info"]["kind"] for r in ran.results] == ["refused"] * 5, ran
    assert (ran.code, api.connections) == (1, 0)
    assert KEY not in ran.out + project.written()


def test_a_connection_on_import_is_refused_at_the_users_line(project, api):
    project.write("suites/tools.py", TOOLS + "\nurllib.request.urlopen(URL)\n")
    suite(project, ["by_urllib"])
    ran = project.run()
    assert (ran.code, api.connections) == (2, 0)
    assert "urllib.request.urlopen(URL)" in ran.out


def test_http_rules_answer_every_library(project, api):
    url = f"url: {api.origin}/temp"
    rules = f"http: [{{{url}, method: put, status: 500}}, {{{url}, json: {{temp: 4}}}}]"
    suite(project, LIBRARIES, rules)
    ran = project.run()
    assert (ran.code, api.connections) == (0, 0), ran


@pytest.mark.parametrize(("query", "code"), [(f"api_key={KEY}&city=%4Fslo", 0), ("city=Oslo", 1)])
def test_a_plain_url_fits_any_spelling_of_the_same_query(project, api, query, code):
    suite(project, ["by_urllib"], f"http: [{{url: '{api.origin}/temp?{query}', json: {{temp: 4}}}}]")
    assert project.run().code == code


def test_a_rule_that_does_not_fit_is_named_as_the_cause(project, api):
    suite(project, ["by_urllib"], f"http: [{{url: '{api.origin}/*', json: {{temp: 4}}}}]")
    ran = project.run()
    assert (ran.code, api.connections) == (1, 0)
    assert "A `url` has no wildcards" in ran.out


def test_a_key_in_a_url_stays_out_of_the_tools_exception(project, api):
    suite(project, ["leak"], "http: [{url: {$contains: temp}, status: 403}]")
    ran = project.run()
    assert "403" in ran.out
    assert KEY not in ran.out + project.written()


def test_record_hosts_are_recorded_under_the_fake_and_replayed(project, api):
    project.write("agentbench.toml", f'record_hosts = ["127.0.0.1:{api.port}"]')
    suite(project, LIBRARIES)
    assert (project.run().code, api.connections) == (3, 0)
    recorded = project.record()
    assert (recorded.code, len(api.requests)) == (0, 4), recorded
    assert (project.run().code, len(api.requests)) == (0, 4)
    assert KEY not in recorded.out + project.written()


def test_allow_hosts_are_real_and_never_recorded(project, api):
    project.write("agentbench.toml", f'allow_hosts = ["localhost:{api.port}"]')
    suite(project, [*LIBRARIES, "by_socket"])
    ran = project.record()
    assert (ran.code, len(api.requests), project.cassettes()) == (0, 4, {}), ran


def test_a_recorded_stub_runs_only_while_recording(project, api):
    suite(project, ["roll"], "stubs: {roll: recorded}")
    assert project.run().code == 3
    assert project.record().code == 0
    assert project.run().code == 0
    assert ((project.root / "rolled").read_text(), len(api.requests)) == ("x", 1)


NESTING = """
from agentbench import Agent, Kernel, kernel_function

class Api:
    @kernel_function
    async def outer(self, kernel: Kernel):
        return await kernel.invoke("api.inner")

    @kernel_function
    def inner(self):
        return {"temp": 4}

    @kernel_function
    async def asks(self, kernel: Kernel):
        await Agent(kernel).ask("How warm is it?")
"""


def test_a_recorded_stub_may_call_another_but_not_the_model(project):
    project.write("suites/tools.py", NESTING)
    suite(project, ["outer", "asks"], "stubs: {outer: recorded, inner: recorded, asks: recorded}")
    assert "`asks` has a `recorded` stub, but asks the case's model" in project.record()["asks"]["error"]
    assert len(project.cassettes()) == 1
    assert project.run()["outer"]["verdict"] == "passed"


NOISY = """
import asyncio, os, subprocess, sys, threading
from agentbench import kernel_function

class Api:
    @kernel_function
    async def shout(self):
        key = os.environ["SHOP_TOKEN"]
        child = [sys.executable, "-S", "-c", "import sys; print(sys.argv[1]); sys.exit(sys.argv[2])"]
        subprocess.run([*child, f"out {key}", f"err {key}"])
        subprocess.Popen([*child, key, key], -1, None, None, None, sys.stderr).wait()
        thread = threading.Thread(target=int, args=[f"thread {key}"])
        thread.start()
        thread.join()
        asyncio.get_running_loop().call_soon(int, f"callback {key}")
        await asyncio.sleep(0)
        return {"temp": 4}
"""


def test_what_a_child_a_thread_or_a_callback_prints_is_redacted(project):
    project.write("suites/tools.py", NOISY)
    suite(project, ["shout"])
    ran = project.run(SHOP_TOKEN=KEY)
    assert ran.code == 0, ran
    assert KEY not in ran.out + project.written()
    for source in ("out", "err", "thread", "callback"):
        assert f"{source} <redacted:SHOP_TOKEN>" in ran.out + project.written()


@pytest.mark.parametrize("path", ["/api/chat", "/v1/completions", "/v1beta/models/g:generateContent"])
def test_allow_hosts_cover_no_model_request_in_a_format_that_we_do_not_read(path):
    body = {"contents": []} if "models" in path else {"model": "m", "prompt": "Hi"}
    channel = new_channel(allow=["localhost"])
    exchange = channel.begin(Request("POST", f"http://localhost:9{path}", body))
    assert (exchange.passthrough, exchange.response.status, channel.fault.kind) == (False, 400, "script")
    assert (
        new_channel(allow=["localhost"]).begin(Request("POST", "http://localhost:9/api/chat", {})).passthrough
    )


def test_a_tools_own_header_counts_in_replay_and_is_not_written(project, api):
    project.write("agentbench.toml", f'record_hosts = ["127.0.0.1:{api.port}"]')
    project.edit(
        "suites/tools.py", 'headers={"x-api-key"', 'headers={"x-shop": os.environ["SHOP"], "x-api-key"'
    )
    project.edit("suites/tools.py", '{"x-shop"', '{"x-request-id": os.urandom(8).hex(), "x-shop"')
    suite(project, ["by_httpx"])
    project.record(SHOP="northern")
    assert "northern" not in project.written()
    assert project.run(SHOP="northern").code == 0
    ran = project.run(SHOP="southern")
    assert ran.code == 3
    assert "x-shop" in ran.out
