"""`command:` agents."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from support.project import COMMAND, ROOT, Project, environment

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")

AGENT = """
import json, os, subprocess, sys, time
from urllib.request import Request, urlopen

def reply(text): print(json.dumps({"reply": text}), flush=True)

def spawn(name):
    child = subprocess.Popen(["sleep", "600"])
    with open(f"{name}.tmp", "w") as file: file.write(f"{os.getpid()} {child.pid}")
    os.rename(f"{name}.tmp", f"{name}.pids")

def ask(messages):
    body = json.dumps({"model": "m", "messages": messages}).encode()
    with urlopen(Request(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body)) as response:
        reply(json.load(response)["choices"][0]["message"]["content"])

for line in sys.stdin:
    sent = json.loads(line)
    exec(sent["user"])
"""

HISTORY = [{"role": "user", "content": "Grüße."}]
SCRIPTS = {
    "asks": "ask(sent['history'])",
    "ignores the history": "ask([])",
    "chatters": "print('{', '[1]', '{}', sep='\\n'); sys.stdout.buffer.write(b'\\xff...'); reply('Ok.')",
    "floods": "sys.stderr.write('x' * 3_000_000 + '\\nthe end'); reply('Ok.')",
    "leaves a child": "spawn('left'); reply('Ok.')",
    "stays": "spawn('stays'); reply('Ok.'); time.sleep(600)",
    "crashes": "spawn('crash'); raise ValueError('no luck')",
    "exits": "exit()",
    "hangs": "spawn('hang'); print('still here', file=sys.stderr); time.sleep(600)",
    "writes an endless line": "while True: sys.stdout.write('x' * 2**20)",
    "replies twice": "reply('Ok.'); reply('Ok.')",
    "replies with nothing": "reply(None)",
}
EXTRAS = {
    "asks": {"history": HISTORY, "fake": [{"say": "Ok."}]},
    "ignores the history": {"history": HISTORY, "fake": [{"say": "Ok."}]},
    "hangs": {"timeout": 4},
}


def write(project, scripts):
    project.write("suites/agent.py", AGENT)
    cases = [
        {"name": name, "user": script, "expect": {"reply": "Ok."}, **EXTRAS.get(name, {})}
        for name, script in scripts.items()
    ]
    project.write(
        "suites/command.yaml",
        json.dumps({"agent": {"command": [sys.executable, "agent.py"]}, "cases": cases}),
    )


def eventually(holds):
    for _ in range(1000):
        if holds():
            return True
        time.sleep(0.02)
    return False


def have_ended(file):
    def is_gone(pid):
        try:
            return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].startswith("Z")
        except OSError:
            return True

    return eventually(lambda: all(map(is_gone, file.read_text().split())))


@pytest.fixture(scope="module")
def ran(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("command"))
    write(project, SCRIPTS)
    return project.run("-j", 4)


@pytest.mark.parametrize("name", ["asks", "chatters", "floods", "leaves a child", "stays"])
def test_a_process_that_replies_passes(ran, name):
    assert ran[name]["verdict"] == "passed", ran[name]


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("ignores the history", "ignored the case's `history`"),
        ("crashes", "exited with code 1"),
        ("exits", "exited with code 0 before it replied"),
        ("hangs", "timed out"),
        ("writes an endless line", "a line of more than 16 MB"),
        ("replies twice", "more than one reply"),
        ("replies with nothing", "its reply is nothing"),
    ],
)
def test_any_other_is_an_error(ran, name, words):
    assert words in ran[name]["error"]


def test_what_it_wrote_stays_with_its_case(ran):
    assert ran["crashes"]["error_info"]["detail"].endswith("ValueError: no luck")
    assert ran.out.count("ValueError: no luck") == 1
    assert "still here" in ran["hangs"]["error_info"]["detail"]
    assert ran["floods"]["output"].endswith("the end") and len(ran["floods"]["output"]) < 200_000
    assert "[1]" in ran["chatters"]["output"] and "output" not in ran["asks"]


@pytest.mark.parametrize("name", ["left", "stays", "crash", "hang"])
def test_no_child_outlives_its_case(ran, name):
    assert have_ended(ran.folder.parent.parent / f"suites/{name}.pids")


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_no_child_outlives_the_run(project, ending):
    write(project, {"waits": SCRIPTS["hangs"]})
    pids = project.root / "suites/hang.pids"
    with subprocess.Popen(
        [*COMMAND, "run", "suites"],
        cwd=project.root,
        env=environment(),
        stdout=subprocess.DEVNULL,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job ignores it
    ) as run:
        has_started = eventually(pids.exists)
        run.send_signal(ending)
    assert has_started and have_ended(pids)
    assert run.returncode == (130 if ending == signal.SIGINT else -ending)


def test_a_missing_program_is_invalid(project):
    write(project, {"a": "a"})
    project.edit("suites/command.yaml", json.dumps(sys.executable), '"node agent.js"')
    ran = project.run()
    assert ran.code == 2 and "there is no program `node agent.js`" in ran.out


@pytest.mark.skipif(
    not (shutil.which("node") and os.environ.get("AGENTBENCH_TEST_NODE_MODULES")),
    reason="it needs Node, and the `openai` package in AGENTBENCH_TEST_NODE_MODULES",
)
@pytest.mark.parametrize("call", ["create(request)", "stream(request).finalChatCompletion()"])
def test_the_node_example_works_with_the_official_package(project, call):
    shutil.copytree(
        ROOT / "examples/booking", project.root / "suites", ignore=shutil.ignore_patterns("[a-z]*.yaml")
    )
    shutil.copy(ROOT / "examples/booking/node.yaml", project.root / "suites")
    (project.root / "node_modules").symlink_to(Path(os.environ["AGENTBENCH_TEST_NODE_MODULES"]).resolve())
    official = (
        f'import OpenAI from "openai";\nconst complete = (request) => new OpenAI().chat.completions.{call};\n'
    )
    project.edit("suites/with_node.mjs", "async function complete(", f"{official}async function unused(")
    ran = project.run()
    assert ran.code == 0 and len(ran.results) == 5, ran
