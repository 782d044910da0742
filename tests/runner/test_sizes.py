"""Each limit of size refuses through the command line, with 1 GB of memory."""

import os
import subprocess
import sys

import pytest
from support.loopback import ModelServer
from support.project import COMMAND, Ran, environment
from support.scale import case, suite

from agentbench.documents import builder, parse
from agentbench.errors import UsageError
from agentbench.wire import Event, Response

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a cap on memory")

GIANT = """
from agentbench import kernel_function

@kernel_function
def act(how: str):
    return "a" * 200_000_000
"""


def capped(project, *words):
    command = ["sh", "-c", 'ulimit -v 1048576; exec "$@"', "sh", *COMMAND, "run", *words, "-o", "out"]
    env = environment(**project.env)
    done = subprocess.run(command, cwd=project.root, env=env, capture_output=True, text=True, timeout=60)
    assert "Traceback" not in done.stderr
    return Ran(done.returncode, done.stdout + done.stderr, project.root / "out")


def test_files_past_a_limit_are_refused(project):
    os.truncate(project.write("suites/large.yaml", ""), 2**31)
    project.write("suites/deep.yaml", "a: " + "[" * 200 + "]" * 200)
    project.write("suites/rows.jsonl", '{"a": [' + "{}," * 15_000_000 + "1]}")
    project.write("suites/rows.csv", "a,b,c,d,e,f\n" * 1_000_000)
    suite(project, [case("lines", each="rows.jsonl"), case("cells", each="rows.csv")])
    suite(project, [case("a", user={"$file": "/dev/zero"})], "endless")
    ran = capped(project)
    limits = {"100 MB": 2, "100 levels": 1, "5,000,000 values": 2}
    assert (ran.code, {limit: ran.out.count(f"limit of {limit}") for limit in limits}) == (2, limits), ran


def test_a_file_of_too_many_tiny_values_is_refused(monkeypatch):
    monkeypatch.setattr(builder, "MAX_EVENTS", 20)  # the real number takes seconds to reach
    assert parse(str([1] * 10), "f").data == [1] * 10
    with pytest.raises(UsageError, match="limit of 20 keys"):
        parse(str([1] * 30), "f")


def test_answers_past_a_limit_cost_their_case(project):
    project.write("suites/giant.py", GIANT)
    suite(project, [case("result")], agent={"plugins": {"giant": "giant.py:act"}})
    suite(project, [case("line")], "command", agent={"command": ["cat", "/dev/zero"]})
    suite(
        project, [case("body"), case("stream", agent={"settings": {"stream": True}})], "m", model="openai:m"
    )
    stream = Response(200, events=[Event("\n" * 1000)] * 1001)
    with ModelServer(
        lambda body: stream if body.get("stream") else Response(200, b" " * 70_000_000)
    ) as server:
        project.use(server)
        ran = capped(project, "--live", "-j", "1")
    assert (ran.code, ran["result"]["verdict"]) == (1, "failed"), ran
    assert "limit of 64,000,000" in ran["result"]["turns"][0]["calls"][0]["error"]
    for name, limit in {"line": "16 MB", "body": "64 MB", "stream": "1,000,000 lines"}.items():
        assert limit in ran[name]["error"]
