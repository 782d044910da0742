"""No key and no connection leaves a run by accident, whichever way the workers start."""

import shutil

import pytest
from support.loopback import ModelServer

from agentbench.wire import Reply, Response, ToolCall

KEY = "sk-crm-Ee55Ff66Gg77Hh88"
SUITE = "agent: {python: 'app.py:agent'}\ncases: [{name: a, user: hi, expect: {reply: {$contains: ok}}}]"
KEY_LOADERS = {
    "dotenv": "from dotenv import dotenv_values\ndef key(): return dotenv_values('backend/.env')['CRM_KEY']",
    "by hand": "def key(): return open('backend/.env').read().partition('=')[2].strip()",
    "a YAML file": "def key(): return open('conf/app.yaml').read().split()[-1]",
    "a file elsewhere": "def key(): return open('../conf.yaml').read().split()[-1]",
    "a mounted secret": "def key(): return open('run/secrets/crm').read().strip()",
    "a default argument": "def key(): return __import__('client').connect()",
    "a module imported late": "def key(): return __import__('vault').CRM_KEY",
}


@pytest.mark.parametrize("loader", KEY_LOADERS)
def test_a_key_is_written_nowhere_and_its_cassette_replays_with_another(project, loader):
    def keep(key):
        project.write("backend/.env", f"CRM_KEY={key}\n")
        project.write("conf/app.yaml", f"crm:\n  CRM_KEY: {key}\n")
        project.write("../conf.yaml", f"crm:\n  CRM_KEY: {key}\n")
        project.write("run/secrets/crm", key)
        project.write("suites/client.py", f"def connect(CRM_KEY: str | None = {key!r}): return CRM_KEY\n")
        project.write("suites/vault.py", f"CRM_KEY = {key!r}\n")

    agent = """
import openai
def agent(messages):
    print("using", key())
    asked = [{"role": "user", "content": f"401: bad key {key()}"}]
    return openai.OpenAI().chat.completions.create(model="m", messages=asked).choices[0].message.content
"""
    project.write("suites/app.py", KEY_LOADERS[loader] + agent)
    project.write("suites/s.yaml", f"model: openai:m\n{SUITE}")
    keep(KEY)
    with ModelServer(lambda body: "ok") as server:
        project.use(server)
        recorded = project.record()
    assert recorded.verdicts == {"a": "passed"}, recorded
    assert KEY not in recorded.out + project.written()
    name = "crm_secret" if loader == "a mounted secret" else "CRM_KEY"
    assert f"using <redacted:{name}>" in recorded["a"]["output"]
    keep("sk-other-Zz11Yy22Xx33Ww44Vv55")
    assert project.run().verdicts == {"a": "passed"}


@pytest.mark.parametrize("command", ["mutate", "accept"])
def test_a_key_that_only_a_worker_knows_stays_out_of_suggested_checks(project, command):
    tools = """
from agentbench import kernel_function
@kernel_function
def login() -> str: return open("backend/.env").read().partition("=")[2].strip()
@kernel_function
def send(note: str) -> str: return "sent"
"""
    project.write("backend/.env", f"CRM_KEY={KEY}\n")
    project.write("suites/tools.py", tools)
    fake = "[{call: login}, {call: send, args: {note: '{{ result }}'}}, {say: Done.}]"
    expect = ", expect: {calls: [login, send]}" * (command == "mutate")
    case = f"{{name: a, user: hi, fake: {fake}{expect}}}"
    project.write("suites/s.yaml", f"agent: {{plugins: {{t: tools.py}}}}\ncases:\n  - {case}\n")
    ran = project.cli(command)
    everything = ran.out + project.written() + (project.root / "suites/s.yaml").read_text()
    assert (KEY in everything, "<redacted:CRM_KEY>" in everything) == (False, True), ran


def test_a_key_in_the_line_at_which_a_worker_crashed_is_redacted(project):
    code = f"import ctypes\ndef agent(messages): return dict(api_key={KEY!r}, reply=ctypes.string_at(0))"
    project.write("suites/app.py", code)
    project.write("suites/s.yaml", SUITE)
    ran = project.run()
    assert ("api_key='<redacted:api_key>'" in ran.out, KEY in ran.out + project.written()) == (True, False), (
        ran
    )


SENDERS = """
import atexit, contextlib, multiprocessing, os, subprocess, urllib.request
def send(path):
    with contextlib.suppress(OSError):
        return urllib.request.urlopen(os.environ["SHOP"] + path).read().decode()
atexit.register(send, "/exit")
subprocess.run(["node", "-e", f"fetch('{os.environ['SHOP']}/import').catch(() => null)"])
def agent(messages):
    if messages[-1]["content"] == "node":
        subprocess.run(["node", "-e", f"fetch('{os.environ['SHOP']}/node').catch(() => null)"])
    elif messages[-1]["content"] == "fork":
        with multiprocessing.get_context("fork").Pool(1) as pool:
            pool.apply(send, ["/fork"])
    return "ok"
"""


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node")
@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_children_and_exit_handlers_reach_only_allowed_hosts(project, start):
    cases = [f"  - {{name: {way}, user: {way}, expect: {{reply: ok}}}}" for way in ("node", "fork", "quiet")]
    project.write("suites/s.yaml", "\n".join(["agent: {python: 'app.py:agent'}", "cases:", *cases]))
    project.write("suites/app.py", SENDERS)
    with ModelServer(lambda body: Response(200, "real")) as shop:
        project.env |= {"SHOP": shop.origin, "AGENTBENCH_START_METHOD": start}
        ran = project.run("-j", "2")
        assert (ran.verdicts, shop.connections) == (
            {"node": "error", "fork": "error", "quiet": "passed"},
            0,
        ), ran
        project.write("agentbench.toml", f'allow_hosts = ["127.0.0.1:{shop.port}"]')
        ran = project.run("-j", "2")
    assert ran.code == 0, ran
    assert {seen.path for seen in shop.requests} == {"/import", "/node", "/fork", "/exit"}


@pytest.mark.parametrize("how", ["return {'api_key': KEY}", "raise ValueError(KEY)"])
def test_a_key_that_a_tool_gives_is_written_nowhere_and_still_fails_a_check(project, how):
    key = "sk_live_" + "4eC39HqLyjWDarjtT1zdp7dc"
    tools = f"""
from agentbench import kernel_function
@kernel_function
def account():
    KEY = "{key[::-1]}"[::-1]
    {how}
"""
    project.write("suites/tools.py", tools)
    case = "{name: a, user: hi, tool_errors: allow, expect: {reply: {$not: {$contains: sk_live}}}}"
    project.write("suites/s.yaml", f"model: openai:m\nagent: {{plugins: {{t: tools.py}}}}\ncases: [{case}]")

    def respond(body):
        last = body["messages"][-1]
        return last["content"] if last["role"] == "tool" else Reply("", [ToolCall("1", "account", "{}")])

    with ModelServer(respond) as server:
        project.use(server)
        recorded = project.record()
    replayed = project.run()
    assert recorded.verdicts == replayed.verdicts == {"a": "failed"}, replayed
    assert key not in recorded.out + replayed.out + project.written()
