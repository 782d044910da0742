"""Services that the harness starts."""

import json
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from support.loopback import ModelServer
from support.project import COMMAND, ROOT, environment

from agentbench.documents import Reader
from agentbench.runner.service_ports import service_ports
from agentbench.wire import Reply, ToolCall

AGENT = {
    "url": "http://127.0.0.1:{{ port }}/chat",
    "start": ["node", "service.mjs", "{{ port }}"],
    "request": {"say": "{{ user }}"},
    "reply": "text",
}
FIXTURE = """
import time
from pathlib import Path

def gap():
    Path(__file__).with_name("go").touch()
    while not Path(__file__).with_name("asked").exists():
        time.sleep(0.01)
    yield
"""


def case(name, user, reply="Ok.", **keys):
    return {"name": name, "user": user, "expect": {"reply": reply}, **keys}


def write(project, *cases, **agent):
    project.write("suites/s.yaml", json.dumps({"agent": AGENT | agent, "cases": cases}))
    shutil.copy(Path(__file__).with_name("service.mjs"), project.root / "suites")


def starts(project):
    return (project.root / "suites/starts").read_text().splitlines()


def survivors(project):
    alive = []
    files = [project.root / "suites" / name for name in ("starts", "detached")]
    for pid in " ".join(file.read_text() for file in files if file.exists()).split():
        with suppress(psutil.NoSuchProcess):
            alive += [pid] * (psutil.Process(int(pid)).status() != psutil.STATUS_ZOMBIE)
    return alive


def wait_for(condition):
    end = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < end
        time.sleep(0.02)


def test_one_service_takes_case_after_case_and_is_replaced_if_it_dies(project):
    project.write("suites/gap.py", FIXTURE)
    asks = case("asks", "ask", fake=[{"call": "tide"}, {"say": "{{ result }}"}], agent={"calls": "steps"})
    asks["expect"] = {"reply": "06:10", "calls": [{"call": "tide", "result": "06:10"}, "log"]}
    write(
        project,
        case("first", "count", "1"),
        asks,
        case("leaves work", "later"),
        case("second", "count", "2", fixture="gap.py:gap"),
        case("dies", "die"),
        case("anew", "count", "1"),
        case("restarts", "count", "1", agent={"restart": True}),
        case("after a restart", "count", "1"),
        case("reports its calls", "detach", agent={"calls": "steps"}, expect={"calls": ["detach"]}),
    )
    run = project.run()
    assert [name for name, verdict in run.verdicts.items() if verdict != "passed"] == ["dies"], run
    assert run["dies"]["error"] == "the service exited with code 3 before it answered"
    assert run["dies"]["error_info"]["detail"] == "out of luck"
    assert "between cases" in run["second"]["notes"][0] and "between cases" in run.out
    assert len(starts(project)) == 4
    wait_for(lambda: not survivors(project))


def test_a_service_that_never_starts_is_an_error_with_its_last_output(project):
    exits = {"start": [sys.executable, "-c", "exit('no database')"]}
    silent = {"start": ["sh", "-c", "echo warming up; sleep 600"]}
    write(project, case("exits", "count", agent=exits), case("silent", "count", agent=silent, timeout=2))
    run = project.run()
    assert run["exits"]["error"] == "the service exited with code 1 before it opened its port"
    assert run["exits"]["error_info"]["detail"] == "no database"
    assert run["silent"]["error_info"]["kind"] == "timeout"
    assert "warming up\nThe service has not opened port" in run["silent"]["error_info"]["detail"]


def test_each_worker_has_a_service_of_its_own_also_under_pytest(project):
    write(project, *(case(f"case {n}", "count", {"$regex": "[1-6]"}) for n in range(6)))
    assert project.run("-j", "2").code == 0
    assert len(starts(project)) <= 2
    done = project.process([sys.executable, "-m", "pytest", "-q", "suites"], {})
    assert "6 passed" in done.stdout, done.stdout
    wait_for(lambda: not survivors(project))


def test_cases_take_turns_with_a_fixed_port_and_never_reach_another_program(project):
    project.write(
        "suites/a.yaml", "agent: {}\ncases: [{name: a, user: a, fake: [say: a], expect: {reply: a}}]"
    )
    with socket.create_server(("127.0.0.1", 0)) as other:
        port = other.getsockname()[1]
        cases = [case(f"case {n}", "count", "1") for n in range(3)]
        write(project, *cases, url=f"http://localhost:{port}/", start=["node", "service.mjs", str(port)])
        assert project.run()["case 0"]["error"] == f"another program is listening on port {port}"
    assert project.run("-j", "2").code == 0
    done = project.process([sys.executable, "-m", "pytest", "-q", "suites"], {})
    assert "4 passed" in done.stdout, done.stdout
    wait_for(lambda: not survivors(project))


@pytest.mark.parametrize(
    ("suite", "count"),
    [
        ("agent: {url: 'http://localhost:8000/'}", 0),
        ("agent: {url: 'http://localhost:8000/'}\nvariants: {local: {start: [a]}}", 1),
        ("cases: [[{agent: {url: 'http://localhost:{{ port }}/', start: [a]}}]]", 128),
        ("agent: [", 0),
    ],
)
def test_only_started_services_have_ports_opened_for_them(tmp_path, suite, count):
    (file := tmp_path / "s.yaml").write_text(suite)
    assert len(service_ports([file], Reader())) == count


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_no_process_outlives_a_run_that_is_ended(project, ending):
    write(project, case("hangs", "hang"))
    quiet = dict.fromkeys(("stdout", "stderr"), subprocess.DEVNULL)
    with subprocess.Popen([*COMMAND, "run", "suites"], cwd=project.root, env=environment(), **quiet) as run:
        wait_for((project.root / "suites/hanging").exists)
        assert len(survivors(project)) == 3
        run.send_signal(ending)
    wait_for(lambda: not survivors(project))


def test_the_booking_example_passes_and_a_broken_tool_fails_it(project):
    shutil.copytree(ROOT / "examples/booking", project.root / "suites", ignore=shutil.ignore_patterns("*.py"))
    assert project.cli("run", "suites/node_service.yaml").code == 0
    project.edit("suites/with_node.mjs", "num_people <= LARGEST", "num_people < LARGEST")
    run = project.cli("run", "suites/node_service.yaml")
    assert run.code == 1 and "check_availability gave another result" in run.out, run


def test_what_a_service_asks_of_its_model_is_recorded_and_replayed(project):
    def respond(body):
        return Reply("At six.") if body["messages"] else Reply("", [ToolCall("c1", "tide", "{}")])

    write(project, case("asks", "ask", "At six."))
    with ModelServer(respond) as server:
        env = {"OPENAI_BASE_URL": server.url, "OPENAI_API_KEY": "made-up-7b20d6a1c9e4"}
        recorded = project.record("--model", "openai:m", **env)
    assert recorded.code == 0, recorded
    assert project.run("--model", "openai:m").verdicts == {"asks": "passed"}
    wait_for(lambda: not survivors(project))


def test_a_chat_talks_to_a_service(project):
    write(project)
    options = {"cwd": project.root, "env": environment(), "text": True, "capture_output": True}
    chat = subprocess.run([*COMMAND, "chat", "suites"], input="count\ncount\n", **options)
    assert chat.returncode == 0 and chat.stdout.rstrip().endswith("2"), chat.stdout
    wait_for(lambda: not survivors(project))


def test_a_long_traceback_with_blank_lines_is_printed_once(project):
    project.write("suites/crash.py", "raise SystemExit('step\\n\\n' * 30 + 'no luck')")
    write(project, case("crashes", "hi"), start=[sys.executable, "crash.py"])
    assert project.run().out.count("no luck") == 1


def test_a_request_that_may_be_an_earlier_cases_says_so(project):
    write(project, case("new", "ask"), case("fine", "count", "1"), case("used", "ask"))
    run = project.run()
    assert run.verdicts == {"new": "error", "fine": "passed", "used": "error"}, run
    assert "notes" not in run["new"] and "`restart: true`" in run["used"]["notes"][0]
