import json
import os
import signal
import subprocess
import sys

import pytest
from support.loopback import ModelServer
from support.project import COMMAND, environment
from support.scale import (
    case,
    essence,
    every_verdict,
    is_gone,
    like_the_fake,
    lines_in,
    marks,
    resume,
    started,
    suite,
    until,
)

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it sends signals, and needs Linux")


def test_workers_give_the_results_of_one_process(project):
    suite(project, every_verdict())
    plain = project.run("--repeat", 2)
    shared = project.run("--repeat", 2, "--workers", 2)
    assert (shared.code, essence(shared)) == (plain.code, essence(plain))
    assert set(shared.verdicts.values()) == {"passed", "failed", "error", "skipped"}


def test_the_parent_stores_what_workers_record(project):
    suite(project, [case(f"c{n}") for n in range(4)], model="openai:m")
    with ModelServer(like_the_fake) as server:
        project.use(server)
        assert project.record("--workers", 2).code == 0
    assert (len(server.requests), len(project.cassettes())) == (8, 4)
    assert project.run().code == 0


def test_a_worker_that_is_killed_costs_only_the_case_that_it_was_running(project):
    suite(project, [case(f"c{n}", "wait") for n in range(4)])
    with started(project, "run", "-j", 2) as run:
        until(lambda: len(marks(project, "wait")) == 2)
        os.kill(min(marks(project, "wait")), signal.SIGKILL)
        (project.root / "marks/go").touch()
        assert "3 passed, 1 error" in run.communicate()[0]
    assert (run.returncode, len(marks(project, "wait"))) == (1, 4)


def test_jobs_that_wait_behind_a_slow_case_go_to_an_idle_worker(project):
    quick = [case(f"q{n}") for n in range(300)]
    suite(project, [*quick[:100], case("w1", "wait"), case("w2", "wait"), *quick[100:]])
    with started(project, "run", "-j", 2) as run:
        until(lambda: len(marks(project, "wait")) == 2)
        (project.root / "marks/go").touch()
        assert "302 passed" in run.communicate()[0]
    assert len(marks(project, "quick")) == 300


def test_no_worker_outlives_a_parent_that_is_killed(project):
    suite(project, [case("waits", "wait"), case("holds", "hold")])
    with started(project, "run", "--workers", 2) as run:
        workers = until(lambda: marks(project, "wait")) + until(lambda: marks(project, "hold"))
        run.kill()
        until(lambda: all(map(is_gone, workers)))


@pytest.mark.parametrize(("number", "code"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_a_signal_keeps_finished_results_and_tears_the_rest_down(project, number, code):
    suite(project, [case("a"), case("b"), case("c", "wait", fixture="tools.py:around")])
    with started(project, "run", "-j", 2, "-o", "out") as run:
        until(lambda: marks(project, "wait") and lines_in(project, "out") == 2)
        run.send_signal(number)
        out = run.communicate()[0]
    assert (run.returncode, "2 passed" in out, "--resume out" in out) == (code, True, True), out
    assert marks(project, "down") == marks(project, "wait")
    assert all(map(is_gone, marks(project, "wait") + marks(project, "quick")))
    assert json.loads((project.root / "out/run.json").read_text())["stopped"] == "interrupted"
    (project.root / "marks/go").touch()
    assert (resume(project, "out").code, len(marks(project, "quick"))) == (0, 2)


def test_an_import_that_ends_its_process_is_explained(project):
    suite(project, [case("a")])
    project.edit("suites/tools.py", "class Tools:", "ctypes.string_at(0)\nclass Tools:")
    ran = project.run()
    assert (ran.code, "Segmentation fault" in ran.out, "suites/tools.py:" in ran.out) == (2, True, True), ran


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_breakpoint_in_a_tool_gets_the_terminal_and_all_the_time_that_it_wants(project, method):
    suite(project, [case("a", timeout=0.5), case("b", "nap")])
    project.edit(
        "suites/tools.py",
        '        if how == "exit":',
        '        how == "quick" and breakpoint()\n        if how == "exit":',
    )
    typed = "p how.upper()\n!time.sleep(1)\ncontinue\n"
    env = environment(**project.env, AGENTBENCH_START_METHOD=method)
    done = subprocess.run(
        [*COMMAND, "run"], cwd=project.root, env=env, input=typed, capture_output=True, text=True, timeout=60
    )
    assert (done.returncode, "(Pdb) 'QUICK'" in done.stdout) == (0, True), done


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_coverage_measures_the_tools(project, method):
    suite(project, [case("a", "nap"), case("b", "raise")])
    coverage = [sys.executable, "-m", "coverage"]
    project.process(
        [*coverage, "run", "--source", "suites", *COMMAND[1:], "run", "-j", "2"],
        {"AGENTBENCH_START_METHOD": method},
    )
    project.process([*coverage, "json"], {})
    lines = (project.root / "suites/tools.py").read_text().splitlines()
    measured = json.loads((project.root / "coverage.json").read_text())["files"]["suites/tools.py"]
    executed = {lines[number - 1].strip() for number in measured["executed_lines"]}
    assert {"class Tools:", "time.sleep(0.3)", 'raise ValueError("no")'} <= executed
    assert "os._exit(0)" not in executed


COUNTING = """
import gc
from agentbench import kernel_function

@kernel_function
def count():
    return sum(type(each).__name__ == "Trial" for each in gc.get_objects())
"""


def test_a_trial_is_freed_without_the_garbage_collector(project):
    """Collecting each trial's objects would take a tenth of a quick run."""
    project.write("suites/counting.py", COUNTING)
    fake, expect = [{"call": "count"}, {"say": "{{ result }}"}], {"reply": "1"}
    cases = [{"name": name, "user": "Hi", "fake": fake, "expect": expect} for name in "abc"]
    project.write(
        "suites/a.yaml", json.dumps({"agent": {"plugins": {"p": "counting.py:count"}}, "cases": cases})
    )
    assert project.run().verdicts == dict.fromkeys("abc", "passed")
