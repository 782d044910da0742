"""The real frameworks, SDKs and Node. Their imports are slow, so each mode is one run for all of them."""

import json
import os
import shutil
from importlib.util import find_spec
from pathlib import Path

import pytest
import yaml
from support.loopback import ModelServer
from support.project import ROOT, Project

from agentbench.wire import Reply, ToolCall, anthropic, chat, responses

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
AGENTS = OTHERS or [*PACKAGES, "node"]
# Each file of cases, the agent that takes them, and the frameworks that lack what they need.
SHARED = {
    "edges": ("agent", []),
    "approvals": ("careful", ["semantic_kernel", "crewai", "smolagents", "llama_index"]),
    "context": ("cashier", ["agent_framework", "semantic_kernel", "crewai", "smolagents"]),
    "images": ("agent", ["crewai"]),
    "files": ("agent", ["adk", "semantic_kernel", "crewai", "smolagents"]),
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
    ran = project.run("-j", 8)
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
    assert call["error"] == "ValueError: the oven is cold"


@each(FRAMEWORKS)
def test_what_is_particular_to_a_framework(faked, agent):
    assert misjudged(of(faked, agent)) == []


def host(body):
    """Plays the shared cases' steps. In Chat Completions it sends empty ids, as some servers do."""
    form = responses if "input" in body else anthropic if "system" in body else chat
    messages = form.to_chat(body.get("input") or body["messages"])
    last = max(place for place, message in enumerate(messages) if message["role"] == "user")
    turns = [turn for case in CASES for turn in case.get("turns", [case])]
    [steps] = [turn["fake"] for turn in turns if turn["user"] == messages[last]["content"]]
    step = steps[sum(message["role"] == "assistant" for message in messages[last:])]
    names = {tool.name.rpartition("-")[2]: tool.name for tool in form.tools(body)}
    asked = step.get("calls", [step] if "call" in step else [])
    calls = [ToolCall("", names[call["call"]], json.dumps(call["args"])) for call in asked]
    response = form.write_reply(Reply("" if calls else "No, or else for 2.", calls, 10, 5), body)
    for call in response.body["choices"][0]["message"].get("tool_calls", ()) if form is chat else ():
        call["id"] = ""
    return response


@pytest.fixture(scope="module")
def replayed(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("replayed"))
    add_booking(project, "own", "model: own\n")
    with ModelServer(host) as server:
        project.use(server)
        recorded = project.record(
            "-j", 8, ANTHROPIC_BASE_URL=server.origin, ANTHROPIC_API_KEY="sk-ant-test-123456"
        )
    assert recorded.code == 0, recorded
    project.env.clear()
    shutil.copy(ROOT / "examples/agentbench.toml", project.root)
    shutil.copytree(ROOT / "examples/cassettes", project.root / "cassettes", dirs_exist_ok=True)
    for agent in filter(is_installed, FRAMEWORKS):
        project.write(
            f"suites/own/small-{agent}.yaml",
            f"name: {agent}\nmodel: small\n{(BOOKING / f'{agent}.yaml').read_text()}",
        )
    return project.run("-j", 8)


@each(AGENTS)
def test_the_shared_cases_are_recorded_and_replayed(replayed, agent):
    results = of(replayed, f"own-{agent}").values()
    assert [(result["verdict"], result["source"]) for result in results] == [("passed", "replay")] * len(
        CASES
    )


@each(FRAMEWORKS)
def test_the_real_models_cassettes_replay(replayed, agent):
    results = of(replayed, agent).values()
    unrecorded = 2 if agent == "pydantic_ai" else 0  # llama.cpp refuses its earlier replies in Responses
    verdicts = sorted(result["verdict"] for result in results)
    assert verdicts == ["error"] * unrecorded + ["failed"] * (4 - unrecorded) + ["passed"]
