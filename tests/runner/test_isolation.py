"""Cases that run at once keep their own deadline, stubs and clock."""

import signal
import subprocess
import time

import pytest
from support.project import COMMAND, Ran, environment

TOOLS = """
import asyncio, datetime, pathlib, threading, time
from concurrent.futures import ThreadPoolExecutor
from agentbench import kernel_function

meeting = threading.Barrier(8)
pool = ThreadPoolExecutor(2)
lock = asyncio.Lock()
inside = []

class Sync:
    @kernel_function
    def meet(self) -> list:
        meeting.wait(20)
        print(year := datetime.date.today().year)
        return [year, pool.submit(lambda: time.localtime().tm_year).result()]

    @kernel_function
    def weather(self) -> str:
        return "real"

    @kernel_function
    def sleep(self):
        pathlib.Path("asleep").touch()
        time.sleep(600)

    @kernel_function
    def spin(self):
        while True:
            pass

    @kernel_function
    def nap(self) -> int:
        inside.append(1)
        time.sleep(0.05)
        count = len(inside)
        inside.pop()
        return count

class Async(Sync):
    @kernel_function
    async def wait(self):
        await asyncio.Event().wait()

    @kernel_function
    async def block(self):
        await asyncio.sleep(0.2)
        time.sleep(600)

    @kernel_function
    async def pause(self) -> str:
        await asyncio.sleep(0.6)
        return "fine"

    @kernel_function
    async def locked(self) -> str:
        async with lock:
            await asyncio.sleep(0.03)
        return "fine"

shared = Sync()

def around():
    yield
    with open("torn-down", "a") as file:
        file.write("x")
"""


def suite(project, plugin, *cases, head=""):
    project.write("suites/tools.py", TOOLS)
    lines = [
        f"agent: {{plugins: {{t: 'tools.py:{plugin}'}}}}",
        head,
        "cases:",
        *(f"  - {{{c}}}" for c in cases),
    ]
    project.write("suites/s.yaml", "\n".join(lines))


def calling(tool, result="{$any: true}", name=None):
    expect = f"{{calls: [{{call: {tool}, result: {result}}}]}}"
    return f"name: {name or tool}, user: hi, fake: [{{call: {tool}}}, {{say: a}}], expect: {expect}"


@pytest.mark.parametrize("plugin", ["Sync", "Async"])
def test_each_case_sees_its_own_clock_stubs_and_output(project, plugin):
    cases = [
        f"name: c{year}, now: {year}-06-01, stubs: {{weather: {{returns: {year}}}}}, user: hi, "
        "fake: [{call: meet}, {call: weather}, {say: a}], "
        f"expect: {{calls: [{{call: meet, result: [{year}, {year}]}}, {{call: weather, result: {year}}}]}}"
        for year in range(2001, 2008)
    ]
    suite(project, plugin, *cases, calling("meet", "[{$gt: 2020}, {$gt: 2020}]"))
    ran = project.run("-j", 8)
    assert ran.code == 0, ran
    assert ran["c2003"]["output"] == "2003\n"


@pytest.mark.parametrize(("plugin", "tools"), [("Sync", "sleep spin"), ("Async", "sleep spin wait")])
def test_a_tool_that_hangs_costs_its_own_case_and_says_where(project, plugin, tools):
    hanging = [calling(tool) + ", timeout: 1, fixture: 'tools.py:around'" for tool in tools.split()]
    suite(project, plugin, *hanging, calling("weather"), head="concurrent: true")
    ran = project.run()
    assert ran.verdicts == dict.fromkeys(tools.split(), "error") | {"weather": "passed"}, ran
    for tool in tools.split():
        assert ran[tool]["error_info"]["kind"] == "timeout"
        assert f" in {tool}" in ran[tool]["error_info"]["detail"]
    assert (project.root / "torn-down").read_text() == "x" * len(hanging)


def test_a_tool_that_blocks_the_event_loop_costs_its_own_case(project):
    suite(project, "Async", calling("block") + ", timeout: 1", *(calling("pause", "fine", n) for n in "abc"))
    ran = project.run("-j", 3)
    assert ran.verdicts == {"block": "error", "a": "passed", "b": "passed", "c": "passed"}, ran
    assert " in block" in ran["block"]["error_info"]["detail"]


def test_cases_share_one_event_loop(project):
    suite(project, "Async", *(calling("locked", "fine", f"c{n}") for n in range(12)))
    assert project.run().code == 0


def test_a_regex_that_backtracks_stops_at_the_deadline(project):
    slow = f"name: slow, user: hi, fake: [{{say: {'a' * 60}!}}], expect: {{reply: {{$regex: '^(a|aa)+$'}}}}"
    suite(project, "Sync", slow, calling("weather"))
    ran = project.run("--timeout", 1)
    assert ran.verdicts == {"slow": "error", "weather": "passed"}, ran
    assert ran["slow"]["error_info"]["kind"] == "timeout"


@pytest.mark.parametrize(("plugin", "head"), [("shared", ""), ("Sync", "fixture: tools.py:around")])
def test_cases_that_share_state_run_one_at_a_time(project, plugin, head):
    suite(project, plugin, *(calling("nap", 1, f"c{n}") for n in range(6)), head=head)
    assert project.run("-j", 6).code == 0


def test_ctrl_c_keeps_the_finished_results_and_tears_down(project):
    suite(
        project, "Sync", calling("weather"), calling("sleep") + ", fixture: 'tools.py:around'", calling("nap")
    )
    child = subprocess.Popen(
        [*COMMAND, "run", "suites", "-j", "1"],
        cwd=project.root,
        env=environment(),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
    )
    while not (project.root / "asleep").exists() and child.poll() is None:
        time.sleep(0.02)
    child.send_signal(signal.SIGINT)
    out = child.communicate(timeout=60)[0]
    ran = Ran(child.returncode, out, project.root / "reports/latest")
    assert (ran.code, ran.verdicts) == (130, {"weather": "passed"}), ran
    assert (ran.folder / "report.html").exists()
    assert (project.root / "torn-down").exists()
    assert "Traceback" not in out
