import json
import os
import signal
import sys

import pytest
from support.loopback import ModelServer
from support.project import Project
from support.scale import (
    case,
    essence,
    every_verdict,
    is_gone,
    like_the_fake,
    lines_in,
    marks,
    resume,
    run_of,
    started,
    suite,
    until,
)

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it sends signals, and needs Linux")


def test_workers_give_the_results_of_one_process_and_a_plain_run_imports_none_of_them(project):
    suite(project, every_verdict())
    plain = project.run("--repeat", 2, PYTHONPROFILEIMPORTTIME="1")
    assert "runner.session" in plain.out
    assert [name for name in ("runner.workers", "runner.limits", "distributed") if name in plain.out] == []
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


def test_cases_that_share_an_object_run_one_at_a_time_on_the_same_one(project):
    project.write(
        "suites/shared.py",
        """
        import time
        from agentbench import kernel_function

        class Counter:
            count = 0

            @kernel_function
            def act(self, how: str) -> int:
                count = self.count
                time.sleep(0.05)
                self.count = count + 1
                return self.count

        counter = Counter()
        """,
    )
    counting = [case(f"c{n}", reply=str(n)) for n in range(1, 7)]
    suite(project, counting, "counting", agent={"plugins": {"counter": "shared.py:counter"}})
    suite(project, [case(f"free {n}", "nap") for n in range(8)])
    ran = project.run("--workers", 2)
    assert ran.code == 0, ran


@pytest.fixture(scope="module")
def wreck(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("wreck"))
    hasty = [case(f"beside {n}", "nap", timeout=1.5) for n in range(5)]
    suite(
        project,
        [*hasty, case("exit", "exit"), case("segfault", "segfault"), case("hold", "hold", timeout=0.5)],
    )
    return project.run("--workers", 2)


def test_a_case_that_takes_its_process_down_costs_only_itself(wreck):
    errors = {r["case"]: r["error_info"]["kind"] for r in wreck.results if r["verdict"] != "passed"}
    assert errors == {"exit": "crash", "segfault": "crash", "hold": "timeout"}
    assert (wreck.code, len(wreck.results)) == (1, 8)


def test_its_error_says_how_and_where(wreck):
    assert "exit code 0" in wreck["exit"]["error"]
    assert "Segmentation fault" in wreck["segfault"]["error"]
    assert "ctypes.string_at(0)" in wreck["segfault"]["error_info"]["detail"]
    assert "suites/tools.py:" in wreck["hold"]["error_info"]["detail"]


def test_a_case_that_holds_the_interpreter_within_its_rights_times_no_other_out(project):
    suite(project, [case("hasty", "nap", timeout=1), case("slow", "slow")])
    assert project.run("--workers", 1).verdicts == {"hasty": "passed", "slow": "passed"}


def test_a_worker_that_is_killed_costs_nothing(project):
    suite(project, [case(f"c{n}", "wait") for n in range(4)])
    with started(project, "run", "--workers", 2) as run:
        until(lambda: len(marks(project, "wait")) == 4)
        pids = set(marks(project, "wait"))
        assert len(pids) == 2
        os.kill(min(pids), signal.SIGKILL)
        (project.root / "marks/go").touch()
        assert "4 passed" in run.communicate()[0]
    assert (run.returncode, lines_in(project, "reports/latest")) == (0, 4)


def test_no_worker_outlives_a_parent_that_is_killed(project):
    suite(project, [case("waits", "wait"), case("holds", "hold")])
    with started(project, "run", "--workers", 2) as run:
        workers = until(lambda: marks(project, "wait")) + until(lambda: marks(project, "hold"))
        run.kill()
        until(lambda: all(map(is_gone, workers)))


def test_ctrl_c_keeps_finished_results_and_tears_the_rest_down(project):
    suite(project, [case("a"), case("b"), case("c", "wait", fixture="tools.py:around")])
    with started(project, "run", "--workers", 2, "-o", "out") as run:
        until(lambda: marks(project, "wait") and lines_in(project, "out") == 2)
        run.send_signal(signal.SIGINT)
        out = run.communicate()[0]
    assert (run.returncode, "2 passed" in out, "--resume out" in out) == (130, True, True), out
    assert marks(project, "down") == marks(project, "wait")
    assert all(map(is_gone, marks(project, "wait") + marks(project, "quick")))
    assert json.loads((project.root / "out/run.json").read_text())["stopped"] == "interrupted"
    (project.root / "marks/go").touch()
    assert (resume(project, "out").code, len(marks(project, "quick"))) == (0, 2)


def test_a_worker_that_cannot_load_the_suite_says_why_and_resuming_does_without_one(project):
    suite(project, [case("a")])
    lock = "import fcntl\nfcntl.lockf(held := open('db.lock', 'w'), fcntl.LOCK_EX | fcntl.LOCK_NB)\n"
    project.edit("suites/tools.py", "class Tools:", f"{lock}class Tools:")
    ran = project.run("--workers", 2)
    assert (ran.code, "cannot import tools.py" in ran.out, "Traceback" in ran.out) == (2, True, False), ran
    (ran.folder / "run.json").write_text(json.dumps({**run_of(ran), "exit_code": None}))  # as if killed
    assert resume(project, ran.folder).verdicts == {"a": "passed"}
