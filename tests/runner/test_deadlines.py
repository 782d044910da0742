"""A case that hangs or takes its process down costs only itself, and says where it stood."""

import sys

import pytest
from support.project import Project

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it sends signals, and needs Linux")

TOOLS = """
import asyncio, ctypes, os, re, time
from concurrent.futures import ThreadPoolExecutor
from agentbench import kernel_function

def log(line):
    with open("log", "a") as file:
        print(line, file=file)

def around():
    yield
    log("down")

class Sync:
    @kernel_function
    def fine(self): log("fine")
    @kernel_function
    def sleep(self): time.sleep(600)
    @kernel_function
    def spin(self):
        while True: print("x" * 10_000)
    @kernel_function
    def backtrack(self): re.match("(a+)+$", "a" * 64 + "!")
    @kernel_function
    def pooled(self):
        with ThreadPoolExecutor() as pool: pool.submit(time.sleep, 600).result()
    @kernel_function
    def swallow(self):
        try: time.sleep(600)
        except BaseException: return "fine"
    @kernel_function
    def native(self): log("native"); ctypes.PyDLL(None).system(b"sleep 600")
    @kernel_function
    def exit(self): log("exit"); os._exit(0)
    @kernel_function
    def segfault(self): ctypes.string_at(0)

class Async(Sync):
    @kernel_function
    async def wait(self): await asyncio.Event().wait()
    @kernel_function
    async def block(self): time.sleep(600)
"""
TORN_DOWN = {"Sync": "sleep spin backtrack pooled swallow", "Async": "sleep wait block"}
KILLED = "native exit segfault"


@pytest.fixture(scope="module")
def ran(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("deadlines"))
    project.write("suites/tools.py", TOOLS)
    for plugin, tools in TORN_DOWN.items():
        cases = [
            f"{{name: {plugin} {tool}, user: hi, fake: [{{call: {tool}}}, {{say: a}}], expect: {{reply: a}}, "
            f"timeout: {1 if tool in f'{tools} native' else 60}}}"
            for tool in f"{tools} {KILLED * (plugin == 'Sync')} fine".split()
        ]
        head = f"agent: {{plugins: {{t: 'tools.py:{plugin}'}}}}\nfixture: tools.py:around\nconcurrent: true"
        project.write(f"suites/{plugin}.yaml", f"{head}\ncases: [{', '.join(cases)}]")
    ran = project.run("-j", 4)
    ran.log = (project.root / "log").read_text().split()
    return ran


@pytest.mark.parametrize("name", [f"{p} {tool}" for p, tools in TORN_DOWN.items() for tool in tools.split()])
def test_a_tool_that_hangs_times_out_and_says_where(ran, name):
    assert (ran[name]["verdict"], ran[name]["error_info"]["kind"]) == ("error", "timeout")
    assert f" in {name.split()[1]}" in ran[name]["error_info"]["detail"]
    assert "killed" not in ran[name]["error"]


def test_native_code_is_killed(ran):
    assert "had to be killed" in ran["Sync native"]["error"]
    assert " in native" in ran["Sync native"]["error_info"]["detail"]


def test_a_crash_says_how_and_where(ran):
    assert "exit code 0" in ran["Sync exit"]["error"]
    assert "Segmentation fault" in ran["Sync segfault"]["error"]
    assert "ctypes.string_at(0)" in ran["Sync segfault"]["error_info"]["detail"]


def test_other_cases_pass_no_tool_runs_twice_and_the_rest_are_torn_down(ran):
    assert [name for name, verdict in sorted(ran.verdicts.items()) if verdict != "error"] == [
        "Async fine",
        "Sync fine",
    ]
    assert sorted(ran.log) == sorted(["native", "exit", "fine", "fine", *["down"] * 10])


def test_endless_output_is_cut(ran):
    assert 0 < len(ran["Sync spin"]["output"]) <= 100_001


def test_a_regex_that_backtracks_stops_at_the_deadline(project):
    slow = f"name: slow, user: hi, fake: [{{say: {'a' * 60}!}}], expect: {{reply: {{$regex: '^(a|aa)+$'}}}}"
    project.write("suites/s.yaml", f"cases: [{{{slow}}}]")
    assert project.run("--timeout", 1)["slow"]["error_info"]["kind"] == "timeout"
