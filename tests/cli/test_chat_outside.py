import json
import re
import sys

import pytest
from support.chat import SUITE, piped, saved_case
from support.loopback import ModelServer

from agentbench.wire import Reply, ToolCall

APP = """
import json, os, sys, urllib.request

TOOLS = [{"type": "function", "function": {"name": "weather", "parameters": {"type": "object"}}}]

def agent(messages):
    messages = list(messages)
    while True:
        url = os.environ.get("OPENAI_BASE_URL", "https://api.openai.com/v1") + "/chat/completions"
        body = json.dumps({"model": "m", "messages": messages, "tools": TOOLS}).encode()
        request = urllib.request.Request(url, body, {"content-type": "application/json"})
        with urllib.request.urlopen(request) as got:
            messages.append(said := json.load(got)["choices"][0]["message"])
        if not said.get("tool_calls"):
            return said["content"].upper()
        messages += [{"role": "tool", "tool_call_id": c["id"], "content": "sun"} for c in said["tool_calls"]]

if __name__ == "__main__":
    for line in sys.stdin:
        reply = agent([{"role": "user", "content": json.loads(line)["user"]}])
        print(json.dumps({"reply": reply}), flush=True)
"""
AGENTS = [{"python": "app.py:agent"}, {"command": [sys.executable, "app.py"]}]


def respond(body):
    is_asked = body["messages"][-1]["role"] == "user"
    return Reply("Hm.", [ToolCall("a", "weather", '{"city": "Oslo"}')]) if is_asked else "Sunny."


@pytest.mark.parametrize("agent", AGENTS)
def test_a_talk_with_an_outside_agent(project, agent):
    project.write("suites/app.py", APP)
    project.write(SUITE, f"model: openai:m\nagent: {json.dumps(agent)}")
    with ModelServer(respond) as server:
        project.use(server)
        ran = piped(project, ["Oslo?", "Again?"], "--save", "out")
    assert (ran.code, ran.out.count('  call weather(city="Oslo") → "sun"\nAssistant> SUNNY.\n')) == (0, 2), (
        ran
    )
    assert saved_case(project)["turns"][1]["expect"]["calls"] == [{"weather": {"city": "Oslo"}}]
    assert project.run().verdicts == {"out": "passed"}


def test_one_that_needs_no_model_needs_no_rules_and_may_crash(project):
    project.write(
        "suites/app.py",
        "def agent(messages):\n    return f\"{len(messages)}: {1 / int(messages[-1]['content'])}\"",
    )
    project.write(SUITE, "agent: {python: app.py:agent}")
    ran = piped(project, "102", "--save", "sums")
    assert ("ZeroDivisionError" in ran.out, "Assistant> 3: 0.5" in ran.out, "It passes." in ran.out) == (
        True,
    ) * 3, ran
    assert [turn["fake"] for turn in saved_case(project)["turns"]] == [[], []]


SLOW = """
import json, sys

for line in sys.stdin:
    user = json.loads(line)["user"]
    print("heard", user, file=sys.stderr, flush=True)
    if user == "exit":
        break
    if user == "mute":  # answers only once the next message has come
        user = json.loads(next(sys.stdin))["user"]
        print(json.dumps({"reply": "late"}))
    print(json.dumps({"reply": user}), flush=True)
"""


def test_a_process_that_is_late_or_gone_never_answers_for_another_turn(project):
    project.write("suites/app.py", SLOW)
    project.write(SUITE, f"timeout: 2\nagent: {json.dumps(AGENTS[1])}")
    ran = piped(project, ["mute", "b", "exit", "c"])
    assert re.findall("Assistant> (.*)", ran.out) == ["b"]
    assert (ran.out.count("exited with code 0"), "heard mute" in ran.out) == (2, True), ran


def test_imported_logs_and_eval_sets_run_on_an_outside_agent(project):
    project.write("agents/app.py", APP)
    project.write("agents/function.yaml", json.dumps(AGENTS[0]))
    project.write("agents/process.yaml", json.dumps({"agent": AGENTS[1], "timeout": 60}))
    call = {"id": "a", "function": {"name": "weather", "arguments": '{"city": "Oslo"}'}}
    log = [
        {"role": "user", "content": "Oslo?"},
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "a", "content": "rain"},
        {"role": "assistant", "content": "Wet."},
    ]
    uses = [{"tool_name": "weather", "tool_input": {"city": "Oslo"}}]
    evals = [{"query": "Oslo?", "expected_tool_use": uses, "reference": "Sunny."}]
    for kind, data, agent in [("conversation", log, "process"), ("adk", evals, "function")]:
        project.write(f"{kind}.json", json.dumps(data))
        assert (
            project.cli(
                "import", kind, f"{kind}.json", "-o", "suites", "--agent", f"agents/{agent}.yaml"
            ).code
            == 0
        )
    assert project.run("-k", "conversation").verdicts == {"conversation": "passed"}
    with ModelServer(respond) as server:
        project.use(server)
        ran = project.run("--live", "--model", "openai:m")
    assert list(ran.verdicts.values()) == ["passed", "passed"], ran
