"""The fixture sees tools where they run, and concludes nothing from what it did not see."""

import re
import sys

from support.loopback import ModelServer

from agentbench.wire import Reply

TESTS = """
import json, os
from urllib.request import Request, urlopen
import pytest
from shop import refund

def ask(text="Go.", **more):
    body = json.dumps({"model": "m", "messages": [{"role": "user", "content": text}], **more}).encode()
    request = Request(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body)
    return json.load(urlopen(request))["choices"][0]["message"]

def through_text(agentbench):
    with agentbench.fake("1"):
        refund(int(ask()["content"]))

def test_unwatched(agentbench):
    through_text(agentbench)
    agentbench.expect(calls=[])

@pytest.mark.agentbench(watch=["shop"])
def test_watched(agentbench):
    through_text(agentbench)
    refund(1)
    agentbench.expect(calls=[{"call": "refund", "args": {"order": 1}, "ran": True}], said="1")

def test_caught(agentbench):
    with agentbench.fake({"call": "refund", "args": {"order": 2}}), pytest.raises(KeyError):
        ask(tools=[{"type": "function", "function": {"name": "refund"}}])
        refund(2)
    agentbench.expect(calls=["refund"])

def test_no_request(agentbench):
    with agentbench.fake():
        refund(1)
    agentbench.expect(usage={"input_tokens": 0})

@pytest.mark.parametrize("stop", ["length", None])
def test_cut_off(agentbench, stop):
    with agentbench.cassette():
        ask()
    agentbench.expect(reply="I will")
    if stop:
        agentbench.expect(stop=stop)

def test_unknown_ending(agentbench):
    with agentbench.cassette():
        ask("overloaded")
    agentbench.expect(reply="I will")

def test_state(agentbench):
    through_text(agentbench)
    agentbench.expect(same_state_as=[])
"""


def test_verdicts(project):
    project.write("shop.py", "def refund(order): return {1: 30}[order]")
    project.write("test_app.py", TESTS)
    with ModelServer(
        lambda body: Reply("I will", finish=body["messages"][0]["content"].replace("Go.", "length"))
    ) as server:
        project.use(server)
        done = project.process([sys.executable, "-m", "pytest", "-v", "--agentbench-live"], {})
    assert dict(re.findall(r"::test_(\S+) ([A-Z]+)", done.stdout)) == {
        "unwatched": "FAILED",
        "watched": "PASSED",
        "caught": "FAILED",
        "no_request": "FAILED",
        "cut_off[length]": "PASSED",
        "cut_off[None]": "FAILED",
        "unknown_ending": "FAILED",
        "state": "FAILED",
    }, done.stdout
    for words in ("offered its model no tool", "KeyError: 2", "no model request", "expect `stop: length`"):
        assert words in done.stdout
    assert "may not be complete" in done.stdout and "`same_state_as` cannot be checked" in done.stdout
