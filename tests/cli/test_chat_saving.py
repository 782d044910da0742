import json

import pytest
from support.chat import SUITE, piped, saved_case
from support.loopback import ModelServer

from agentbench.wire import Reply, Response, ToolCall

ANY = {"$regex": r"\S"}
TOOLS = """
import os, urllib.request, uuid
from pathlib import Path
from agentbench import Kernel, kernel_function

@kernel_function
def ticket() -> str:
    return uuid.uuid4().hex

@kernel_function
def echo(value: dict) -> dict:
    return value

@kernel_function
def broken() -> None:
    raise ValueError("no")

@kernel_function
def fetch(url: str) -> str:
    return urllib.request.urlopen(url).read().decode()

@kernel_function
def meddle() -> None:
    with Path("suites/s.yaml").open("a") as file:
        file.write(os.environ["EDIT"])
"""


def with_rules(project, rest="", **rules):
    project.write("suites/tools.py", TOOLS)
    fake = json.dumps([{"when": f"^{when}", "steps": steps} for when, steps in rules.items()])
    project.write(
        SUITE, f"agent: {{plugins: {{t: tools.py}}, settings: {{max_rounds: 2}}}}\nfake: {fake}\n{rest}"
    )


def test_errors_limits_and_results_that_change(project):
    done = {"say": "Done."}
    with_rules(
        project,
        ticket=[{"calls": [{"call": "ticket"}, {"call": "broken"}, {"call": "ticket"}]}, done],
        loop=[{"call": "echo", "args": {"value": {}}}, {"call": "echo", "args": "{oops"}],
        ghost=[{"call": "ghost"}, done],
    )
    ran = piped(project, ["ticket", "loop", "ghost"], "--save", "all")
    case = saved_case(project)
    assert (ran.code, list(case["stubs"])) == (0, ["ticket"]), ran
    assert [stub["returns"] in ran.out for stub in case["stubs"]["ticket"]] == [True, True]
    first, second, third = (turn["expect"] for turn in case["turns"])
    assert first["calls"] == [{"ticket": {}}, {"call": "broken", "args": {}, "error": True}, {"ticket": {}}]
    assert second == {
        "calls": [{"echo": {"value": {}}}, {"call": "echo", "error": True}],
        "stop": "max_rounds",
    }
    assert (third["calls"]["exactly"], third["usage"]) == ([], {"tool_calls": 1})
    assert project.run().verdicts == {"all": "passed"}


def test_suite_syntax_stays_data_and_secrets_stay_out(project):
    with_rules(project)
    with ModelServer() as server:
        project.use(server)
        key = project.env["OPENAI_API_KEY"]
        value = {"$gt": "{{ 7 * 7 }}", "doc": {"$file": "tools.py"}, "key": key}
        server.faults += [Reply("", [ToolCall("", "echo", json.dumps({"value": value}))]), "{{ a }}\n\ud800"]
        ran = piped(project, [f"{{{{ b {key}"], "--model", "openai:m", "--save", "odd")
    assert (ran.code, key in ran.out + (project.root / SUITE).read_text(), project.cassettes()) == (
        0,
        False,
        {},
    )
    [turn] = project.run()["odd"]["turns"]
    assert (turn["user"], turn["reply"]) == ("{{ b <redacted:OPENAI_API_KEY>", "{{ a }}\n?")
    assert turn["calls"][0]["args"] == {"value": value | {"key": "<redacted:OPENAI_API_KEY>"}}


@pytest.mark.parametrize("hosts", ["record_hosts", "allow_hosts"])
def test_live_http_is_pinned_and_never_sent_again(project, hosts):
    with ModelServer(lambda _: Response(body="sunny")) as server:
        project.write("agentbench.toml", f'{hosts} = ["127.0.0.1:{server.port}"]')
        with_rules(project, go=[{"call": "fetch", "args": {"url": server.origin}}, {"say": "{{ result }}"}])
        ran = piped(project, ["go"], "--save", "web")
    assert (ran.code, len(server.requests), project.cassettes()) == (0, 1, {}), ran
    assert saved_case(project)["stubs"] == {"fetch": {"returns": "sunny"}}


def test_the_guard_and_http_answers_hold(project):
    with ModelServer() as server:
        steps = {
            path: [{"call": "fetch", "args": {"url": f"{server.origin}/{path}"}}, {"say": "."}]
            for path in "ab"
        }
        with_rules(project, f"http: [{{url: '{server.origin}/b', text: canned}}]", **steps)
        ran = piped(project, "ab", "--save", "b")
    assert ("the offline guard refused" in ran.out, '→ "canned"' in ran.out, server.requests) == (
        True,
        True,
        [],
    )
    assert ("It passes." in ran.out, "stubs" in saved_case(project)) == (True, False)


GROUP = """
agent:
  group:
    agents:
      - name: Writer
        plugins:
          research: {agent: {name: Scout, tools: [{name: search, returns: cars}]}}
      - {name: Boss, model: MODEL}
    termination: {agents: [Boss], reply: {$contains: Approved}}
fake:
  - {when: fail, steps: [{say: A start.}, {error: 500}]}
  - when: slogan
    steps: [{call: research, args: {message: Look.}}, {call: search}, {say: Cars.}, {say: Drive.}, BOSS]
"""


def test_a_group_and_a_nested_agent_after_a_failed_turn(project):
    project.write(SUITE, GROUP.replace(", model: MODEL", "").replace("BOSS", "{say: Approved.}"))
    ran = piped(project, ["fail", "slogan"], "--save", "team")
    assert '    Scout calls search() → "cars"\n' in ran.out
    assert "Writer> Drive.\nBoss> Approved.\n" in ran.out
    case = saved_case(project)
    assert [step.get("call") or step["say"] for step in case["fake"]] == [
        "research",
        "search",
        "Cars.",
        "Drive.",
        "Approved.",
    ]
    assert case["expect"]["speakers"] == ["Scout", "Writer", "Boss"]
    assert [call["agent"] for call in case["expect"]["calls"]] == ["Writer", "Scout"]
    assert project.run().verdicts == {"team": "passed"}


def test_a_member_with_its_own_model_is_recorded(project):
    project.write(SUITE, GROUP.replace("MODEL", "'openai:m'").replace(", BOSS", ""))
    with ModelServer(lambda _: "Approved.") as server:
        project.use(server)
        ran = piped(project, ["slogan"], "--save", "team")
    assert (ran.code, len(saved_case(project)["fake"]), len(project.cassettes())) == (0, 4, 1), ran
    assert project.run().verdicts == {"team": "passed"}


def test_a_case_that_cannot_pass_is_saved_with_the_reason(project):
    with_rules(project, "always: {reply: {$contains: please}}\n", hi=[{"say": "No."}])
    file = project.root / SUITE
    file.rename(real := project.root / "suites/_real.yaml")
    file.symlink_to(real)
    real.chmod(0o640)
    ran = piped(project, ["hi"], "--save", "rude")
    assert (ran.code, "It does not pass yet" in ran.out) == (1, True), ran
    assert "The reply does not match" in ran.out
    assert saved_case(project)["expect"] == {"calls": [], "reply": ANY}
    assert (file.is_symlink(), real.stat().st_mode & 0o777) == (True, 0o640)


def test_a_file_that_broke_meanwhile_is_left_alone_and_the_case_is_printed(project):
    with_rules(project, go=[{"call": "meddle"}, {"say": "Kept."}])
    ran = piped(project, ["go"], "--save", "late", EDIT="cases: [")
    assert (ran.code, "- say: Kept." in ran.out) == (2, True), ran
    assert (project.root / SUITE).read_text().endswith("cases: [")


def test_a_project_whose_import_takes_a_lock_is_saved_and_its_open_file_written_out(project):
    code = """
import fcntl
fcntl.flock(log := open("held.log", "a"), fcntl.LOCK_EX | fcntl.LOCK_NB)
log.write("x")
"""
    with_rules(project, hi=[{"say": "Hello."}])
    project.write("suites/tools.py", TOOLS + code)
    ran = piped(project, ["hi"], "--save", "greets")
    assert (ran.code, (project.root / "held.log").read_text()) == (0, "xx"), ran
