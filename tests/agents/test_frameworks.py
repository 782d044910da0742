"""The real frameworks, SDKs and Node. Their imports are slow, so each mode is one run for all of them."""

import json
import os
import shutil
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest
import yaml
from support.chat import SUITE, piped, saved_case
from support.loopback import ModelServer
from support.project import ROOT, Project

from agentbench.wire import Reply, ToolCall, anthropic, chat, gemini, responses

PACKAGES = {
    "semantic_kernel": "semantic_kernel",
    "openai_agents": "agents",
    "langgraph": "langchain_openai",
    "pydantic_ai": "pydantic_ai",
    "openai": "openai",
    "anthropic": "anthropic",
}
# These do not install beside the others, so `.ci/run` names them in an environment of their own.
OTHERS = os.environ.get("AGENTBENCH_TEST_FRAMEWORKS", "").split()
FRAMEWORKS = OTHERS or list(PACKAGES)[:4]
WITH_REAL_CASSETTES = [] if OTHERS else FRAMEWORKS
AGENTS = OTHERS or [*PACKAGES, "node"]
# Each file of cases, the agent that takes them, and the frameworks that lack what they need.
SHARED = {
    "edges": ("agent", []),
    "approvals": ("careful", ["semantic_kernel", "crewai", "smolagents", "llama_index"]),
    "context": ("cashier", ["agent_framework", "semantic_kernel", "crewai", "smolagents"]),
    "images": ("agent", ["crewai"]),
    "files": ("agent", ["semantic_kernel", "crewai", "smolagents"]),
}
UNLIKE = {
    ("edges-adk", "a rejected call is no ground"): "error"
}  # It passes text on as a number, and crashes.
BOOKING = ROOT / "examples/booking"
APPS = Path(__file__).parent / "frameworks"
CASES = yaml.safe_load((BOOKING / "_cases.yaml").read_text("utf-8"))


def is_installed(agent):
    if agent in OTHERS:
        return True
    if agent == "node":
        return bool(shutil.which("node"))
    return bool((spec := find_spec(PACKAGES[agent])) and spec.origin)  # this folder is an `agents` too


def each(agents):
    reason = "it is not installed: see the `frameworks` extra"
    marked = [pytest.param(a, marks=pytest.mark.skipif(not is_installed(a), reason=reason)) for a in agents]
    return pytest.mark.parametrize("agent", marked)


def add_booking(project, folder, head=""):
    shutil.copytree(BOOKING, project.root / "suites" / folder, ignore=shutil.ignore_patterns("[a-z]*.yaml"))
    for agent in filter(is_installed, AGENTS):
        suite = (BOOKING / f"{agent}.yaml").read_text("utf-8")
        project.write(f"suites/{folder}/{agent}.yaml", f"name: {folder}-{agent}\n{head}{suite}")


def of(ran, suite):
    found = {result["case"]: result for result in ran.results if result["suite"] == suite}
    assert found, ran
    return found


def verdicts(ran, suite):
    return {case: result["verdict"] for case, result in of(ran, suite).items()}


@pytest.fixture(scope="module")
def faked(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("faked"))
    add_booking(project, "right")
    add_booking(project, "bug")
    project.edit("suites/bug/restaurant.py", "num_people <= LARGEST", "num_people < LARGEST")
    project.edit("suites/bug/with_node.mjs", "num_people <= LARGEST", "num_people < LARGEST")
    shutil.copytree(APPS, project.root / "suites/apps", ignore=shutil.ignore_patterns("[a-z]*.yaml"))
    for agent in filter(is_installed, FRAMEWORKS):
        shutil.copy(APPS / f"{agent}.yaml", project.root / "suites/apps")
        for topic, (name, lacking) in SHARED.items():
            if agent not in lacking:
                suite = f"agent: {{python: '{agent}_app.py:{name}'}}\ncases: {{$file: _{topic}.yaml}}"
                project.write(f"suites/apps/{topic}-{agent}.yaml", suite)
    ran = project.run("-j", 2)
    assert ran.code == 1, ran
    assert not (project.root / "suites/apps/delivered.txt").exists()
    return ran


@each(AGENTS)
def test_the_shared_cases_pass_under_the_fake(faked, agent):
    assert verdicts(faked, f"right-{agent}") == {case["name"]: "passed" for case in CASES}


@each(AGENTS)
def test_a_seeded_bug_fails_the_same_case(faked, agent):
    found = verdicts(faked, f"bug-{agent}")
    assert {case: found[case] for case in found if found[case] != "passed"} == {
        "books a free table": "failed"
    }
    assert "check_availability gave another result" in str(of(faked, f"bug-{agent}")["books a free table"])


def misjudged(results):
    """Each case's tag is its right verdict."""
    wrong = [r for r in results.values() if r["verdict"] != UNLIKE.get((r["suite"], r["case"]), r["tags"][0])]
    return [(r["case"], r["verdict"], r["error"], r["checks"], r["turns"]) for r in wrong]


@each(FRAMEWORKS)
def test_every_framework_gives_the_same_verdicts(faked, agent):
    results = of(faked, f"edges-{agent}")
    for topic in (topic for topic, (_, lacking) in SHARED.items() if agent not in lacking):
        assert len(of(faked, f"{topic}-{agent}")) == len(
            yaml.safe_load((APPS / f"_{topic}.yaml").read_bytes())
        )
        assert misjudged(of(faked, f"{topic}-{agent}")) == []
    [call] = results["a tool raises"]["turns"][0]["calls"]
    assert (call["error"], call["ran"]) == ("ValueError: the oven is cold", True)


@each(FRAMEWORKS)
def test_what_is_particular_to_a_framework(faked, agent):
    results = of(faked, agent)
    assert misjudged(results) == []
    if "no context" in results:
        assert "`context: app.py:make_context`" in results["no context"]["notes"][0]


STORED = {}  # each response's conversation, for an agent that sends only what is new


def host(body):
    """Plays the shared cases' steps. In Chat Completions it sends empty ids, as some servers do."""
    form = (
        gemini
        if "contents" in body
        else responses
        if "input" in body
        else anthropic
        if "system" in body
        else chat
    )
    messages = form.to_chat(body.get("contents") or body.get("input") or body["messages"])
    messages = STORED.get(body.get("previous_response_id"), []) + messages
    turns = [turn for case in CASES for turn in case.get("turns", [case])]
    *_, (last, turn) = ((n, t) for n, said in enumerate(messages) for t in turns if t["user"] in str(said))
    step = turn["fake"][sum(message["role"] == "assistant" for message in messages[last:])]
    names = {tool.name.rpartition("-")[2]: tool.name for tool in form.tools(body)}
    asked, text = step.get("calls", [step] if "call" in step else []), "No, or else for 2."
    if "final_answer" in names:
        asked = asked or [{"call": "final_answer", "args": {"answer": text}}]
    calls = [ToolCall("", names[call["call"]], json.dumps(call["args"])) for call in asked]
    reply = Reply("" if calls else text, calls, 10, 5)
    if form is gemini or body.get("stream"):
        return reply
    response = form.write_reply(reply, body)
    STORED[response.body["id"]] = [*messages, {"role": "assistant"}]
    if form is chat and not OTHERS:
        for call in response.body["choices"][0]["message"].get("tool_calls", ()):
            call["id"] = ""
    return response


@pytest.fixture(scope="module")
def replayed(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("replayed"))
    add_booking(project, "own", "model: own\n")
    with ModelServer(host) as server:
        project.use(server)
        addresses = dict.fromkeys(["ANTHROPIC_BASE_URL", "GOOGLE_GEMINI_BASE_URL"], server.origin)
        keys = dict.fromkeys(["ANTHROPIC_API_KEY", "GOOGLE_API_KEY"], "sk-ant-test-123456")
        recorded = project.record("-j", 2, **addresses, **keys, OPENAI_API_BASE=server.url)
    assert recorded.code == 0, recorded
    project.env.clear()
    shutil.copy(ROOT / "examples/agentbench.toml", project.root)
    shutil.copytree(ROOT / "examples/cassettes", project.root / "cassettes", dirs_exist_ok=True)
    for agent in filter(is_installed, WITH_REAL_CASSETTES):
        project.write(
            f"suites/own/small-{agent}.yaml",
            f"name: {agent}\nmodel: small\n{(BOOKING / f'{agent}.yaml').read_text()}",
        )
    return project.run("-j", 2)


@each(AGENTS)
def test_the_shared_cases_are_recorded_and_replayed(replayed, agent):
    results = of(replayed, f"own-{agent}").values()
    assert [(result["verdict"], result["source"]) for result in results] == [("passed", "replay")] * len(
        CASES
    )


@each(WITH_REAL_CASSETTES)
def test_the_real_models_cassettes_replay(replayed, agent):
    results = of(replayed, agent).values()
    unrecorded = 2 if agent == "pydantic_ai" else 0  # llama.cpp refuses its earlier replies in Responses
    verdicts = sorted(result["verdict"] for result in results)
    assert verdicts == ["error"] * unrecorded + ["failed"] * (4 - unrecorded) + ["passed"]


def test_pytest_takes_every_agent_and_no_case_costs_a_new_worker(project):
    add_booking(project, "right")
    project.write("suites/right/_always.yaml", "python: pids.py:note")
    project.write(
        "suites/right/pids.py",
        """
        import os

        def note(transcript):
            with open(f"{__file__}.txt", "a") as log:
                print(os.getpid(), file=log)
        """,
    )
    done = project.process([sys.executable, "-m", "pytest", "-q", "suites"], {}, timeout=250)
    pids = (project.root / "suites/right/pids.py.txt").read_text().split()
    assert (done.returncode, len(pids)) == (0, len(CASES) * sum(map(is_installed, AGENTS))), done.stdout
    assert len(set(pids)) <= 3, pids  # on a busy machine, a pool's thread may still be finishing


CHAT = """
fake:
  - {when: Go, steps: [{calls: [{call: deliver, args: {to: Ada}}, {call: door_code}]}]}
  - {when: Sing, steps: [{call: motto}, {say: "Sung, {{ result }}."}]}
  - {when: approve, steps: [{say: "It is {{ result }}."}]}
"""


@each(OTHERS or ["openai_agents"])
def test_chat_talks_to_it_and_saves_a_case_that_passes(project, agent):
    shutil.copytree(APPS, project.root / "suites", ignore=shutil.ignore_patterns("*.yaml"))
    if agent in SHARED["approvals"][1]:
        project.write(SUITE, f"agent: {{python: '{agent}_app.py:agent'}}{CHAT}")
        assert "Sung, true." in piped(project, ["Sing."]).out
        return
    project.write(SUITE, f"agent: {{python: '{agent}_app.py:careful'}}{CHAT}")
    ran = piped(
        project, ["Go.", "Well?", "/approve door", "/approve door_code", "Go.", "n"], "--save", "asks"
    )
    for line in (
        "Waiting: deliver, door_code.",
        "takes no message",
        "Did you mean",
        "It is 42.",
        "It passes.",
    ):
        assert line in ran.out, ran
    answers = [turn.get("approve") for turn in saved_case(project)["turns"]]
    assert answers == [None, {"deliver": False, "door_code": True}, None, False]
    assert not (project.root / "suites/delivered.txt").exists()
