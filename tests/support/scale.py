"""Runs that are watched, killed and compared."""

import json
import subprocess
import time
from contextlib import contextmanager

import psutil

from agentbench.wire import Reply, ToolCall
from support.project import COMMAND, environment

TOOLS = """
import ctypes, os, re, socket, time
from pathlib import Path
from agentbench import kernel_function

def mark(name):
    with open(Path(os.environ["MARKS"], name), "a") as file:
        file.write(f"{os.getpid()}\\n")

def around():
    try:
        yield
    finally:
        mark("down")

class Tools:
    @kernel_function
    def act(self, how: str) -> str:
        mark(how)
        marks = Path(os.environ["MARKS"])
        if how == "exit":
            os._exit(0)
        if how == "segfault":
            ctypes.string_at(0)
        if how == "hold":
            re.match("(a+)+$", "a" * 64 + "!")
        if how == "slow":
            ctypes.PyDLL(None).usleep(1_400_000)  # which holds the GIL
        if how.startswith("connect"):
            socket.create_connection(("127.0.0.1", int(how.partition(":")[2])))
        if how == "raise":
            raise ValueError("no")
        if how == "nap":
            time.sleep(0.3)
        while how.startswith("wait") and not (marks / "go").exists():
            time.sleep(0.01)
        return "done"
"""


def case(name, how="quick", reply="done", **more):
    steps = [{"call": "act", "args": {"how": how}}, {"say": "{{ result }}"}]
    return {"name": name, "user": f"{how} {name}", "fake": steps, "expect": {"reply": reply}, **more}


def suite(project, cases, name="s", **more):
    """Its tool leaves a mark, with its process's id, for each call."""
    project.write("suites/tools.py", TOOLS)
    (project.root / "marks").mkdir(exist_ok=True)
    project.env["MARKS"] = str(project.root / "marks")
    data = {"agent": {"plugins": {"tools": "tools.py:Tools"}}, "cases": cases, **more}
    project.write(f"suites/{name}.yaml", json.dumps(data, indent=1))


def marks(project, how):
    file = project.root / "marks" / how
    return [int(pid) for pid in file.read_text().split()] if file.exists() else []


def like_the_fake(body):
    """A model for those cases, at 100 tokens a request."""
    last = body["messages"][-1]
    if last["role"] == "tool":
        return Reply(last["content"], input_tokens=90, output_tokens=10)
    call = ToolCall("call_1", "act", json.dumps({"how": last["content"].split()[0]}))
    return Reply(calls=[call], input_tokens=90, output_tokens=10)


def asked(server):
    """The name of the case behind each request."""
    return [request.body["messages"][0]["content"].partition(" ")[2] for request in server.requests]


@contextmanager
def started(project, *words):
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "encoding": "utf-8"}
    env = environment(**project.env)
    with subprocess.Popen([*COMMAND, *map(str, words)], cwd=project.root, env=env, **output) as process:
        try:
            yield process
        finally:
            process.kill()


def until(condition):
    end = time.monotonic() + 60
    while not (found := condition()):
        assert time.monotonic() < end
        time.sleep(0.01)
    return found


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def lines_in(project, folder):
    journal = project.root / folder / "results.jsonl"
    return journal.read_bytes().count(b"\n") if journal.exists() else 0


def run_of(ran):
    return json.loads((ran.folder / "run.json").read_text())


def resume(project, folder, *words, command="run"):
    return project.cli(command, "suites", *words, "--resume", folder, folder=folder)


def essence(ran):
    """Its results, less their order and timing."""
    results = sorted(ran.results, key=lambda r: (r["suite"], r["case"], r["model"], r["trial"]))
    tools = {r["suite"]: r.pop("tools") for r in results if "tools" in r}
    varying = {"shared": None, "call_seconds": None}
    return tools, [{**r, **varying, "usage": {**r["usage"], "seconds": 0}} for r in results]


def every_verdict():
    return [
        *(case(f"passes {n}") for n in range(9)),
        case("fails", reply="other"),
        case("raises", "raise"),
        case("errs", fake=[]),
        case("is skipped", skip="not now"),
    ]
